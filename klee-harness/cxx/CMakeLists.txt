# `build` compiles these with a pack's C++ sources (opreplay_engines/adapters/cxx.py).
file(GLOB sources CONFIGURE_DEPENDS *.cpp *.hpp)
install(FILES ${sources} DESTINATION share/cxx)

# Compiled here too, only so that the compiler's warnings and clang-tidy cover them.
add_library(opr_cxx_checked OBJECT library.cpp)
