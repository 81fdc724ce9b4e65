# Each example checks its own result, and so is a test.
foreach(name nbody train)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE Latten::latten)
  add_test(NAME example-${name} COMMAND ${name})
endforeach()

# The Python tests run these on small models.
find_package(nlohmann_json 3 REQUIRED)
foreach(name gpt2 train_transformer)
  add_executable(${name} models/${name}.cpp)
  target_link_libraries(${name} PRIVATE Latten::latten)
endforeach()
target_link_libraries(gpt2 PRIVATE nlohmann_json::nlohmann_json)

# Its own CMakeLists.txt is for an installed Latten. A lit test loads this one.
add_library(ExamplePlugin MODULE plugin/Plugin.cpp)
target_link_libraries(ExamplePlugin PRIVATE LattenBuildOptions)
add_dependencies(ExamplePlugin LattenIncGen)
