//===- MachineCode.h - LLVM's back end, and loaded functions ----*- C++ -*-===//

#ifndef LATTEN_LIB_JIT_MACHINECODE_H
#define LATTEN_LIB_JIT_MACHINECODE_H

#include "latten/Runtime/Plan.h"

#include "llvm/Support/CodeGen.h"
#include "llvm/Support/Error.h"

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace latten {

/// A target, by LLVM's names.
struct Machine {
  /// `name` is a CPU that `CPUTarget` knows, or a GPU such as "sm_90".
  static llvm::Expected<Machine> lookup(llvm::StringRef name);

  std::string triple, cpu, features;
  bool isGPU, runsOnHost;
};

class Backend {
public:
  static llvm::Expected<std::unique_ptr<Backend>> create(const Machine &target);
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
  void *function = nullptr;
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

/// The same for PTX, on the GPU `device`. Throws if the driver fails.
std::shared_ptr<const void> loadPTX(Device device, const std::string &ptx,
                                    llvm::ArrayRef<ExportedFunction> functions);

} // namespace latten

#endif // LATTEN_LIB_JIT_MACHINECODE_H
