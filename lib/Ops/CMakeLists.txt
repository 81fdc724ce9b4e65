add_latten_library(LattenOps
  Attributes.cpp
  InferContext.cpp
  Layout.cpp
  OpInfo.cpp
  ShapeRules.cpp
  LINK_LIBS LattenSupport)
