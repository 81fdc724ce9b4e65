//===- Recording.h - What the public functions are written with -*- C++ -*-===//

#ifndef LATTEN_LIB_API_RECORDING_H
#define LATTEN_LIB_API_RECORDING_H

#include "Recorder.h"

#include "latten/Latten.h"
#include "latten/Support/Format.h"
#include "latten/Trace/Program.h"
#include "latten/Trace/TensorImpl.h"

namespace latten {

/// `Tensor::getImpl`, without a call.
inline TensorImpl &implOf(const Tensor &x) {
  return x.defined() ? x.getHandle()->resolve() : x.getImpl();
}

// Values and tensors come only from the routines below, which tell the recorder
// of a compiled function. Each value is used once.

inline Traced readValue(const Tensor &x) {
  Traced value = implOf(x).read();
  if (Recorder *recorder = Recorder::get()) [[unlikely]]
    recorder->noteRead(x, value);
  return value;
}

/// `number`, which fits the type, as an argument of the compiled code.
Traced fillWith(const Number &number, const TensorDesc &desc, Device device);

/// Records a primitive, whose operands must already suit it.
inline Traced applyOp(OpKind kind, llvm::MutableArrayRef<Traced> operands,
                      llvm::ArrayRef<int64_t> attributes = {}) {
  Traced result = recordOp(kind, operands, attributes);
  if (Recorder *recorder = Recorder::get()) [[unlikely]]
    recorder->noteOp(kind, operands, attributes, result);
  return result;
}
template <size_t Count>
Traced applyOp(OpKind kind, Traced (&&operands)[Count],
               llvm::ArrayRef<int64_t> attributes = {}) {
  return applyOp(kind, llvm::MutableArrayRef(operands), attributes);
}

/// A new tensor for `value`.
Tensor makeTensor(Traced &&value);
/// The same. It runs now in eager mode, or if a cut is due.
Tensor wrap(Traced value);
/// A new tensor that has its elements in `memory`.
Tensor wrapStored(const TensorDesc &desc, Memory memory);

/// `applyOp` on tensors.
Tensor record(OpKind kind, llvm::ArrayRef<Tensor> operands,
              llvm::ArrayRef<int64_t> attributes = {});

/// A view, of a kind that strides always describe.
Tensor viewOf(const Tensor &x, OpKind kind, llvm::ArrayRef<int64_t> attributes,
              unsigned resultIndex = 0);

/// Throws unless `x` takes writes.
void checkWritable(const Tensor &x);

/// `withGradient` for a `gradient` that captures only values and has no effect
/// on the host, so that a compiled function can keep it and call it again.
Tensor withPureGradient(
    const std::vector<Tensor> &inputs,
    const std::function<Tensor(const std::vector<Tensor> &)> &forward,
    GradientFunction gradient);

/// A constant that is part of the compiled code. A user's numbers are arguments
/// instead, so that changing them compiles nothing.
Tensor constant(const TensorDesc &desc, Scalar value, Device device);
inline Tensor constantLike(const Tensor &x, Scalar value) {
  return constant({x.dtype(), {}}, value, x.device());
}

// These give `x` itself if they would change nothing.
Tensor castTo(const Tensor &x, DType dtype);
Tensor expandTo(const Tensor &x, const Shape &shape);

/// 0, 1, ... `count` - 1, as int32 if that holds them and `count`.
Tensor positions(int64_t count, Device device);
/// The same as int64.
Tensor iota(int64_t count, Device device);

/// `x` with `slice` as the index of `axis`.
Tensor sliceAxis(const Tensor &x, int axis, const Slice &slice);

/// A gather whose int64 `places` are known to be in range, and have the
/// result's shape but for axes of size 1.
Tensor gatherKnown(const Tensor &x, int axis, const Tensor &places);

/// Whether `type` holds `number`. A compiled function records again if that
/// changes.
bool fitsType(const Number &number, DType type);

/// A call of a public function, for error messages.
class Call {
public:
  /// Throws if the operands are on different devices.
  Call(std::string_view name, std::initializer_list<Operand> operands)
      : name(name) {
    for (const Operand &operand : operands)
      this->operands.push_back(operand);
    findDevice();
  }
  Call(std::string_view name, const std::vector<Tensor> &operands)
      : name(name), operands(operands.begin(), operands.end()) {
    findDevice();
  }

  /// That of the operands, or the default if none is a tensor.
  Device getDevice() const { return device ? *device : getDefaultDevice(); }

  /// Throws "name(operand types): reason".
  template <Error::Kind Kind = Error::Kind::Value, typename... Parts>
  [[noreturn]] void reject(const Parts &...reason) const {
    fail<Kind>(describe(), ": ", reason...);
  }

  /// `axis` as a number in [0, rank).
  int axis(int64_t axis, int rank) const;
  /// Distinct axes in ascending order.
  Dims axes(const Axes &axes, int rank) const;
  void checkShape(const Shape &shape) const;

  /// The common type of the operands from `first` on, by the array API
  /// standard's rules. A number takes part only by its category.
  DType promote(size_t first = 0) const;
  /// The shape that the operands broadcast to.
  Shape broadcast() const;
  /// `operand` as a tensor of this type and shape, if it fits and broadcasts.
  Traced coerce(const Operand &operand, const TensorDesc &desc) const;

private:
  std::string describe() const;
  void findDevice();

  std::string_view name;
  llvm::SmallVector<Operand, 3> operands;
  std::optional<Device> device;
};

/// `value`, cast and broadcast to be written to a tensor of `desc`.
Tensor coerceForWrite(const Call &call, const Operand &value,
                      const TensorDesc &desc);

inline Tensor flatten(const Tensor &x) { return reshape(x, {x.numElements()}); }

/// The type in which a function of floats takes `type`.
inline DType toFloat(DType type) {
  return isFloat(type) ? type : DType::Float32;
}

/// `function` of `x`, computed in float32 or float64 and rounded only at the
/// end.
template <typename Function>
Tensor inWideFloats(const Tensor &x, Function function) {
  DType type = toFloat(x.dtype());
  return castTo(function(castTo(x, computeType(type))), type);
}

/// Records a reduction over `axes`, which are distinct and ascending.
Tensor reduce(OpKind kind, const Tensor &x, const Dims &axes, bool keepDims);

/// `indices` as int64 in [0, size), checked when the program runs.
Tensor checkIndices(const Call &call, const Tensor &indices, int64_t size,
                    const CheckSite &site);

/// `x` with `values` at the `places` along `axis`, both of the same shape; but
/// just `x` unless all of `fits`, which are bool, hold.
Tensor scatterIf(llvm::ArrayRef<Tensor> fits, const Tensor &x, int axis,
                 const Tensor &places, const Tensor &values);

/// Whether the result of `checkIndices` is in range.
inline Tensor isInRange(const Tensor &checked, int64_t size) {
  return (checked >= constantLike(checked, 0)) &
         (checked < constantLike(checked, size));
}

/// Leaves `tensor` without a `grad`, or with one of zeros.
void resetGrad(const Tensor &tensor, bool toZeros);

/// Packs the elements that `layout` reaches from `first`, in row-major order.
void copyElements(const std::byte *first, const Layout &layout, DType dtype,
                  std::byte *destination);

/// Stores `roots`, and runs the collectives that are owed. The faults that this
/// finds wait for a read.
void evaluate(llvm::ArrayRef<Ref<Node>> roots);
/// Runs the step of a training loop that gives `roots`, unless cuts are off.
void finishStep(PooledVector<Ref<Node>> roots);
/// Runs `key` on `device`, without nodes.
Plan::Outcome runProgram(const ProgramKey &key, llvm::ArrayRef<Memory> inputs,
                         Device device);
/// Keeps `faults` until a read or a barrier reports them.
void logFaults(llvm::ArrayRef<NewFault> faults);
bool isEager();
/// Runs `node`, which was just recorded, in eager mode, and otherwise whatever
/// has grown too large.
void cutIfDue(Node &node);

} // namespace latten

#endif // LATTEN_LIB_API_RECORDING_H
