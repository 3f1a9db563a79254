add_executable(opreplay-effects main.cpp names.cpp notes.cpp watch.cpp)
target_link_libraries(opreplay-effects PRIVATE opr_feedback opr_messages_effects llvm_libraries)
install(TARGETS opreplay-effects DESTINATION bin)
