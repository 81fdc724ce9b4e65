//===- Composites.h - What the neural network functions share ---*- C++ -*-===//

#ifndef LATTEN_LIB_API_COMPOSITES_H
#define LATTEN_LIB_API_COMPOSITES_H

#include "Recording.h"

/// Registers `composite::name` as "nn.name", and defines `nameFunctor`. So each
/// public function goes through the door that users' own ops go through.
#define LATTEN_NN_FUNCTOR(name)                                                \
  LATTEN_REGISTER_FUNCTOR("nn." #name, decltype(composite::name),              \
                          [] { return composite::name; });                     \
  static constinit Functor<decltype(composite::name)> name##Functor("nn"       \
                                                                    "." #name)

namespace latten::composite {

/// `x` less its maximum, which changes no softmax and so needs no gradient.
inline Tensor shiftBelowZero(const Tensor &x, const Dims &axes) {
  return x - reduce(OpKind::Max, x.detach(), axes, /*keepDims=*/true);
}

/// The `vector` as a view of the given `rank`, in which it lies along `axis`.
inline Tensor layAlong(const Tensor &vector, int axis, int rank) {
  Shape shape = Shape::filled(rank, 1);
  shape[axis] = vector.numElements();
  return reshape(vector, shape);
}

/// `checkIndices` for labels and tokens. A negative one is a mistake, such as
/// padding, so it is moved out of range instead of counting from the end.
inline Tensor checkClasses(const Call &call, const Tensor &indices,
                           int64_t count, const CheckSite &site) {
  if (!isSignedInteger(indices.dtype()))
    return checkIndices(call, indices, count, site);
  Tensor wide = castTo(indices, DType::Int64);
  Tensor lowest = constantLike(wide, -count);
  Tensor wouldWrap = (wide < constantLike(wide, 0)) & (wide >= lowest);
  return checkIndices(call, where(wouldWrap, wide + lowest, wide), count, site);
}

/// The norm of a positive `order` over `axes` in all of `parts` together.
Tensor normOf(llvm::ArrayRef<Tensor> parts, double order, const Axes &axes,
              bool keepDims);

/// What brings a joint `norm` down to `maxNorm`. The offset is PyTorch's.
inline Tensor getClipFactor(const Tensor &norm, const Number &maxNorm) {
  return minimum(maxNorm / (norm + 1e-6), 1);
}

inline void checkFraction(const Call &call, std::string_view name,
                          double value) {
  if (!(value >= 0 && value <= 1))
    call.reject(name, " must be from 0 to 1, not ", value);
}

} // namespace latten::composite

#endif // LATTEN_LIB_API_COMPOSITES_H
