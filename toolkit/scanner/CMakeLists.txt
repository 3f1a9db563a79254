add_executable(opreplay-scanner main.cpp endings.cpp chunk_scanner.cpp failing_calls.cpp)
target_link_libraries(opreplay-scanner PRIVATE opr_tracer_host opr_symptom opr_messages_scan)
install(TARGETS opreplay-scanner)
