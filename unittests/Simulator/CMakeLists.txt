# Stands in for both the CUDA driver and cuBLASLt.
add_library(LattenSimulator SHARED
  CUBLASLt.cpp
  Context.cpp
  Driver.cpp
  Fiber.cpp
  Grid.cpp
  Memory.cpp
  Module.cpp
  Retarget.cpp
  SharedMemory.cpp
  Stream.cpp
  Warp.cpp)
target_link_libraries(LattenSimulator PRIVATE LattenBuildOptions LLVM)
target_link_options(LattenSimulator PRIVATE LINKER:-Bsymbolic-functions)

# What a running kernel calls.
set_source_files_properties(
  CUBLASLt.cpp Fiber.cpp Grid.cpp Memory.cpp SharedMemory.cpp Warp.cpp
  PROPERTIES COMPILE_OPTIONS -O2)

target_include_directories(LattenSimulator PUBLIC ${PROJECT_SOURCE_DIR}/include)

add_latten_unittest(LattenSimulatorTests SimulatorTest.cpp
  LINK_LIBS LattenSimulator)
