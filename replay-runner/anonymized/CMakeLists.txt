find_package(ZLIB REQUIRED)
add_library(opr_anonymized STATIC chunk.cpp diagnosis.cpp entry.cpp log.cpp)
target_link_libraries(opr_anonymized PUBLIC opr_common ${ZSTD} ZLIB::ZLIB)
