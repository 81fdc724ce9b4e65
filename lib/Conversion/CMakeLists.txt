add_latten_library(LattenConversion
  Casts.cpp
  Chains.cpp
  ConvertToLLVM.cpp
  Elements.cpp
  ExpandMathPass.cpp
  KernelName.cpp
  LoopGraph.cpp
  LoopParameters.cpp
  Loops/Attention.cpp
  Loops/CodeBuilder.cpp
  Loops/LoopEmitter.cpp
  Loops/LoopSchedule.cpp
  Loops/NodeEmitter.cpp
  Loops/PlanPasses.cpp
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
            MLIRFuncToLLVM MLIRGPUToNVVMTransforms MLIRMathToLLVM
            MLIRSCFToControlFlow MLIRVectorToLLVM)

add_subdirectory(Linalg)
