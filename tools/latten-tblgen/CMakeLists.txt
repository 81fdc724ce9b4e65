# Neither TableGen library is part of the shared LLVM, so link statically.
add_latten_tool(latten-tblgen latten-tblgen.cpp
  LINK_LIBS LLVMTableGen LLVMSupport)
