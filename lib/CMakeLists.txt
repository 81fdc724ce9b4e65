# Each layer uses only the layers before it.
add_subdirectory(Support)
add_subdirectory(Ops)
add_subdirectory(Dialect)
add_subdirectory(Conversion)
add_subdirectory(Pipelines)
