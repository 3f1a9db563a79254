add_library(opr_embedded STATIC bitcode.cpp optimize.cpp decoder.cpp decode_operations.cpp decode_calls.cpp
            integer_models.cpp float_models.cpp memory.cpp symbolic_memory.cpp shifted_copy.cpp decisions.cpp
            machine.cpp decode_unknown.cpp machine_unknown.cpp unknowns.cpp round.cpp embedded.cpp)
target_link_libraries(opr_embedded PUBLIC opr_terms PRIVATE llvm_libraries)

add_library(opr_engine STATIC open.cpp)
target_link_libraries(opr_engine PUBLIC opr_embedded opr_klee)
