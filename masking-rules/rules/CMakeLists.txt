add_library(opr_rules STATIC column.cpp custom.cpp domain.cpp fixed.cpp keyed.cpp numbers.cpp partial.cpp
            periods.cpp shapes.cpp substitute.cpp value_list.cpp)
target_link_libraries(opr_rules PUBLIC opr_common)
