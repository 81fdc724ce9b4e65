add_latten_library(LattenCodegenGPU
  Attention.cpp
  Block.cpp
  CodegenGPU.cpp
  EmitLoops.cpp
  Products.cpp
  ScheduleLoops.cpp
  Tile.cpp
  LINK_LIBS LattenConversion MLIRGPUDialect MLIRNVVMDialect)
