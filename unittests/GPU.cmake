# Runs the op tests again on the simulator and on a real GPU, and assembles their
# kernels. docs/gpu.md describes the labels.

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

# Compares the GPU with the CPU, and so has no plain run of its own.
add_executable(LattenDeviceTests Runtime/DeviceTest.cpp)
target_link_libraries(LattenDeviceTests PRIVATE
  LattenNoDiskCache LattenTestHarness LattenWorkloads GTest::gtest_main)

add_executable(LattenRuntimeTests Simulator/RuntimeTest.cpp)
target_link_libraries(LattenRuntimeTests PRIVATE
  LattenNoDiskCache LattenSimulator LattenTestHarness GTest::gtest_main)

#===------------------------------------------------------------------------===#
# A real GPU
#===------------------------------------------------------------------------===#

add_executable(latten-on-gpu Harness/OnGPU.cpp)
target_link_libraries(latten-on-gpu PRIVATE Latten::latten)

set(LATTEN_GPU_TESTS
  LattenAPITests LattenDeviceTests LattenMathTests LattenProgramTests)
set(LATTEN_GPU_TESTS ${LATTEN_GPU_TESTS} PARENT_SCOPE)
foreach(program IN LISTS LATTEN_GPU_TESTS)
  add_test(NAME ${program}-gpu
    COMMAND latten-on-gpu $<TARGET_FILE:${program}> --gtest_brief=1)
  set_tests_properties(${program}-gpu PROPERTIES
    ENVIRONMENT LATTEN_VERIFY=1 LABELS gpu SKIP_RETURN_CODE 77)
endforeach()

#===------------------------------------------------------------------------===#
# The simulator
#===------------------------------------------------------------------------===#

# add_simulated_test(PROGRAM [ARGS ARGUMENT...] [ENV NAME=VALUE...]
#                    [ASSEMBLE [OPTION...]])
function(add_simulated_test program)
  cmake_parse_arguments(ARG "" "" "ARGS;ENV;ASSEMBLE" ${ARGN})
  set(test ${program}-simulator)
  set(library $<TARGET_FILE:LattenSimulator>)
  add_test(NAME ${test} COMMAND ${program} ${ARG_ARGS})
  set_property(TEST ${test} PROPERTY LABELS simulator)
  set_property(TEST ${test} PROPERTY ENVIRONMENT ${ARG_ENV} LATTEN_VERIFY=1
    LATTEN_CUDA_DRIVER=${library} LATTEN_CUBLASLT=${library})
  if(NOT "ASSEMBLE" IN_LIST ARGN)
    return()
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/ptx/${program})
  set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT
    LATTEN_SIM_PTX_DIR=${folder})
  set_property(TEST ${test} PROPERTY FIXTURES_SETUP ${test})
  set_property(TEST ${test} PROPERTY FIXTURES_REQUIRED no-old-ptx)
  add_test(NAME ${program}-ptxas
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/Simulator/assemble.py
            ${folder} ${ARG_ASSEMBLE})
  set_tests_properties(${program}-ptxas PROPERTIES
    FIXTURES_REQUIRED ${test} LABELS ptxas SKIP_RETURN_CODE 77)
endfunction()

add_test(NAME remove-old-ptx
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${CMAKE_CURRENT_BINARY_DIR}/ptx)
set_property(TEST remove-old-ptx PROPERTY FIXTURES_SETUP no-old-ptx)

# PTX for sm_80 assembles for both architectures.
set(sm80 LATTEN_DEVICE=cuda:0 LATTEN_SIM_CAPABILITY=80)

add_simulated_test(LattenAPITests ARGS --gtest_brief=1 ENV ${sm80} ASSEMBLE)
add_simulated_test(LattenDeviceTests ARGS --gtest_brief=1 ASSEMBLE)
add_simulated_test(LattenModelTests ARGS --gtest_brief=1 ENV ${sm80} ASSEMBLE)
add_simulated_test(LattenRuntimeTests ARGS --gtest_brief=1)
add_simulated_test(LattenCacheTests
  ARGS --gtest_brief=1 --gtest_filter=DiskCacheTest.* ENV LATTEN_DEVICE=cuda:0)
add_simulated_test(latten-bench ARGS --benchmark_min_time=0
  ENV ${sm80} LATTEN_SIM_SKIP_KERNELS=1 ASSEMBLE --no-spills)

# These two leave out what takes a simulator long, or says nothing about a GPU.
add_simulated_test(LattenProgramTests
  ARGS --gtest_brief=1
       --gtest_filter=-*TwoBillion*:*AMillionOps*:*DoNotDependOnTheCount
  ENV LATTEN_DEVICE=cuda:0 LATTEN_TEST_PROGRAMS=100)
add_simulated_test(LattenTraceTests
  ARGS --gtest_brief=1 --gtest_filter=Autograd*:Compile*:*FiniteDifferences/*:Views*
  ENV LATTEN_DEVICE=cuda:0)
