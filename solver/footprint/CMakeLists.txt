add_library(opr_footprint STATIC footprint.cpp verdict.cpp cache.cpp)
target_link_libraries(opr_footprint PUBLIC opr_common opr_rules PRIVATE SQLite::SQLite3)
