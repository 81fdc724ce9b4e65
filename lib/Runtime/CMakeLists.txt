add_latten_library(LattenRuntime
  Buffer.cpp
  CPULauncher.cpp
  Driver.cpp
  Fork.cpp
  GPU.cpp
  GPULauncher.cpp
  LibraryGemm.cpp
  Plan.cpp
  PlanEncoding.cpp
  Profile.cpp
  Threads.cpp
  LINK_LIBS LattenSupport Threads::Threads ${PTHREADPOOL_LIBRARY}
            ${CMAKE_DL_LIBS})
target_include_directories(LattenRuntime PRIVATE ${PTHREADPOOL_INCLUDE_DIR})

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
