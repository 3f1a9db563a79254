# `build --export` compiles these into a pack.
install(FILES export.c export.h DESTINATION share/export)

# Compiled natively too, only so that the compiler's warnings and clang-tidy cover it.
add_library(opr_export_checked OBJECT export.c)
