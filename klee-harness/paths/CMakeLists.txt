add_executable(opreplay-paths main.cpp followed_call.cpp readable.cpp)
target_link_libraries(opreplay-paths PRIVATE opr_engine)
install(TARGETS opreplay-paths DESTINATION bin)
