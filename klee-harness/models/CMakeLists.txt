# Unoptimized, because an optimizer would put branches on secrets into the branch-free models.
set(sources objects.c heap.c pool.c memory.c strings.c characters.c entry.c statuses.c)
list(APPEND sources start.c export.c)
list(APPEND sources noticed.c unset.c unset_result.c)
set(includes -I${tables_folder} -I${PROJECT_SOURCE_DIR}/core -I${PROJECT_SOURCE_DIR}/operator-corpus/include)
file(GLOB headers *.h ${PROJECT_SOURCE_DIR}/core/runtime/*.h ${PROJECT_SOURCE_DIR}/operator-corpus/include/*.h)
# These are compiled as hidden, which lets the instrumenter leave out of a pack what it does not call.
set(optional arithmetic.c blocks.c conversions.c copies.c cxx.c floats.c formats.c integers.c locale.c messages.c
    output.c printing.c scanning.c sorting.c streams.c tokens.c wide.c)
list(APPEND sources reachable.c ${optional})
foreach(source ${sources})
  set(visibility -fvisibility=default)
  if(source IN_LIST optional)
    set(visibility -fvisibility=hidden)
  endif()
  add_custom_command(OUTPUT ${source}.bc DEPENDS ${source} ${headers} ${tables_header}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMAND ${CMAKE_C_COMPILER} -O0 -fPIC -emit-llvm ${visibility} ${includes} -c ${source} -o ${CMAKE_CURRENT_BINARY_DIR}/${source}.bc)
  list(APPEND parts ${source}.bc)
endforeach()
add_custom_command(OUTPUT models.bc DEPENDS ${parts} COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-link ${parts} -o models.bc)
add_custom_target(opr_models_bitcode ALL DEPENDS models.bc)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/models.bc DESTINATION lib)
install(FILES entry.h DESTINATION include/models)

# Compiled natively too, only so that the compiler's warnings and clang-tidy cover them.
add_library(opr_models_checked OBJECT ${sources})
