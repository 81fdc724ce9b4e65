add_latten_library(LattenPipelines
  Targets.cpp
  LINK_LIBS LattenCodegenCPU LattenCodegenGPU)

# What only the tools need. It is kept apart so that the JIT does not link linalg.
add_latten_library(LattenRegistration
  Registration.cpp
  ToLinalg.cpp
  LINK_LIBS LattenPipelines LattenConversionLinalg MLIRFuncDialect MLIRLLVMDialect
            MLIRTransforms MLIRVectorDialect)
