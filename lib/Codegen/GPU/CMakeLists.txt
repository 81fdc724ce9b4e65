add_latten_library(LattenCodegenGPU
  Block.cpp
  CodegenGPU.cpp
  EmitLoops.cpp
  EmitProducts.cpp
  ScheduleLoops.cpp
  ScheduleProducts.cpp
  LINK_LIBS LattenConversion MLIRGPUDialect MLIRNVVMDialect)
