find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
find_program(LATTEN_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR}
  REQUIRED)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

add_test(NAME lit COMMAND ${LATTEN_LIT} -sv ${CMAKE_CURRENT_BINARY_DIR})

set(reference_docs ${PROJECT_SOURCE_DIR}/cmake/reference_docs.py
  $<TARGET_FILE:mlir-tblgen> ${MLIR_INCLUDE_DIRS})
add_custom_target(latten-update-docs
  COMMAND Python3::Interpreter ${reference_docs} VERBATIM)
add_test(NAME reference-docs
  COMMAND Python3::Interpreter ${reference_docs} --check)

if(LATTEN_INSTALL AND LATTEN_STATIC_LLVM)
  foreach(route archive dialect)
    add_test(NAME install-${route} COMMAND
      ${CMAKE_CURRENT_SOURCE_DIR}/Install/check.sh ${route} ${PROJECT_BINARY_DIR})
  endforeach()
  # Both write the build folder's list of installed files.
  set_tests_properties(install-archive install-dialect PROPERTIES
    RESOURCE_LOCK install ENVIRONMENT
    "CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER};LDFLAGS=${CMAKE_EXE_LINKER_FLAGS}")
endif()
