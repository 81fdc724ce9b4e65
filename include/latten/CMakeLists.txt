set(ops Dialect/LazyOps.td)
latten_tablegen(latten-tblgen ${ops} Ops/Ops.inc)
latten_tablegen(mlir-tblgen ${ops} Dialect/LazyDialect.h.inc -gen-dialect-decls)
latten_tablegen(mlir-tblgen ${ops} Dialect/LazyDialect.cpp.inc -gen-dialect-defs)
latten_tablegen(mlir-tblgen ${ops} Dialect/LazyTypes.h.inc
  -gen-typedef-decls -typedefs-dialect=lazy)
latten_tablegen(mlir-tblgen ${ops} Dialect/LazyTypes.cpp.inc
  -gen-typedef-defs -typedefs-dialect=lazy)
latten_tablegen(mlir-tblgen ${ops} Dialect/LazyOps.h.inc -gen-op-decls)
latten_tablegen(mlir-tblgen ${ops} Dialect/LazyOps.cpp.inc -gen-op-defs)
latten_tablegen(mlir-tblgen Dialect/LazyBase.td Dialect/LazyInterfaces.h.inc
  -gen-op-interface-decls)
latten_tablegen(mlir-tblgen Dialect/LazyBase.td Dialect/LazyInterfaces.cpp.inc
  -gen-op-interface-defs)

foreach(layer Transforms Conversion Conversion/Linalg Codegen/CPU Codegen/GPU)
  string(REPLACE "/" "" group ${layer})
  latten_tablegen(mlir-tblgen ${layer}/Passes.td ${layer}/Passes.h.inc
    -gen-pass-decls -name ${group})
endforeach()

add_custom_target(LattenIncGen DEPENDS ${LATTEN_GENERATED})
