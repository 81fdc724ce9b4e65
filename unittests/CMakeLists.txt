find_package(GTest REQUIRED)

# Tests spend their time in Latten, so they are built for a short compilation.
add_compile_options(-O0 -Wall -Wextra -Wno-missing-field-initializers)

# add_latten_unittest(NAME SOURCE... [LINK_LIBS LIBRARY...])
function(add_latten_unittest name)
  cmake_parse_arguments(ARG "" "" "LINK_LIBS" ${ARGN})
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${ARG_LINK_LIBS} GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT LATTEN_VERIFY=1)
endfunction()

add_latten_unittest(LattenOpsTests
  Ops/InferContextTest.cpp
  Ops/LayoutTest.cpp
  Support/DTypeTest.cpp
  Support/ScalarTest.cpp
  Support/ShapeTest.cpp
  LINK_LIBS LattenOps)
