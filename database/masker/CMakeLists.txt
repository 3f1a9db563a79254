add_executable(opreplay-masker main.cpp shown.cpp)
target_link_libraries(opreplay-masker opr_rules opr_crypto opr_messages_masker)
install(TARGETS opreplay-masker DESTINATION bin)
