add_library(opr_feedback STATIC compiled.cpp constants.cpp watched.cpp)
target_link_libraries(opr_feedback PUBLIC opr_common PRIVATE llvm_libraries)
