set(harness ${CMAKE_CURRENT_BINARY_DIR}/harness.bc)
file(GLOB headers request.h ../models/*.h ${PROJECT_SOURCE_DIR}/core/runtime/*.h ${PROJECT_SOURCE_DIR}/operator-corpus/include/*.h)
add_custom_command(OUTPUT ${harness} DEPENDS harness.c ${headers} ${tables_header}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMAND ${CMAKE_C_COMPILER} -O1 -fno-builtin -fPIC -emit-llvm -I.. -I${PROJECT_SOURCE_DIR}/core
          -I${tables_folder} -I${PROJECT_SOURCE_DIR}/operator-corpus/include -c harness.c -o ${harness})

add_library(opr_klee STATIC generator.cpp server.cpp constraints.cpp klee_engine.cpp)
target_link_libraries(opr_klee PUBLIC opr_embedded PRIVATE llvm_libraries)
set_source_files_properties(generator.cpp PROPERTIES OBJECT_DEPENDS ${harness}
                            COMPILE_DEFINITIONS OPR_HARNESS_FILE="${harness}")

# Compiled natively too, only so that the compiler's warnings and clang-tidy cover it.
add_library(opr_klee_harness_checked OBJECT harness.c)
