find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
find_program(LATTEN_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR}
  REQUIRED)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

add_test(NAME lit COMMAND ${LATTEN_LIT} -sv ${CMAKE_CURRENT_BINARY_DIR})
