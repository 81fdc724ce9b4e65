# What every target that sees Latten's internals is built with.
add_library(LattenBuildOptions INTERFACE)
target_include_directories(LattenBuildOptions INTERFACE
  ${PROJECT_SOURCE_DIR}/include)
target_include_directories(LattenBuildOptions SYSTEM INTERFACE
  ${PROJECT_BINARY_DIR}/include ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
target_compile_options(LattenBuildOptions INTERFACE
  -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers
  -fno-semantic-interposition -fvisibility-inlines-hidden
  -ffunction-sections -fdata-sections
  $<$<BOOL:${LATTEN_ENABLE_ASSERTIONS}>:-UNDEBUG>)
# The disk cache tells builds apart by their ID.
target_link_options(LattenBuildOptions INTERFACE
  LINKER:--gc-sections LINKER:--build-id=sha1)

# add_latten_library(NAME [OBJECT] SOURCE... [LINK_LIBS LIBRARY...])
function(add_latten_library name)
  cmake_parse_arguments(ARG "OBJECT" "" "LINK_LIBS" ${ARGN})
  if(ARG_OBJECT)
    add_library(${name} OBJECT ${ARG_UNPARSED_ARGUMENTS})
  else()
    add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  endif()
  target_link_libraries(${name} PUBLIC
    $<BUILD_INTERFACE:LattenBuildOptions> ${ARG_LINK_LIBS})
  add_dependencies(${name} LattenIncGen)
endfunction()

# add_latten_tool(NAME SOURCE... [LINK_LIBS LIBRARY...])
function(add_latten_tool name)
  cmake_parse_arguments(ARG "" "" "LINK_LIBS" ${ARGN})
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE LattenBuildOptions ${ARG_LINK_LIBS})
endfunction()

# latten_tablegen(TOOL INPUT OUTPUT FLAG...) runs a TableGen back end and adds
# its output to the caller's LATTEN_GENERATED list.
function(latten_tablegen tool input output)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${output})
  cmake_path(GET output PARENT_PATH directory)
  file(MAKE_DIRECTORY ${directory})
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(OUTPUT ${output}
    COMMAND ${tool} ${ARGN} ${includes} -I${PROJECT_SOURCE_DIR}/include
            ${CMAKE_CURRENT_SOURCE_DIR}/${input}
            --write-if-changed -o ${output} -d ${output}.d
    DEPENDS ${tool} ${input}
    DEPFILE ${output}.d
    VERBATIM)
  set(LATTEN_GENERATED ${LATTEN_GENERATED} ${output} PARENT_SCOPE)
endfunction()
