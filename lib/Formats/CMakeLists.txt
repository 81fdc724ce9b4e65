add_latten_library(LattenFormats
  Checkpoint.cpp
  File.cpp
  JSON.cpp
  Npy.cpp
  Safetensors.cpp
  LINK_LIBS LattenRuntime)
