add_library(latten SHARED
  Activations.cpp
  Attention.cpp
  Autograd.cpp
  Buckets.cpp
  Compile.cpp
  Convolution.cpp
  Creation.cpp
  DataParallel.cpp
  DirectCall.cpp
  Distributed.cpp
  Execution.cpp
  Explain.cpp
  Export.cpp
  Files.cpp
  Functor.cpp
  HostMemory.cpp
  Indexing.cpp
  LSTM.cpp
  Layers.cpp
  Losses.cpp
  Manipulation.cpp
  Module.cpp
  MultiheadAttention.cpp
  NN.cpp
  NoExitDestructors.cpp
  Normalization.cpp
  Number.cpp
  Optim.cpp
  Pointwise.cpp
  Printing.cpp
  Products.cpp
  Profiler.cpp
  Random.cpp
  Rearranging.cpp
  Recorder.cpp
  Recording.cpp
  Reductions.cpp
  Relations.cpp
  Script.cpp
  Selection.cpp
  Signature.cpp
  Sorting.cpp
  State.cpp
  Tensor.cpp)
add_library(Latten::latten ALIAS latten)
add_dependencies(latten LattenIncGen latten_runtime)
if(TARGET latten_mpi)
  add_dependencies(latten latten_mpi)
endif()

# The public headers reach into the layers that need no MLIR, whether or not the
# library does. Nothing of the other layers is exported.
set(objects Support Ops Runtime Formats Trace)
list(TRANSFORM objects REPLACE ".+" "$<TARGET_OBJECTS:Latten\\0>")
target_sources(latten PRIVATE ${objects})
target_link_libraries(latten PRIVATE LattenFormats LattenJIT)
if(LATTEN_STATIC_LLVM)
  latten_link_llvm_statically(latten)
endif()

set(exports ${CMAKE_CURRENT_BINARY_DIR}/Exports.map)
set(lister ${PROJECT_SOURCE_DIR}/cmake/ListExports.cmake)
add_custom_command(TARGET latten PRE_LINK
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DOUTPUT=${exports}
          "-DOBJECTS=$<TARGET_OBJECTS:latten>;${objects}" -P ${lister}
  VERBATIM)
set_property(TARGET latten APPEND PROPERTY LINK_DEPENDS ${lister})
target_link_options(latten PRIVATE LINKER:--version-script=${exports}
  LINKER:-Bsymbolic-functions LINKER:--no-undefined
  LINKER:--wrap=__cxa_atexit LINKER:-z,nodelete)

target_compile_features(latten PUBLIC cxx_std_23)
target_include_directories(latten PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
