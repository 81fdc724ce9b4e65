//===- Execution.h - Running recorded work, and watching it -----*- C++ -*-===//

#ifndef LATTEN_API_EXECUTION_H
#define LATTEN_API_EXECUTION_H

#include "latten/API/Tensor.h"
#include "latten/Support/Stats.h"

#include <functional>

namespace latten {

/// Computes `tensors` as one program, and returns when they are ready, or on a
/// GPU when they are queued.
void materialize(std::span<const Tensor> tensors);
inline void materialize(std::initializer_list<Tensor> tensors) {
  materialize(std::span(tensors));
}
inline void materialize(const Tensor &tensor) {
  materialize(std::span(&tensor, 1));
}

/// Computes every tensor that a handle holds, as one program. If some have
/// faults that no one has reported, it throws after finishing the rest.
void barrier();

/// The tensors that a handle holds and that are not yet computed, in creation
/// order. Views are represented by their base.
std::vector<Tensor> liveTensors();

/// The program that would compute `tensors`, as text that the tools accept.
std::string toMLIR(const std::vector<Tensor> &tensors);

/// Waits for the work that is queued on GPUs. Reads do so by themselves.
void synchronize();

Stats stats();
void resetPeakBytes();

/// Settings of the whole process. The environment gives their first values.
struct Options {
  /// `LATTEN_NUM_THREADS`. 0 takes what the affinity mask and cgroup allow.
  int numThreads = 0;
  /// `LATTEN_EAGER=1`. Materializes the result of every op.
  bool eager = false;
  /// `LATTEN_CPU`: "native", "avx512", "avx2", "sse4.2" or "neon".
  std::string cpu = "native";
  /// `LATTEN_DUMP`. A folder for the IR of each stage of each compilation.
  std::string dumpDirectory;
  /// `LATTEN_CACHE_DIR`. Where machine code is kept between processes. Empty
  /// stands for the user's cache directory, and "off" for nowhere.
  std::string cacheDirectory;
  /// `LATTEN_LOG_COMPILES=1`. Says on standard error why each compile happens.
  bool logCompiles = false;
  /// `LATTEN_SKIP_PASSES`. Optional passes to leave out, separated by commas.
  std::string skippedPasses;
  /// `LATTEN_VERIFY=1`. Runs MLIR's verifier after every pass.
  bool verify = false;
  /// `LATTEN_DEVICE`: "cpu" or "cuda:0". Where tensors are made by default.
  Device device;
  /// `LATTEN_TF32=1`. Lets large float32 products on a GPU round their
  /// operands.
  bool allowTF32 = false;
};

Options getOptions();
/// Throws, and changes nothing, if a setting is invalid or the host cannot run
/// code for `options.cpu`.
void setOptions(const Options &options);

/// How many threads run a large kernel.
int numThreads();

/// Every later compilation, run or wait for one happens in `run`, which `hook`
/// must call once. A language binding lets go of its interpreter's lock there.
using RunHook = void (*)(const std::function<void()> &run);
void setRunHook(RunHook hook);

} // namespace latten

#endif // LATTEN_API_EXECUTION_H
