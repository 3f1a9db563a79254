add_library(opr_search STATIC ranks.cpp numbers.cpp readable.cpp unary.cpp problem.cpp sampler.cpp shapes.cpp)
target_link_libraries(opr_search PUBLIC opr_verifier)
