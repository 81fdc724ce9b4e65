# Only a library that holds its own LLVM can be packed.
if(LATTEN_STATIC_LLVM)
  set(programs ${LATTEN_GPU_TESTS} latten-bench)
  list(TRANSFORM programs REPLACE ".+" "$<TARGET_FILE:\\0>")
  add_custom_target(latten-gpu-check
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/pack.sh
            ${PROJECT_BINARY_DIR}/latten-gpu-check.tar.xz ${programs}
    USES_TERMINAL VERBATIM)
endif()
