# Every .cpp file here is part of one GoogleTest program, which `make unit` runs. Its tests start no process.
find_package(GTest REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit-tests ${sources})
# The tests are small, and compiling them takes far longer than running them.
target_compile_options(unit-tests PRIVATE -O0)
target_link_libraries(unit-tests PRIVATE GTest::gtest_main opr_hunt opr_tracer opr_server)
