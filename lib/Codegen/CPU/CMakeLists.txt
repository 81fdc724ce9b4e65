add_latten_library(LattenCodegenCPU
  CodegenCPU.cpp
  EmitLoops.cpp
  EmitTiles.cpp
  ScheduleLoops.cpp
  Target.cpp
  TileSchedule.cpp
  LINK_LIBS LattenConversion LattenRuntime)
