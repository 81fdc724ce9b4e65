add_latten_library(LattenPipelines
  Registration.cpp
  LINK_LIBS LattenConversion MLIRFuncDialect MLIRTransforms)
