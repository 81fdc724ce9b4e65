add_library(latten SHARED
  Autograd.cpp
  Creation.cpp
  Execution.cpp
  Files.cpp
  Functor.cpp
  Indexing.cpp
  Manipulation.cpp
  NN.cpp
  Pointwise.cpp
  Printing.cpp
  Products.cpp
  Random.cpp
  Rearranging.cpp
  Recording.cpp
  Reductions.cpp
  Selection.cpp
  Sorting.cpp
  Tensor.cpp)
add_library(Latten::latten ALIAS latten)
add_dependencies(latten LattenIncGen)

# The public headers use all of Support, whether or not the library does.
target_sources(latten PRIVATE $<TARGET_OBJECTS:LattenSupport>)
target_link_libraries(latten PRIVATE LattenFormats LattenJIT)
target_link_options(latten PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Exports.map
  LINKER:-Bsymbolic-functions)
set_property(TARGET latten APPEND PROPERTY LINK_DEPENDS
  ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)

target_compile_features(latten PUBLIC cxx_std_20)
target_include_directories(latten PUBLIC
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include)
