find_package(Python REQUIRED COMPONENTS Interpreter)
set(search Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/search.py --no-shrink)

add_test(NAME random-programs COMMAND ${search} --count 150 --rotate)
set_property(TEST random-programs PROPERTY ENVIRONMENT
  PYTHONPATH=${PROJECT_BINARY_DIR}/python)
