//===- NoExitDestructors.cpp - Keeps the library whole during exit --------===//
//
// A program may read a tensor in the destructor of a global, or on a thread
// that is still running at exit. Static objects of Latten, MLIR and LLVM that
// were first used after that global would be gone by then. So the linker sends
// their destructors here, and the library is never unloaded.
//
//===----------------------------------------------------------------------===//

extern "C" [[gnu::visibility("hidden")]] int
ignoreDestructor(void (*)(void *), void *, void *) asm("__wrap___cxa_atexit");

int ignoreDestructor(void (*)(void *), void *, void *) { return 0; }
