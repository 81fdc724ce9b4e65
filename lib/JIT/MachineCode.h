//===- MachineCode.h - LLVM's back end, and loaded functions ----*- C++ -*-===//

#ifndef LATTEN_LIB_JIT_MACHINECODE_H
#define LATTEN_LIB_JIT_MACHINECODE_H

#include "latten/Codegen/CPU/Target.h"
#include "latten/Runtime/Plan.h"

#include "llvm/Support/CodeGen.h"

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace latten {

class Backend {
public:
  static llvm::Expected<std::unique_ptr<Backend>>
  create(const CPUTarget &target);
  ~Backend();

  /// Gives `module` this target, and the little optimization that it needs.
  void prepare(llvm::Module &module);
  /// The object file or assembly of a prepared module.
  llvm::Expected<std::string> generate(llvm::Module &module,
                                       llvm::CodeGenFileType type);

private:
  Backend() = default;
  std::unique_ptr<llvm::TargetMachine> machine;
};

/// A function in executable memory, which stays there while `owner` is held.
struct LoadedFunction {
  Plan::Function function = nullptr;
  std::shared_ptr<const void> owner;
};

/// The function that was loaded under `key`, if anything still holds it.
LoadedFunction findFunction(llvm::StringRef key);

struct ExportedFunction {
  std::string name, key;
};

/// Links `object`, and keeps `functions` findable while the result is held.
llvm::Expected<std::shared_ptr<const void>>
loadObject(llvm::StringRef object, llvm::ArrayRef<ExportedFunction> functions);

} // namespace latten

#endif // LATTEN_LIB_JIT_MACHINECODE_H
