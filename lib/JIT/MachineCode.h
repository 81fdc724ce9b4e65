//===- MachineCode.h - LLVM's back end, and loaded functions ----*- C++ -*-===//

#ifndef LATTEN_LIB_JIT_MACHINECODE_H
#define LATTEN_LIB_JIT_MACHINECODE_H

#include "latten/Support/Device.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/CodeGen.h"
#include "llvm/Support/Error.h"

namespace llvm {
class LLVMContext;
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

/// One thread uses it at a time.
class Backend {
public:
  static llvm::Expected<std::unique_ptr<Backend>> create(const Machine &target);
  ~Backend();

  /// The context of the modules that it takes.
  llvm::LLVMContext &getContext() { return *context; }
  /// Gives `module` this target, and the little optimization that it needs.
  void prepare(llvm::Module &module);
  /// The object file or assembly of a prepared module. After an error that
  /// LLVM calls fatal, there is a new context.
  llvm::Expected<std::string> generate(std::unique_ptr<llvm::Module> module,
                                       llvm::CodeGenFileType type);

private:
  class Pipeline;
  Backend();
  void startContext();

  std::unique_ptr<llvm::LLVMContext> context;
  std::unique_ptr<llvm::TargetMachine> machine;
  /// Kept, since building it takes as long as compiling a small kernel.
  std::unique_ptr<Pipeline> toObject;
};

/// For a GPU, one PTX module. For a CPU, the object files of the routines that
/// a kernel calls, and then its own.
using KernelCode = llvm::SmallVector<std::string, 1>;

/// A function in executable memory, which stays there while `owner` is held.
struct LoadedFunction {
  void *function = nullptr;
  std::shared_ptr<const void> owner;
};

/// The function that was loaded under `key`, if anything still holds it.
LoadedFunction findFunction(llvm::StringRef key);

struct KernelNames {
  /// What its code, `findFunction` and a profile call it.
  llvm::StringRef symbol, key, label;
};

/// Loads a kernel on `device`, and keeps it findable while its owner is held.
/// Throws if a GPU's driver fails.
llvm::Expected<LoadedFunction> loadKernel(Device device, const KernelCode &code,
                                          const KernelNames &names);

} // namespace latten

#endif // LATTEN_LIB_JIT_MACHINECODE_H
