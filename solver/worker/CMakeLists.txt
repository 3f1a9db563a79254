add_executable(opreplay-solver main.cpp job.cpp smt.cpp finder.cpp evidence.cpp release.cpp measure.cpp stand_in.cpp polish.cpp)
target_link_libraries(opreplay-solver PRIVATE opr_search opr_engine)
install(TARGETS opreplay-solver)
