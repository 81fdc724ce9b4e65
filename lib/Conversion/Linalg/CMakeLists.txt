# A library of its own, so that the JIT does not link linalg.
add_latten_library(LattenConversionLinalg
  ConvertToLinalg.cpp
  Primitives.cpp
  TensorBuilder.cpp
  LINK_LIBS LattenConversion MLIRControlFlowDialect MLIRLinalgDialect
            MLIRSCFDialect MLIRTensorDialect MLIRTransformUtils)
