find_package(benchmark REQUIRED)

add_library(LattenWorkloads STATIC Workloads.cpp)
target_include_directories(LattenWorkloads PUBLIC .)
target_link_libraries(LattenWorkloads PUBLIC Latten::latten)

add_executable(latten-bench Compilation.cpp FmaPeak.cpp Overhead.cpp
  latten-bench.cpp)
target_link_libraries(latten-bench PRIVATE LattenWorkloads benchmark::benchmark
  Threads::Threads)
# Compilation.cpp turns automatic cuts off, through a header that names LLVM.
target_include_directories(latten-bench SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_definitions(latten-bench PRIVATE
  LLVM_DISABLE_ABI_BREAKING_CHECKS_ENFORCING)
target_link_libraries(latten-bench PRIVATE LattenTestProcess)
set_source_files_properties(FmaPeak.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-march=native;-ffp-contract=fast")

add_test(NAME latten-bench COMMAND latten-bench --benchmark_min_time=0)
add_test(NAME latten-bench-compilation COMMAND latten-bench --compilation
  "--benchmark_filter=start_up|first_call/softmax|graph/.*/1000/")
set_property(TEST latten-bench-compilation PROPERTY FAIL_REGULAR_EXPRESSION ERROR)
