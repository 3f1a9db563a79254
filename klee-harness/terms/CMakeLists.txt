add_library(opr_terms STATIC terms.cpp evaluate.cpp ranges.cpp simplify.cpp simplify_bits.cpp
            simplify_comparisons.cpp smtlib_writer.cpp smtlib_reader.cpp smtlib_functions.cpp sexpr.cpp)
target_link_libraries(opr_terms PUBLIC opr_common)
