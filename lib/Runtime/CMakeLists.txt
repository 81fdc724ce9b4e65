add_latten_library(LattenRuntime
  Buffer.cpp
  Plan.cpp
  Threads.cpp
  LINK_LIBS LattenSupport Threads::Threads ${PTHREADPOOL_LIBRARY})
target_include_directories(LattenRuntime PRIVATE ${PTHREADPOOL_INCLUDE_DIR})
