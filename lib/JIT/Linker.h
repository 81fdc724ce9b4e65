//===- Linker.h - Object files in executable memory -------------*- C++ -*-===//

#ifndef LATTEN_LIB_JIT_LINKER_H
#define LATTEN_LIB_JIT_LINKER_H

#include "llvm/ADT/StringMap.h"
#include "llvm/ExecutionEngine/JITLink/JITLinkMemoryManager.h"

namespace latten {

/// Object files that are linked into this process, until it is destroyed.
class LinkedObjects {
public:
  LinkedObjects() = default;
  LinkedObjects(const LinkedObjects &) = delete;
  LinkedObjects &operator=(const LinkedObjects &) = delete;
  ~LinkedObjects();

  /// `object` may call the functions of earlier ones, and of the process.
  llvm::Error add(llvm::StringRef object);

  const llvm::StringMap<llvm::orc::ExecutorAddrRange> &getFunctions() const {
    return functions;
  }

private:
  class Job;

  std::vector<llvm::jitlink::JITLinkMemoryManager::FinalizedAlloc> memory;
  llvm::StringMap<llvm::orc::ExecutorAddrRange> functions;
};

} // namespace latten

#endif // LATTEN_LIB_JIT_LINKER_H
