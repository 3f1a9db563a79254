add_library(opr_runner STATIC filter.cpp groups.cpp isolation.cpp json.cpp replay.cpp)
target_link_libraries(opr_runner PUBLIC opr_anonymized opr_selection)

add_executable(opreplay-runner main.cpp query.cpp reading.cpp recording.cpp)
add_executable(opreplay-debuggee debuggee.cpp math_results.cpp)
foreach(program opreplay-runner opreplay-debuggee)
  target_link_libraries(${program} PRIVATE opr_runner opr_messages_runner)
  # Exported symbols replace debug.so's empty hooks, and stay visible to gdb in a stripped program.
  target_link_options(${program} PRIVATE "LINKER:--export-dynamic-symbol=opr_debug*" "LINKER:-z,now")
  install(TARGETS ${program} DESTINATION bin)
endforeach()
# gdb reads the symbols of every shared library at each `opreplay goto`.
target_link_options(opreplay-debuggee PRIVATE "LINKER:--as-needed")
# Its own pow and the like must take the place of the C library's.
target_link_options(opreplay-debuggee PRIVATE "LINKER:--export-dynamic")

install(FILES sanitized.c DESTINATION share)

option(OPREPLAY_FUZZ "Build the libFuzzer targets" OFF)
if(OPREPLAY_FUZZ)
  file(GLOB fuzzed ../anonymized/*.cpp ${PROJECT_SOURCE_DIR}/core/common/*.cpp
       ${PROJECT_SOURCE_DIR}/core/selection/*.cpp)
  get_target_property(own opr_runner SOURCES)
  add_executable(fuzz-anonymized-log ${PROJECT_SOURCE_DIR}/tests/fuzz/anonymized_log.cpp ${own} ${fuzzed})
  set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  target_compile_options(fuzz-anonymized-log PRIVATE -g -O1 ${sanitizers})
  target_link_libraries(fuzz-anonymized-log PRIVATE ${sanitizers} opr_messages_channel opr_messages_selection
                        OpenSSL::Crypto ${ZSTD} z)
endif()
