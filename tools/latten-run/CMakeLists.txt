add_latten_tool(latten-run latten-run.cpp Print.cpp
  LINK_LIBS LattenFormats LattenJIT LattenRegistration MLIRParser)
add_dependencies(latten-run latten_runtime)
if(LATTEN_STATIC_LLVM)
  latten_link_llvm_statically(latten-run)
endif()
