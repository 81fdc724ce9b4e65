# Each example checks its own result, and so is a test.
foreach(name nbody train)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE Latten::latten)
  add_test(NAME example-${name} COMMAND ${name})
endforeach()
