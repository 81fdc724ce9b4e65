add_latten_library(LattenCodegenCPU
  CodeBuilder.cpp
  CodegenCPU.cpp
  EmitLoops.cpp
  EmitTiles.cpp
  LoopSchedule.cpp
  NodeEmitter.cpp
  PlanPasses.cpp
  Target.cpp
  TileSchedule.cpp
  LINK_LIBS LattenConversion LattenRuntime)
