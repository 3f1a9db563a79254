add_library(opr_engine STATIC bitcode.cpp optimize.cpp decoder.cpp decode_operations.cpp decode_calls.cpp
            integer_models.cpp float_models.cpp memory.cpp symbolic_memory.cpp decisions.cpp machine.cpp
            embedded.cpp open.cpp)
target_link_libraries(opr_engine PUBLIC opr_terms PRIVATE llvm_libraries)
