add_library(opr_server STATIC batch.cpp child.cpp doorkeeper.cpp evaluator.cpp recorder.cpp session.cpp spool.cpp
                              supervisor.cpp worker.cpp)
target_link_libraries(opr_server PUBLIC opr_log)

add_executable(opreplay-enclave main.cpp)
target_link_libraries(opreplay-enclave opr_server)
install(TARGETS opreplay-enclave DESTINATION bin)
