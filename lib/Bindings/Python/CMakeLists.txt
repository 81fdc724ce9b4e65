# The package is put together in python/ of the build tree, where tests use it.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind 3.1 CONFIG REQUIRED)

set(root ${PROJECT_BINARY_DIR}/python)
set(package ${root}/latten)

nanobind_add_module(_latten NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN latten
  Compile.cpp
  Creation.cpp
  Distributed.cpp
  Exchange.cpp
  Execution.cpp
  Files.cpp
  Indexing.cpp
  Layers.cpp
  Manipulation.cpp
  Module.cpp
  Modules.cpp
  NN.cpp
  Number.cpp
  Optim.cpp
  Pointwise.cpp
  Reductions.cpp
  Tensor.cpp
  Tree.cpp
  Types.cpp)
target_link_libraries(_latten PRIVATE Latten::latten)
# GCC cannot tell that nanobind's casters fill the optionals that they give.
target_compile_options(_latten PRIVATE -Wall
  $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
set_target_properties(_latten PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)

# The linter reads the list of commands, and nanobind's code is not ours.
get_property(targets DIRECTORY PROPERTY BUILDSYSTEM_TARGETS)
list(REMOVE_ITEM targets _latten)
set_target_properties(${targets} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  latten/*.py latten/py.typed)
foreach(source ${sources})
  configure_file(${source} ${root}/${source} COPYONLY)
endforeach()

nanobind_add_stub(LattenPython
  MODULE latten._latten RECURSIVE INCLUDE_PRIVATE
  OUTPUT_PATH ${package}
  OUTPUT ${package}/_latten/__init__.pyi
  PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/Stubs.pattern
  PYTHON_PATH ${root}
  DEPENDS _latten)

# What a wheel has beside the Python sources and the library.
set(in_wheel DESTINATION latten COMPONENT Python EXCLUDE_FROM_ALL)
install(TARGETS _latten LIBRARY ${in_wheel})
install(DIRECTORY ${package}/_latten ${in_wheel})
