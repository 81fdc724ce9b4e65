add_latten_library(LattenConversion
  Casts.cpp
  ConvertToLLVM.cpp
  Elements.cpp
  ExpandMathPass.cpp
  LoopGraph.cpp
  LowerKernel.cpp
  Math/AngleReduction.cpp
  Math/ExpandMath.cpp
  Math/Exponential.cpp
  Math/Formula.cpp
  Math/Logarithm.cpp
  Math/Power.cpp
  Math/Trigonometric.cpp
  ToPlan.cpp
  LINK_LIBS LattenTransforms MLIRArithToLLVM MLIRControlFlowToLLVM
            MLIRFuncToLLVM MLIRMathToLLVM MLIRSCFToControlFlow MLIRVectorToLLVM)

add_subdirectory(Linalg)
