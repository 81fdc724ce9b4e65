add_latten_tool(latten-run latten-run.cpp Npy.cpp Print.cpp
  LINK_LIBS LattenJIT LattenRegistration MLIRParser)
