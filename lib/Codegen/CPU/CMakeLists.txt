add_latten_library(LattenCodegenCPU
  AttentionSchedule.cpp
  CodegenCPU.cpp
  EmitAttention.cpp
  EmitLoops.cpp
  EmitSort.cpp
  EmitTiles.cpp
  EmitWinograd.cpp
  RegisterTile.cpp
  ScheduleLoops.cpp
  Target.cpp
  TileSchedule.cpp
  WinogradSchedule.cpp
  LINK_LIBS LattenConversion LattenRuntime)
