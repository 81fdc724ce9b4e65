add_latten_library(LattenSupport
  DType.cpp
  Error.cpp
  Scalar.cpp
  Shape.cpp
  LINK_LIBS LLVM)
