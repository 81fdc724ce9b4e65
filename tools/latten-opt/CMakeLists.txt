add_latten_tool(latten-opt latten-opt.cpp
  LINK_LIBS LattenRegistration MLIROptLib MLIRTransforms)
