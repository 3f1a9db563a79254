# Bitcode for operators.so, so that the hooks are inlined; an object without debug information for debug.so,
# so that `step` in gdb never enters it.
file(GLOB headers *.h ${PROJECT_SOURCE_DIR}/operator-corpus/include/*.h)
add_custom_command(OUTPUT runtime.bc DEPENDS runtime.c ${headers} ${tables_header}
  COMMAND ${CMAKE_C_COMPILER} -O2 -fPIC -emit-llvm -Xclang -disable-llvm-passes -fno-strict-aliasing
          -I${tables_folder} -I${PROJECT_SOURCE_DIR}/operator-corpus/include
          -c ${CMAKE_CURRENT_SOURCE_DIR}/runtime.c -o runtime.bc)
add_custom_target(opr_runtime_bitcode ALL DEPENDS runtime.bc)

add_library(opr_runtime_debug STATIC runtime.c debug_points.c)
target_compile_definitions(opr_runtime_debug PRIVATE OPR_DEBUG)
target_compile_options(opr_runtime_debug PRIVATE -fno-strict-aliasing)

install(FILES ${CMAKE_CURRENT_BINARY_DIR}/runtime.bc DESTINATION lib)
install(TARGETS opr_runtime_debug DESTINATION lib)
install(FILES abi.h hooks.h native.h sqlstates.h ${tables_header} DESTINATION include/runtime)
