add_latten_library(LattenRuntime
  Buffer.cpp
  Driver.cpp
  GPU.cpp
  GPULauncher.cpp
  LibraryGemm.cpp
  Plan.cpp
  Threads.cpp
  LINK_LIBS LattenSupport Threads::Threads ${PTHREADPOOL_LIBRARY}
            ${CMAKE_DL_LIBS})
target_include_directories(LattenRuntime PRIVATE ${PTHREADPOOL_INCLUDE_DIR})
