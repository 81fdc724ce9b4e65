add_subdirectory(latten-lsp-server)
add_subdirectory(latten-opt)
add_subdirectory(latten-run)
