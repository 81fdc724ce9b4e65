find_package(Python REQUIRED COMPONENTS Interpreter)
add_test(NAME LattenPythonTests
  COMMAND Python::Interpreter -B -m pytest -q -rs -p no:cacheprovider
          ${CMAKE_CURRENT_SOURCE_DIR})
set_property(TEST LattenPythonTests PROPERTY ENVIRONMENT
  LATTEN_CUDA_DRIVER=$<TARGET_FILE:LattenSimulator> LATTEN_VERIFY=1
  LATTEN_EXAMPLES_DIR=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
  PYTHONPATH=${PROJECT_BINARY_DIR}/python)
