add_latten_tool(latten-lsp-server latten-lsp-server.cpp
  LINK_LIBS LattenRegistration MLIRLspServerLib)
