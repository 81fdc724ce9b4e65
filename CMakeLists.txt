cmake_minimum_required(VERSION 4.4)
project(Latten VERSION 0.1.0 LANGUAGES C CXX)

option(LATTEN_BUILD_TESTS "Build the tests, examples and benchmarks"
       ${PROJECT_IS_TOP_LEVEL})
option(LATTEN_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(LATTEN_BUILD_PYTHON "Build the Python package; needs nanobind" OFF)
option(LATTEN_ENABLE_ASSERTIONS "Keep assertions in optimized builds" OFF)
option(LATTEN_STATIC_LLVM "Put LLVM inside liblatten and latten-run" ON)
set(LATTEN_SANITIZERS "" CACHE STRING "What to pass to Clang's -fsanitize")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Latten needs GCC 16, not ${CMAKE_CXX_COMPILER_VERSION}")
endif()

set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(LATTEN_SANITIZERS)
  add_compile_options(-fsanitize=${LATTEN_SANITIZERS} -fno-sanitize-recover=all)
  # A shared runtime leaves no symbol of a library undefined, and Python can
  # preload it.
  add_link_options(-fsanitize=${LATTEN_SANITIZERS} -shared-libsan
    -frtlib-add-rpath)
endif()

find_package(MLIR 22.1 REQUIRED CONFIG)
find_package(Threads REQUIRED)
find_package(MPI 3.0 COMPONENTS C)

list(APPEND CMAKE_MODULE_PATH
  ${PROJECT_SOURCE_DIR}/cmake ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(GNUInstallDirs)
file(RELATIVE_PATH LATTEN_LIBRARIES_FROM_TOOLS
  /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})
include(AddLatten)
include(StaticLLVM)

add_subdirectory(tools/latten-tblgen)
add_subdirectory(include/latten)
add_subdirectory(lib)
latten_defer_llvm_choice(LattenSupport ${MLIR_EXPORTED_TARGETS})
add_subdirectory(tools)
if(LATTEN_INSTALL)
  include(Install)
endif()

if(LATTEN_BUILD_TESTS)
  enable_testing()
  set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES
    ${PROJECT_SOURCE_DIR}/cmake/TestEnvironment.cmake)
  add_subdirectory(docs/examples)
  add_subdirectory(tools/latten-bench)
  add_subdirectory(unittests)
  add_subdirectory(tools/gpu-check)
  add_subdirectory(test)
endif()
