add_latten_library(LattenTransforms
  Arena.cpp
  Autodiff.cpp
  Decompose.cpp
  FoldDetach.cpp
  FormAttention.cpp
  Fuse.cpp
  IndexExpr.cpp
  KernelAccesses.cpp
  KernelOrder.cpp
  LoopNest.cpp
  PlanMemory.cpp
  ResolveLiveness.cpp
  Simplify.cpp
  SinkPermutes.cpp
  SplitToViews.cpp
  Utils.cpp
  LINK_LIBS LattenDialect MLIRFuncDialect MLIRPass)
