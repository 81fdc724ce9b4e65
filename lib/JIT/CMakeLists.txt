add_latten_library(LattenJIT
  Backend.cpp
  Compiler.cpp
  Engine.cpp
  Import.cpp
  Loader.cpp
  LINK_LIBS LattenPipelines LattenTrace
            MLIRBuiltinToLLVMIRTranslation MLIRLLVMToLLVMIRTranslation
            MLIRGPUToLLVMIRTranslation MLIRNVVMToLLVMIRTranslation)
