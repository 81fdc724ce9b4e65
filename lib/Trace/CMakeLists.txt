add_latten_library(LattenTrace
  Cuts.cpp
  History.cpp
  HistorySweep.cpp
  Node.cpp
  OwedCollectives.cpp
  Program.cpp
  ProgramKey.cpp
  TensorImpl.cpp
  LINK_LIBS LattenOps LattenRuntime)
