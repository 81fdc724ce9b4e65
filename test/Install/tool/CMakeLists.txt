cmake_minimum_required(VERSION 4.4)
project(Tool LANGUAGES C CXX)

find_package(Latten REQUIRED COMPONENTS Dialect)

add_executable(tool main.cpp)
target_link_libraries(tool PRIVATE Latten::Transforms MLIRParser Latten::latten)

# The installed records are enough for TableGen.
list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
add_custom_target(records ALL
  COMMAND mlir-tblgen -gen-op-decls -I${LATTEN_INCLUDE_DIR} ${includes}
          ${LATTEN_INCLUDE_DIR}/latten/Dialect/LazyOps.td -o LazyOps.h.inc)
