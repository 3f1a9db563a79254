add_library(opr_solver STATIC job.cpp smt.cpp finder.cpp evidence.cpp release.cpp aim.cpp plausible.cpp
            letters.cpp alphabets.cpp listed.cpp relation.cpp measure.cpp stand_in.cpp polish.cpp guesses.cpp query_size.cpp)
target_link_libraries(opr_solver PUBLIC opr_search opr_engine opr_messages_smt)

add_executable(opreplay-solver main.cpp)
target_link_libraries(opreplay-solver PRIVATE opr_solver opr_messages_solver)
install(TARGETS opreplay-solver)
