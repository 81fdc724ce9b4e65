add_latten_library(LattenSupport
  Collective.cpp
  Device.cpp
  DType.cpp
  Error.cpp
  Pool.cpp
  Scalar.cpp
  Shape.cpp
  LINK_LIBS LLVM)
