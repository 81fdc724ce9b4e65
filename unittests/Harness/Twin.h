//===- Twin.h - Tensors beside what they should hold ------------*- C++ -*-===//
//
// Each function here records an op with Latten, and computes the same op at
// once with plain loops.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_UNITTESTS_HARNESS_TWIN_H
#define LATTEN_UNITTESTS_HARNESS_TWIN_H

#include "Harness/Array.h"
#include "latten/Latten.h"
#include "latten/Support/Format.h"

namespace latten::test {

struct Twin {
  DType dtype() const { return array.dtype; }
  const Sizes &shape() const { return array.shape; }
  int64_t rank() const { return std::ssize(array.shape); }

  /// The expression, for failure messages.
  std::string text;
  Tensor tensor;
  Array array;
};

inline std::ostream &operator<<(std::ostream &stream, const Twin &twin) {
  return stream << twin.text;
}

/// "name(first, rest...)".
template <typename First, typename... Rest>
std::string callText(std::string_view name, const First &first,
                     const Rest &...rest) {
  return toText(name, '(', first, toText(", ", rest)..., ')');
}

/// Turns an axis or a position that counts from the end into one that does not.
inline int64_t fromStart(int64_t position, int64_t size) {
  return position < 0 ? position + size : position;
}

/// A materialized tensor.
Twin upload(Array array);
Twin upload(DType dtype, const std::vector<Real> &values);

//===----------------------------------------------------------------------===//
// Pointwise ops
//===----------------------------------------------------------------------===//

/// How a function treats operands that are not floats.
enum class Domain : uint8_t {
  Any,
  Numbers,  ///< Rejects bool.
  Floats,   ///< Takes integers as float32.
  Integers, ///< Rejects bool and floats.
  Bits      ///< Rejects floats.
};

/// A pointwise function. The rules of a unary one ignore their second operand.
struct Function {
  bool accepts(DType type) const;
  Twin operator()(const Twin &x) const;
  Twin operator()(const Twin &lhs, const Twin &rhs) const;
  Array evaluate(const Array &lhs, const Array &rhs) const;

  std::string_view name;
  Domain domain;
  /// The expected value, before it is rounded to `type`.
  Element (*real)(DType type, Real a, Real b);
  /// The expected integer, before it wraps. Without this, `real` serves.
  Wide (*integer)(Wide a, Wide b) = nullptr;
  bool givesBool = false;
  UnaryFunction *unary = nullptr;
  BinaryFunction *binary = nullptr;
};

std::span<const Function> allFunctions();
const Function &function(std::string_view name);

Array cast(const Array &x, DType dtype);
Twin cast(const Twin &x, DType dtype);
Twin where(const Twin &condition, const Twin &onTrue, const Twin &onFalse);

//===----------------------------------------------------------------------===//
// Views, assembling and indexing
//===----------------------------------------------------------------------===//

Twin reshape(const Twin &x, const Sizes &shape);
Twin permute(const Twin &x, const Sizes &order);
Twin transpose(const Twin &x, int64_t first = -2, int64_t second = -1);
Twin broadcast(const Twin &x, const Sizes &shape);
Twin flip(const Twin &x, const Sizes &axes);
/// Slices the leading axes.
Twin slice(const Twin &x, const std::vector<Slice> &slices);
std::vector<Twin> split(const Twin &x, const Sizes &sections, int64_t axis);

// A braced list of tensors would not find these by its type.
using latten::concat;
using latten::stack;
Twin concat(const std::vector<Twin> &parts, int64_t axis);
Twin stack(const std::vector<Twin> &parts, int64_t axis);
Twin pad(const Twin &x, const Sizes &before, const Sizes &after, int value);
Twin triangle(const Twin &x, bool isLower, int64_t diagonal);

Twin take(const Twin &x, const Twin &indices, int64_t axis);
Twin gather(const Twin &x, int64_t axis, const Twin &indices);
Twin scatter(const Twin &x, int64_t axis, const Twin &indices,
             const Twin &values, bool accumulate);

//===----------------------------------------------------------------------===//
// Reductions, scans and products
//===----------------------------------------------------------------------===//

struct Reduction {
  Twin operator()(const Twin &x, const Sizes &axes,
                  bool keepDims = false) const;

  std::string_view name;
  Tensor (*record)(const Tensor &x, const Axes &axes, bool keepDims);
  DType (*resultType)(DType input);
  /// The expected result, of `type`, for these elements.
  Element (*fold)(DType type, const std::vector<Real> &terms);
  bool takesEmpty = true;
};

std::span<const Reduction> allReductions();
const Reduction &reduction(std::string_view name);

Twin cumulativeSum(const Twin &x, int64_t axis, bool includeInitial = false);
Twin matmul(const Twin &lhs, const Twin &rhs);

} // namespace latten::test

#endif // LATTEN_UNITTESTS_HARNESS_TWIN_H
