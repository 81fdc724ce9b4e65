//===- Recorder.h - Writing down what a function does -----------*- C++ -*-===//
//
// The first call of a compiled function is an ordinary one. Meanwhile each of
// the routines in Recording.h, and the few others that change a tensor, tells
// the thread's recorder what it has done.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_LIB_API_RECORDER_H
#define LATTEN_LIB_API_RECORDER_H

#include "Script.h"

#include "latten/API/Autograd.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"

namespace latten {

/// The key of the random stream, and a place in it.
struct Draw {
  Number key, position;
};

class Recorder {
public:
  /// Records the calling thread for as long as it exists.
  Recorder();
  ~Recorder();
  Recorder(const Recorder &) = delete;
  Recorder &operator=(const Recorder &) = delete;

  /// That of the calling thread, if it is recording.
  static Recorder *get() {
    return numActive.load(std::memory_order_relaxed) ? getOwn() : nullptr;
  }
  /// Throws if the calling thread is recording.
  static void forbidRead();

  /// Keeps out of the script what a routine that is one step does inside.
  class Pause {
  public:
    Pause();
    ~Pause();
    Pause(const Pause &) = delete;
    /// Null if the thread was not recording.
    Recorder *const recorder;

  private:
    int numUncaught;
  };

  // What the function is given for its arguments. These come first.
  std::vector<Tensor> addArguments(std::span<const Tensor> arguments);
  std::vector<Number> addArguments(std::span<const Number> arguments);
  /// The script, unless a replay would not have all of the function's effects.
  /// The caller has dropped what `addArguments` gave. Throws if the function
  /// has caught the error of `forbidRead`.
  std::optional<Script> finish(const std::vector<Tensor> &results);
  /// Why `finish` gave no script.
  const char *getObstacle() const { return obstacle; }
  /// The current values of the tensors that existed before the call.
  std::vector<Ref<Node>> getOuterStorages() const;

  // Each of these follows the routine of the same meaning, once that has
  // succeeded, and gives its result a slot.
  void noteRead(const Tensor &tensor, Traced &value);
  void noteOp(OpKind kind, llvm::ArrayRef<Traced> operands,
              llvm::ArrayRef<int64_t> attributes, Traced &result);
  void noteSource(OpKind kind, llvm::ArrayRef<int64_t> attributes,
                  Traced &result);
  void noteFill(const Number &number, Traced &result);
  void noteStored(Traced &value);
  void noteCheckSite(const Traced &value, const CheckSite &site);
  void noteCustomGradient(llvm::ArrayRef<Traced> operands, const Traced &result,
                          const CustomGradient &gradient);
  void noteTensor(int valueSlot, const Tensor &tensor);
  void noteView(const Tensor &parent, OpKind kind,
                llvm::ArrayRef<int64_t> attributes, unsigned resultIndex,
                const Tensor &view);
  void noteWrite(const Tensor &target, const Tensor &value);
  void noteSmallWrite(const TensorDesc &storage, int64_t written);
  void noteRequireGrad(const Tensor &tensor, bool required);
  void noteGrad(const Tensor &output, const std::vector<Tensor> &inputs,
                GradOptions options, const std::vector<Tensor> &gradients);
  void noteBackward(const Tensor &output, GradOptions options);
  void noteResetGrad(const Tensor &tensor, bool toZeros);
  /// Returns what stands for `gradient` in the function.
  Tensor noteGradientOf(const Tensor &tensor, const Tensor &gradient);
  void noteSeed(const Number &seed);
  void noteDraw(int64_t count, Draw &draw);
  Number noteDerived(Number::Function function, const Number &lhs,
                     const Number &rhs, Scalar result);

  /// Notes the state of `tensor`, which is about to be changed or looked at.
  void touch(const Tensor &tensor) { findSlot(tensor); }
  void noteGradientChange(TensorImpl &leaf) { knownGradients.insert(&leaf); }
  /// The function asks about the aliasing or the history of `tensor`.
  void noteQuery(const Tensor &tensor) {
    touch(tensor);
    hasQuery = true;
  }
  /// The function has given a gradient function of its own.
  void noteUserGradient() { hasUserGradient = true; }
  /// The function has done what a replay could not, which `reason` says.
  void giveUp(const char *reason) { obstacle = obstacle ? obstacle : reason; }
  /// Makes the script hold only while `number` has its present value.
  void pin(const Number &number);

private:
  static Recorder *getOwn();
  static inline constinit std::atomic<int> numActive = 0;

  struct Known {
    Tensor tensor;
    /// Its place in `script.outers`, or -1 if the function has made it.
    int outer = -1;
    bool isCaptured = false;
    /// One more than the last step that uses it.
    size_t endOfUse = 0;
  };
  int add(const Tensor &tensor);
  void addOuter(int slot, bool isCaptured);
  int findSlot(const Tensor &tensor);
  /// The slot of a tensor that the next step uses.
  int use(const Tensor &tensor);
  int define(const Tensor &tensor);
  int define(Traced &value) { return value.slot = script.numValues++; }
  int define(Number &number);
  bool owns(const Number &number) const;
  int use(const Number &number);
  void addStep(std::function<void(Frame &)> run);
  bool hasLeaks(const std::vector<Tensor> &results) const;

  Script script;
  /// By slot. Holding them keeps their addresses from being reused.
  std::vector<Known> known;
  llvm::DenseMap<TensorImpl *, int> slots;
  /// Of the outer tensors, as each was first seen.
  Relations relations;
  std::vector<std::weak_ptr<const Number::Origin>> origins;
  /// The tensors whose gradient no longer depends on how the call began.
  llvm::DenseSet<TensorImpl *> knownGradients;
  /// From `takeSequenceNumber`. Later tensors are the function's own.
  uint64_t start;
  /// Tells this recorder's numbers from those of any other.
  uint64_t id;
  bool hasQuery = false, hasUserGradient = false, hasSweep = false;
  bool hasOuterHistory = false, hasTriedToRead = false;
  /// A backward pass may have left gradients that no check could predict.
  bool hasOpenBackward = false;
  const char *obstacle = nullptr;
};

// What steps call, beside the routines of Recording.h.
Draw takeDraw(int64_t count);
void attachCustomGradient(llvm::ArrayRef<Traced> operands, Traced &result,
                          const CustomGradient &gradient);

} // namespace latten

#endif // LATTEN_LIB_API_RECORDER_H
