find_package(benchmark REQUIRED)

add_executable(latten-bench FmaPeak.cpp Workloads.cpp latten-bench.cpp)
target_link_libraries(latten-bench PRIVATE Latten::latten benchmark::benchmark
  Threads::Threads)
set_source_files_properties(FmaPeak.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-march=native;-ffp-contract=fast")

add_test(NAME latten-bench COMMAND latten-bench --benchmark_min_time=0)
