cmake_minimum_required(VERSION 3.25)
set(version_file ${CMAKE_CURRENT_SOURCE_DIR}/client/python/src/splatcollide/_version.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_file})
file(STRINGS ${version_file} version REGEX "^__version__")
string(REGEX MATCH "[0-9.]+" version ${version})
project(splatcollide VERSION ${version} LANGUAGES C CXX)

option(SPLATCOLLIDE_BUILD_SERVICE "Build the server and the C++ client beside the core" ON)
option(SPLATCOLLIDE_BUILD_TESTS "Build the tests" ON)
option(SPLATCOLLIDE_BUILD_BENCHMARKS "Build the benchmarks, which need Bullet and FCL" OFF)
option(SPLATCOLLIDE_PRECOMPILE "Precompile common headers; ccache must be told to allow it" OFF)
set(SPLATCOLLIDE_SANITIZERS "" CACHE STRING "Clang's sanitizers to build with, as for -fsanitize")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  # This turns off Highway's dispatch at run time, which NEON does not need. Under it, GCC cannot
  # compile a struct of vectors, whose implicit constructors lack the target's attribute.
  add_compile_definitions(TOOLCHAIN_MISS_SYS_AUXV_H)
  # Scalar code then rounds as on x86-64, whose baseline has no fused multiply-add.
  add_compile_options(-ffp-contract=off)
endif()

if(SPLATCOLLIDE_SANITIZERS)
  add_compile_options(-fsanitize=${SPLATCOLLIDE_SANITIZERS} -fno-sanitize=function,vptr
                      -fno-sanitize-recover=all -fno-omit-frame-pointer -gline-tables-only)
  add_link_options(-fsanitize=${SPLATCOLLIDE_SANITIZERS})
  # Instrumented kernels are slow to compile, so build only those that this CPU would run. Eigen
  # must keep the alignment that Debian's FCL was built with.
  add_compile_options(-march=native -ffp-contract=off)
  add_compile_definitions(HWY_COMPILE_ONLY_STATIC EIGEN_MAX_ALIGN_BYTES=16)
endif()

# Parsing headers is much of a build's time. Name them in angle brackets, so that what is
# generated holds no path and ccache can share it between clones.
function(splatcollide_precompile target)
  if(SPLATCOLLIDE_PRECOMPILE)
    target_precompile_headers(${target} PRIVATE ${ARGN})
  endif()
endfunction()

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE_PROGRAM})
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_subdirectory(core)
if(SPLATCOLLIDE_BUILD_SERVICE)
  add_subdirectory(proto)
  add_subdirectory(server)
  add_subdirectory(client/cpp)
  add_subdirectory(client/scan)
endif()
if(SPLATCOLLIDE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
