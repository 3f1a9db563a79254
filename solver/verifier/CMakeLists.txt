add_library(opr_verifier STATIC verifier.cpp)
target_link_libraries(opr_verifier PUBLIC opr_footprint opr_terms)
