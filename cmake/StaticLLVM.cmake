# Lets each program or shared library choose how it links LLVM. No compiler flag
# depends on the choice, so changing it only relinks.

llvm_map_components_to_libnames(archives
  AArch64CodeGen AsmParser NVPTXCodeGen OrcJIT Passes X86CodeGen)
list(TRANSFORM archives REPLACE ".+" "$<LINK_ONLY:\\0>")
add_library(LattenStaticLLVM INTERFACE)
target_link_libraries(LattenStaticLLVM INTERFACE ${archives})

# Makes a program or shared library hold the LLVM that it uses.
function(latten_link_llvm_statically target)
  set_property(TARGET ${target} PROPERTY LATTEN_HOLDS_LLVM ON)
  # The archives name libraries, such as Z3, that only unused code calls.
  target_link_options(${target} PRIVATE LINKER:--as-needed)
endfunction()

# Where these static libraries name the shared library `LLVM`, leaves the choice
# to whatever links them.
function(latten_defer_llvm_choice)
  set(built LattenStaticLLVM)
  set(installed LLVMSupport)
  if(LLVM_LINK_LLVM_DYLIB)
    set(built "$<IF:$<BOOL:$<TARGET_PROPERTY:LATTEN_HOLDS_LLVM>>,${built},LLVM>")
    set(installed LLVM)
  endif()
  foreach(target IN LISTS ARGN)
    get_property(libraries TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES)
    list(TRANSFORM libraries REPLACE "^LLVM$"
      "$<BUILD_INTERFACE:${built}>$<INSTALL_INTERFACE:${installed}>")
    set_property(TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES ${libraries})
  endforeach()
endfunction()
