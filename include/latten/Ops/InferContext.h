//===- InferContext.h - What a shape rule sees ------------------*- C++ -*-===//
//
// The tracer and the dialect both get result types by running an op's one shape
// rule on an InferContext. Nothing here throws, since MLIR calls it.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_OPS_INFERCONTEXT_H
#define LATTEN_OPS_INFERCONTEXT_H

#include "latten/Ops/Attributes.h"
#include "latten/Support/Format.h"

namespace latten {

class InferContext {
public:
  InferContext(const OpInfo &info, llvm::ArrayRef<const TensorDesc *> inputs,
               llvm::ArrayRef<int64_t> attributes)
      : info(info), inputs(inputs), attributes(info, attributes) {}

  /// Checks the operands against the op's record, runs its shape rule, and
  /// checks that the rule set every output to a valid shape.
  [[nodiscard]] bool run();

  /// How many operands `name` stands for: 0 for an absent optional one.
  size_t inputSize(std::string_view name) const;
  bool hasInput(std::string_view name) const { return inputSize(name) > 0; }
  const TensorDesc &inputTensorDesc(std::string_view name,
                                    size_t index = 0) const;
  /// All operands, by position.
  llvm::ArrayRef<const TensorDesc *> inputTensorDescs() const { return inputs; }

  const Attributes &attrs() const { return attributes; }

  /// The only way to write a result. A variadic result has as many tensors as
  /// the highest index asks for. The reference lasts until the next call.
  TensorDesc &outputTensorDesc(std::string_view name, size_t index = 0);

  /// Records why the operands are wrong, and returns false.
  template <Error::Kind Kind = Error::Kind::Value, typename... Parts>
  [[gnu::cold, gnu::noinline]] bool reject(const Parts &...parts) {
    errorKind = Kind;
    reason = toText(parts...);
    return false;
  }

  /// After `run` succeeded.
  size_t numResults() const { return outputs.size(); }
  const TensorDesc &result(size_t index = 0) const { return *outputs[index]; }

  /// After `run` failed.
  const std::string &getReason() const { return reason; }
  /// The reason, after the op's name and its operands' types.
  Error getError() const;

private:
  const OpInfo &info;
  llvm::ArrayRef<const TensorDesc *> inputs;
  Attributes attributes;
  llvm::SmallVector<std::optional<TensorDesc>, 1> outputs;
  Error::Kind errorKind = Error::Kind::Value;
  std::string reason;
};

/// "add(float32[2], float32[3])": how error messages name a call.
std::string describeCall(std::string_view name,
                         llvm::ArrayRef<const TensorDesc *> inputs);

} // namespace latten

#endif // LATTEN_OPS_INFERCONTEXT_H
