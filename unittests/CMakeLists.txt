find_package(GTest REQUIRED)

# Tests spend their time in Latten, so they are built for a short compilation.
# GoogleTest's assertions end in an `else`.
add_compile_options(-O0 -Wall -Wextra -Wno-dangling-else
  -Wno-missing-field-initializers)

# Keeps a test out of the user's cache, also when it is run by hand.
add_library(LattenNoDiskCache OBJECT Harness/NoDiskCache.cpp)

# add_latten_unittest(NAME SOURCE... [LINK_LIBS LIBRARY...])
function(add_latten_unittest name)
  cmake_parse_arguments(ARG "" "" "LINK_LIBS" ${ARGN})
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE
    ${ARG_LINK_LIBS} LattenNoDiskCache GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT LATTEN_VERIFY=1)
endfunction()

add_latten_unittest(LattenOpsTests
  Ops/InferContextTest.cpp
  Ops/LayoutTest.cpp
  Support/DTypeTest.cpp
  Support/ScalarTest.cpp
  Support/ShapeTest.cpp
  LINK_LIBS LattenOps)

add_latten_unittest(LattenGroupTest Runtime/GroupTest.cpp LINK_LIBS LattenRuntime)

add_latten_unittest(LattenDeclarationsTest Runtime/DeclarationsTest.cpp)
target_include_directories(LattenDeclarationsTest PRIVATE
  ${PROJECT_SOURCE_DIR}/include)
find_package(CUDAToolkit 12 QUIET)
find_path(CUBLASLT_INCLUDE_DIR cublasLt.h
  PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH)
if(CUBLASLT_INCLUDE_DIR)
  target_include_directories(LattenDeclarationsTest SYSTEM PRIVATE
    ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(LattenDeclarationsTest PRIVATE
    LATTEN_HAS_CUDA_HEADERS)
endif()

# The rest see only the public headers and the shared library.

add_latten_unittest(LattenMathTests
  Conversion/MathTest.cpp
  LINK_LIBS Latten::latten)
target_compile_options(LattenMathTests PRIVATE -O1 -Wno-unused-parameter)

# Files, tools and measures of the process, which the benchmarks use too.
add_library(LattenTestProcess STATIC Harness/Process.cpp)
target_include_directories(LattenTestProcess PUBLIC .)

# An eager reference in plain loops, and the fixture that compares with it.
add_library(LattenTestHarness STATIC
  Harness/Array.cpp
  Harness/Fixture.cpp
  Harness/Movement.cpp
  Harness/Pointwise.cpp
  Harness/Reductions.cpp)
target_include_directories(LattenTestHarness PUBLIC .)
target_compile_options(LattenTestHarness PRIVATE -O1 -ffp-contract=off)
target_link_libraries(LattenTestHarness PUBLIC
  Latten::latten LattenTestProcess GTest::gtest)

# What each op computes.
add_latten_unittest(LattenAPITests
  API/AttentionTest.cpp
  API/ConvolutionTest.cpp
  API/CreationTest.cpp
  API/HostMemoryTest.cpp
  API/IndexingTest.cpp
  API/ManipulationTest.cpp
  API/MatmulTest.cpp
  API/NNTest.cpp
  API/PointwiseTest.cpp
  API/PrintingTest.cpp
  API/ProductsTest.cpp
  API/RandomTest.cpp
  API/ReductionsTest.cpp
  API/SelectionTest.cpp
  API/SortingTest.cpp
  Conversion/CastsTest.cpp
  LINK_LIBS LattenTestHarness)

# How whole programs are traced, fused and run, and how they fail.
add_latten_unittest(LattenProgramTests
  API/BadInputTest.cpp
  API/FunctorTest.cpp
  API/HardCasesTest.cpp
  Conversion/ChainsTest.cpp
  JIT/ChangingSizesTest.cpp
  JIT/CompileLogTest.cpp
  JIT/LazinessTest.cpp
  JIT/MovingOffsetsTest.cpp
  Runtime/ForkTest.cpp
  Runtime/ThreadsTest.cpp
  Trace/FaultsTest.cpp
  Transforms/RandomProgramTest.cpp
  LINK_LIBS LattenTestHarness)

add_latten_unittest(LattenEnduranceTest
  Runtime/EnduranceTest.cpp
  LINK_LIBS LattenTestHarness)

# What models are made of.
add_latten_unittest(LattenModelTests
  API/ModuleTest.cpp
  API/NNFunctionsTest.cpp
  API/OptimTest.cpp
  LINK_LIBS LattenTestHarness)

# Exported functions, saved tensors, explanations and profiles.
add_latten_unittest(LattenFileTests
  API/ExportTest.cpp
  API/FilesTest.cpp
  API/InspectionTest.cpp
  LINK_LIBS LattenTestHarness ${CMAKE_DL_LIBS})

# The disk cache, and what eviction frees.
add_latten_unittest(LattenCacheTests
  JIT/DiskCacheTest.cpp
  JIT/KernelCompilerTest.cpp
  LINK_LIBS LattenTestHarness LattenWorkloads)

# It breaks the compiler from inside.
add_latten_unittest(LattenCompilerFailureTest
  JIT/CompilerFailureTest.cpp
  LINK_LIBS LattenJIT LattenTestProcess)
add_dependencies(LattenCompilerFailureTest latten-opt)
target_include_directories(LattenCompilerFailureTest PRIVATE
  ${PROJECT_SOURCE_DIR}/lib)
target_compile_definitions(LattenCompilerFailureTest PRIVATE
  LATTEN_OPT="$<TARGET_FILE:latten-opt>")

# Aliases, gradients and liveness.
add_latten_unittest(LattenTraceTests
  API/AutogradTest.cpp
  API/CompiledProgramsTest.cpp
  API/CompileTest.cpp
  Ops/GradientRulesTest.cpp
  Trace/CutsTest.cpp
  Trace/LivenessTest.cpp
  Trace/RandomAliasingTest.cpp
  Trace/ViewsTest.cpp
  LINK_LIBS LattenTestHarness)
add_dependencies(LattenTraceTests latten-run)
set_property(SOURCE Ops/GradientRulesTest.cpp PROPERTY
  COMPILE_DEFINITIONS LATTEN_RUN="$<TARGET_FILE:latten-run>")

# The same ops, with a page that faults after each buffer.
add_test(NAME LattenAPITests-guarded COMMAND LattenAPITests --gtest_brief=1
  --gtest_filter=Attention*:Convolution*:Indexing*:Matmul*:Reductions*)
set_tests_properties(LattenAPITests-guarded PROPERTIES
  ENVIRONMENT LATTEN_GUARD_PAGES=1)

# It replaces malloc, to count the calls and to make them fail.
add_latten_unittest(LattenAllocationTest
  Trace/AllocationTest.cpp
  LINK_LIBS LattenTestHarness)

add_latten_unittest(LattenGuardPagesTest
  Runtime/GuardPagesTest.cpp
  LINK_LIBS LattenTestHarness)
set_property(TEST LattenGuardPagesTest APPEND PROPERTY
  ENVIRONMENT LATTEN_GUARD_PAGES=1)

# The same two objects, linked in both orders.
foreach(part Call Register)
  add_library(LattenLinkOrder${part} OBJECT API/LinkOrder/${part}.cpp)
  target_link_libraries(LattenLinkOrder${part} PRIVATE
    Latten::latten GTest::gtest)
endforeach()
set(call $<TARGET_OBJECTS:LattenLinkOrderCall>)
set(register $<TARGET_OBJECTS:LattenLinkOrderRegister>)
add_latten_unittest(LattenCallFirstTest ${call} ${register}
  LINK_LIBS Latten::latten)
add_latten_unittest(LattenRegisterFirstTest ${register} ${call}
  LINK_LIBS Latten::latten)

add_subdirectory(Fuzzers)
add_subdirectory(Simulator)
include(GPU.cmake)

if(LATTEN_BUILD_PYTHON)
  add_subdirectory(Bindings/Python)
  add_subdirectory(RandomPrograms)
endif()
