//===- DirectCall.h - A compiled call that records nothing ------*- C++ -*-===//
//
// If no history enters or leaves a function, all that a call does is to run one
// program and put its results in place. A rehearsal of the script on stand-ins
// finds that program, and where its inputs and results go.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_LIB_API_DIRECTCALL_H
#define LATTEN_LIB_API_DIRECTCALL_H

#include "Script.h"

#include "latten/Trace/Program.h"

namespace latten {

/// The tensors that a call starts with: the script's outers, and then the
/// gradients that they have, if it uses any.
struct Surroundings {
  /// None if stand-ins could not take their place.
  static std::optional<Surroundings> find(const Script &script,
                                          llvm::ArrayRef<TensorImpl *> outers);

  PooledVector<TensorImpl *> tensors;
  PooledVector<Ref<TensorImpl>> gradients;
  /// The outer that has each of the gradients.
  PooledVector<uint32_t> gradientOwners;
};

class DirectCall {
public:
  /// `frame` is prepared. The rehearsal has no effect on any real tensor.
  DirectCall(const Script &script, const Surroundings &surroundings,
             Frame frame);

  bool suits(const Surroundings &surroundings) const {
    return surroundings.gradientOwners == gradientOwners;
  }
  /// The results, or none if only a replay can make this call. It has then had
  /// no effect but to compute pending inputs.
  std::optional<std::vector<Tensor>> run(const Script &script,
                                         const Surroundings &surroundings,
                                         Frame &frame) const;

private:
  class Rehearsal;
  bool areWritesSeparate(llvm::ArrayRef<TensorImpl *> tensors) const;
  bool gatherInputs(llvm::ArrayRef<TensorImpl *> tensors,
                    PooledVector<Memory> &memories) const;
  std::vector<Tensor> placeResults(const Surroundings &surroundings,
                                   PooledVector<Ref<Node>> nodes) const;

  struct Input {
    /// Among the surroundings, or -1.
    int tensor = -1;
    /// The slot of the number that fills it, or -1.
    int number = -1;
    /// For any other input, the node and its memory.
    Ref<Node> constant;
    Memory memory;
    DType dtype;
    /// The program may overwrite it.
    bool isDonated = false;
  };
  /// Tensors are numbered through the surroundings, and then these.
  struct NewTensor {
    /// The program's result that a base holds, or the parent of a view.
    int source;
    std::optional<TensorImpl::ViewStep> view;
  };
  struct Assignment {
    int target, source;
  };

  PooledVector<uint32_t> gradientOwners;
  bool isPossible = false;
  Device device;
  ProgramKey key;
  std::vector<CheckSite> sites;
  std::vector<Input> inputs;
  std::vector<TensorDesc> resultDescs;
  std::vector<NewTensor> newTensors;
  /// From the program's results, to the storages of the surroundings.
  std::vector<Assignment> writes;
  /// From tensors, or -1 for none, to the gradients of the outers.
  std::vector<Assignment> gradientChanges;
  /// Tensors, or -1 for an undefined one.
  std::vector<int> results;
};

} // namespace latten

#endif // LATTEN_LIB_API_DIRECTCALL_H
