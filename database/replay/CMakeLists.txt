add_executable(opreplay-indexer indexer.cpp main.cpp mapped.cpp)
target_link_libraries(opreplay-indexer opr_log opr_messages_indexer)
install(TARGETS opreplay-indexer DESTINATION bin)
