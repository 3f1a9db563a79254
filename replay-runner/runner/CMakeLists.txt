add_library(opr_runner STATIC groups.cpp isolation.cpp json.cpp replay.cpp selection.cpp)
target_link_libraries(opr_runner PUBLIC opr_anonymized)

add_executable(opreplay-runner main.cpp)
add_executable(opreplay-debuggee debuggee.cpp)
foreach(program opreplay-runner opreplay-debuggee)
  target_link_libraries(${program} PRIVATE opr_runner)
  # Exported symbols replace debug.so's empty hooks, and stay visible to gdb in a stripped program.
  target_link_options(${program} PRIVATE "LINKER:--export-dynamic-symbol=opr_debug*" "LINKER:-z,now")
  install(TARGETS ${program} DESTINATION bin)
endforeach()
# gdb reads the symbols of every shared library at each `opreplay goto`.
target_link_options(opreplay-debuggee PRIVATE "LINKER:--as-needed")

install(FILES sanitized.c DESTINATION share)

option(OPREPLAY_FUZZ "Build the libFuzzer targets" OFF)
if(OPREPLAY_FUZZ)
  file(GLOB fuzzed ../anonymized/*.cpp ${PROJECT_SOURCE_DIR}/core/common/*.cpp)
  get_target_property(own opr_runner SOURCES)
  add_executable(fuzz-anonymized-log ${PROJECT_SOURCE_DIR}/tests/fuzz/anonymized_log.cpp ${own} ${fuzzed})
  set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  target_compile_options(fuzz-anonymized-log PRIVATE -g -O1 ${sanitizers})
  target_link_libraries(fuzz-anonymized-log PRIVATE ${sanitizers} opr_messages_channel OpenSSL::Crypto ${ZSTD} z)
endif()
