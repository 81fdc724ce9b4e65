add_subdirectory(latten-opt)
