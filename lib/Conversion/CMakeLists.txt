add_latten_library(LattenConversion
  Casts.cpp
  Elements.cpp
  LINK_LIBS LattenDialect MLIRArithDialect MLIRMathDialect MLIRPass)

add_subdirectory(Linalg)
