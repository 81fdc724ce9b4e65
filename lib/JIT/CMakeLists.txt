add_latten_library(LattenJIT
  Backend.cpp
  BuildId.cpp
  CacheEntry.cpp
  CompileLog.cpp
  Compiler.cpp
  CSource.cpp
  DiskCache.cpp
  Dumper.cpp
  Engine.cpp
  Export.cpp
  HoistAddresses.cpp
  Import.cpp
  KernelCompiler.cpp
  KeyFamily.cpp
  KeyShapes.cpp
  LargeStack.cpp
  Linker.cpp
  Loader.cpp
  LowerMasks.cpp
  OffsetHistory.cpp
  Outline.cpp
  PerfMap.cpp
  PlanCache.cpp
  ReadPlan.cpp
  Reproducer.cpp
  Session.cpp
  SharedLibrary.cpp
  SizeHistory.cpp
  WeighLoops.cpp
  LINK_LIBS LattenFormats LattenPipelines LattenTrace
            MLIRBuiltinToLLVMIRTranslation MLIRLLVMToLLVMIRTranslation
            MLIRGPUToLLVMIRTranslation MLIRNVVMToLLVMIRTranslation)
set_property(SOURCE SharedLibrary.cpp PROPERTY COMPILE_DEFINITIONS
  LATTEN_LIBRARIES_FROM_TOOLS="${LATTEN_LIBRARIES_FROM_TOOLS}")
