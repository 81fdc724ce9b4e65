add_latten_tool(latten-run latten-run.cpp Print.cpp
  LINK_LIBS LattenFormats LattenJIT LattenRegistration MLIRParser)
