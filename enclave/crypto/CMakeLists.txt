add_library(opr_crypto STATIC cipher.cpp ciphertext.cpp key.cpp label.cpp)
target_link_libraries(opr_crypto PUBLIC opr_common)
