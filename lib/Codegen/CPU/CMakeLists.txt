add_latten_library(LattenCodegenCPU
  AttentionSchedule.cpp
  CodegenCPU.cpp
  EmitAttention.cpp
  EmitLoops.cpp
  EmitTiles.cpp
  RegisterTile.cpp
  ScheduleLoops.cpp
  Target.cpp
  TileSchedule.cpp
  LINK_LIBS LattenConversion LattenRuntime)
