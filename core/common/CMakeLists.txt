add_library(opr_common STATIC channel.cpp digest.cpp pack.cpp process.cpp value.cpp)
target_link_libraries(opr_common PUBLIC opr_messages_channel OpenSSL::Crypto ${CMAKE_DL_LIBS})
