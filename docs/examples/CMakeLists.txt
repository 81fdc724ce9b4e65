# Each example checks its own result, and so is a test.
foreach(name nbody train)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE Latten::latten)
  add_test(NAME example-${name} COMMAND ${name})
endforeach()

# Its own CMakeLists.txt is for an installed Latten. A lit test loads this one.
add_library(ExamplePlugin MODULE plugin/Plugin.cpp)
target_link_libraries(ExamplePlugin PRIVATE LattenBuildOptions)
add_dependencies(ExamplePlugin LattenIncGen)
