add_library(opr_server STATIC batch.cpp child.cpp clock.cpp doorkeeper.cpp evaluator.cpp recorder.cpp responder.cpp
                              scope.cpp spool.cpp supervisor.cpp worker.cpp)
target_link_libraries(opr_server PUBLIC opr_log opr_messages_enclave)

add_executable(opreplay-enclave main.cpp)
target_link_libraries(opreplay-enclave opr_server)
install(TARGETS opreplay-enclave DESTINATION bin)

option(OPREPLAY_FUZZ "Build the libFuzzer targets" OFF)
if(OPREPLAY_FUZZ)
  file(GLOB fuzzed ../crypto/*.cpp ../log/*.cpp ${PROJECT_SOURCE_DIR}/core/common/*.cpp)
  list(FILTER fuzzed EXCLUDE REGEX "/main.cpp$")
  add_executable(fuzz-enclave ${PROJECT_SOURCE_DIR}/tests/fuzz/enclave.cpp clock.cpp doorkeeper.cpp
                              evaluator.cpp recorder.cpp responder.cpp scope.cpp spool.cpp ${fuzzed})
  set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  target_compile_options(fuzz-enclave PRIVATE -g -O1 ${sanitizers})
  target_link_libraries(fuzz-enclave PRIVATE ${sanitizers} opr_messages_channel OpenSSL::Crypto ${ZSTD} ${CMAKE_DL_LIBS})
endif()
