add_executable(opreplay-paths main.cpp followed_call.cpp lengths.cpp settled.cpp survey.cpp readable.cpp)
target_link_libraries(opreplay-paths PRIVATE opr_engine opr_messages_paths)
target_link_options(opreplay-paths PRIVATE -Wl,--export-dynamic-symbol=opr_debug_decision)
install(TARGETS opreplay-paths DESTINATION bin)
