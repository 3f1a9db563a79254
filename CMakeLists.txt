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
find_package(nlohmann_json REQUIRED)
find_library(ZSTD zstd REQUIRED)

# Each component folder has its own CMakeLists.txt. Headers are included as "component/name.hpp".
include_directories(replay-runner klee-harness masking-rules solver enclave operator-corpus/include)
file(GLOB components CONFIGURE_DEPENDS
     operator-corpus/CMakeLists.txt replay-runner/*/CMakeLists.txt klee-harness/*/CMakeLists.txt
     masking-rules/*/CMakeLists.txt solver/*/CMakeLists.txt enclave/*/CMakeLists.txt)
foreach(component ${components})
  get_filename_component(folder ${component} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
