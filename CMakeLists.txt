cmake_minimum_required(VERSION 3.25)

# The compiler, the LLVM libraries and the bitcode in packs must be of one version.
set(llvm_version 16)
if(DEFINED ENV{OPREPLAY_LLVM})
  set(llvm_version $ENV{OPREPLAY_LLVM})
endif()
find_program(CMAKE_C_COMPILER clang-${llvm_version} REQUIRED)
find_program(CMAKE_CXX_COMPILER clang++-${llvm_version} REQUIRED)
project(opreplay C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
option(OPREPLAY_WERROR "Treat compiler warnings as errors" OFF)
# No NDEBUG: invariants are checked in release builds.
add_compile_options(-O2 -Wall -Wextra -Wshadow -ffp-contract=off $<$<BOOL:${OPREPLAY_WERROR}>:-Werror>)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options(-mpopcnt) # Byte sets are counted all the time.
endif()

find_package(LLVM REQUIRED CONFIG HINTS /usr/lib/llvm-${llvm_version}/cmake)
add_library(llvm_libraries INTERFACE)
target_include_directories(llvm_libraries SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(llvm_libraries INTERFACE LLVM)
find_package(OpenSSL 3 REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_library(ZSTD zstd REQUIRED)

# C and C++ get the tables of types and outcomes from Python's. The header is rewritten only if it changes.
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
set(tables_folder ${PROJECT_BINARY_DIR}/tables)
set(tables_header ${tables_folder}/runtime/tables.h)
execute_process(COMMAND ${Python3_EXECUTABLE} -B -m runtime.write_tables WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/core
                OUTPUT_VARIABLE tables COMMAND_ERROR_IS_FATAL ANY)
file(CONFIGURE OUTPUT ${tables_header} CONTENT "@tables@" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  core/runtime/write_tables.py core/opreplay_runtime/types.py core/opreplay_runtime/outcomes.py
  core/opreplay_runtime/statuses.py)

# Each component folder has its own CMakeLists.txt. Headers are included as "component/name.hpp".
set(folders klee-harness masking-rules enclave replay-runner solver database toolkit)
include_directories(core ${tables_folder} ${folders} operator-corpus/include)
add_subdirectory(operator-corpus)
add_subdirectory(core)
option(OPREPLAY_DEVELOPMENT "Also build the benchmarks' programs and the unit tests" OFF)
if(OPREPLAY_DEVELOPMENT)
  list(APPEND folders ci tests)
endif()
foreach(folder ${folders})
  file(GLOB components CONFIGURE_DEPENDS ${folder}/*/CMakeLists.txt)
  foreach(component ${components})
    get_filename_component(directory ${component} DIRECTORY)
    add_subdirectory(${directory})
  endforeach()
endforeach()
