# Writes the linker script OUTPUT, which exports what OBJECTS define in namespace
# latten, except names that mention a type of LLVM or MLIR. Wildcards in a linker
# script cannot say that.
execute_process(COMMAND ${NM} --defined-only --extern-only ${OBJECTS}
  OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " _Z(T.)?N[KRO]?6latten[^\n]*" names "${listing}")
list(FILTER names EXCLUDE REGEX "4llvm|4mlir")
list(REMOVE_DUPLICATES names)
list(JOIN names ";\n" names)
file(WRITE ${OUTPUT} "{\nglobal:\n${names};\nlocal: *;\n};\n")
