add_executable(opreplay-instrument main.cpp signatures.cpp sites.cpp externals.cpp calls.cpp variadic.cpp decisions.cpp objects.cpp bounds.cpp state.cpp)
target_sources(opreplay-instrument PRIVATE link.cpp refusals.cpp constructors.cpp start_state.cpp foreign.cpp)
target_sources(opreplay-instrument PRIVATE c_library.cpp)
target_sources(opreplay-instrument PRIVATE unmodelled.cpp rounds.cpp)
target_sources(opreplay-instrument PRIVATE unset_checks.cpp unset_flow.cpp unset_locals.cpp unset_maps.cpp unset_values.cpp)
target_sources(opreplay-instrument PRIVATE library.cpp cxx.cpp templates.cpp unwinding.cpp scopes.cpp unsupported.cpp)
target_sources(opreplay-instrument PRIVATE floats.cpp reports.cpp)
target_link_libraries(opreplay-instrument PRIVATE llvm_libraries)
install(TARGETS opreplay-instrument)

# `build` must use the clang that matches the LLVM libraries.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/llvm-version ${LLVM_VERSION_MAJOR})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/llvm-version DESTINATION share)
