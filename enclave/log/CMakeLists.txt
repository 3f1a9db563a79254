add_library(opr_log STATIC chunk.cpp encoder.cpp file.cpp format.cpp journal.cpp plaintexts.cpp prune.cpp
                           reader.cpp records.cpp writer.cpp)
target_link_libraries(opr_log PUBLIC opr_crypto ${ZSTD})

add_executable(opreplay-log main.cpp)
target_link_libraries(opreplay-log opr_log opr_messages_log)
install(TARGETS opreplay-log DESTINATION bin)
