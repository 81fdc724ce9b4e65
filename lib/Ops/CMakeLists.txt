add_latten_library(LattenOps
  Attributes.cpp
  Collectives.cpp
  DynamicWindow.cpp
  GradientRules.cpp
  InferContext.cpp
  Layout.cpp
  OpInfo.cpp
  ShapeRules.cpp
  Sweep.cpp
  Term.cpp
  LINK_LIBS LattenSupport)
