add_executable(opreplay-pack-oracle main.cpp)
target_link_libraries(opreplay-pack-oracle PRIVATE opr_common opr_messages_oracle_programs Threads::Threads)
install(TARGETS opreplay-pack-oracle)
