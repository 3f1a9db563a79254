add_executable(opreplay-floor main.cpp)
target_link_libraries(opreplay-floor PRIVATE opr_log opr_messages_floor)
