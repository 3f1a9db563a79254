add_executable(opreplay-oblivious main.cpp execute.cpp facts.cpp flatten.cpp flow.cpp library.cpp memory.cpp proof.cpp)
target_link_libraries(opreplay-oblivious PRIVATE llvm_libraries)
install(TARGETS opreplay-oblivious DESTINATION bin)
