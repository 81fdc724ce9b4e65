add_latten_library(LattenDialect
  Folds.cpp
  LazyDialect.cpp
  Primitives.cpp
  Verifiers.cpp
  LINK_LIBS LattenOps MLIRIR MLIRControlFlowInterfaces MLIRInferTypeOpInterface
            MLIRSideEffectInterfaces)
