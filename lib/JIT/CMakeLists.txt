add_latten_library(LattenJIT
  Backend.cpp
  CompileLog.cpp
  Compiler.cpp
  CSource.cpp
  Engine.cpp
  Export.cpp
  Import.cpp
  Loader.cpp
  OffsetHistory.cpp
  Outline.cpp
  PerfMap.cpp
  ReadPlan.cpp
  Session.cpp
  SharedLibrary.cpp
  SizeHistory.cpp
  LINK_LIBS LattenFormats LattenPipelines LattenTrace
            MLIRBuiltinToLLVMIRTranslation MLIRLLVMToLLVMIRTranslation
            MLIRGPUToLLVMIRTranslation MLIRNVVMToLLVMIRTranslation)
set_property(SOURCE SharedLibrary.cpp PROPERTY COMPILE_DEFINITIONS
  LATTEN_LIBRARIES_FROM_TOOLS="${LATTEN_LIBRARIES_FROM_TOOLS}")
