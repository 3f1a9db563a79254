add_executable(opreplay-tracer main.cpp columns.cpp answers.cpp cases.cpp tally.cpp session.cpp)
target_link_libraries(opreplay-tracer PRIVATE opr_verifier opr_log opr_selection opr_anonymized)
install(TARGETS opreplay-tracer)
