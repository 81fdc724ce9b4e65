find_package(benchmark REQUIRED)

add_library(LattenWorkloads STATIC Workloads.cpp)
target_include_directories(LattenWorkloads PUBLIC .)
target_link_libraries(LattenWorkloads PUBLIC Latten::latten)

add_executable(latten-bench FmaPeak.cpp Overhead.cpp latten-bench.cpp)
target_link_libraries(latten-bench PRIVATE LattenWorkloads benchmark::benchmark
  Threads::Threads)
set_source_files_properties(FmaPeak.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-march=native;-ffp-contract=fast")

add_test(NAME latten-bench COMMAND latten-bench --benchmark_min_time=0)
