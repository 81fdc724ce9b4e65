add_latten_library(LattenRuntime
  Buffer.cpp
  Combine.cpp
  CPULauncher.cpp
  Driver.cpp
  Exchanger.cpp
  Fork.cpp
  GPU.cpp
  GPULauncher.cpp
  Group.cpp
  LibraryGemm.cpp
  PinnedBlock.cpp
  Plan.cpp
  PlanEncoding.cpp
  Profile.cpp
  Threads.cpp
  ThreadTeam.cpp
  Transfer.cpp
  LINK_LIBS LattenSupport Threads::Threads
            ${CMAKE_DL_LIBS})

# Only this links MPI, and only a process that mpirun has started loads it.
if(MPI_C_FOUND)
  add_library(latten_mpi SHARED MPITransport.cpp)
  target_link_libraries(latten_mpi PRIVATE LattenBuildOptions MPI::MPI_C)
  target_compile_definitions(latten_mpi PRIVATE OMPI_SKIP_MPICXX)
endif()

# What exported libraries run on. Of LLVM, it holds only the containers. It is
# never unloaded, since its worker threads outlive the calls.
add_library(latten_runtime SHARED Standalone.cpp)
add_dependencies(latten_runtime LattenIncGen)
target_link_libraries(latten_runtime PRIVATE LattenBuildOptions LattenRuntime)
latten_link_llvm_statically(latten_runtime)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/Standalone.map)
set_property(TARGET latten_runtime APPEND PROPERTY LINK_DEPENDS ${exports})
target_link_options(latten_runtime PRIVATE LINKER:--version-script=${exports}
  LINKER:--no-undefined LINKER:-z,nodelete)
