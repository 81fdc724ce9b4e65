add_latten_tool(latten-opt latten-opt.cpp
  LINK_LIBS LattenRegistration MLIROptLib MLIRTransforms)
# A plugin calls the program's own MLIR and dialect.
set_property(TARGET latten-opt PROPERTY ENABLE_EXPORTS ON)
set_property(TARGET latten-opt PROPERTY DEFINE_SYMBOL "")
