add_subdirectory(latten-opt)
add_subdirectory(latten-run)
