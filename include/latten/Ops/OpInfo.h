//===- OpInfo.h - The table of primitives -----------------------*- C++ -*-===//
//
// The table is generated from the dialect's ODS records. It is constant data,
// so it is complete before any static initializer runs.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_OPS_OPINFO_H
#define LATTEN_OPS_OPINFO_H

#include "latten/Support/Collective.h"
#include "latten/Support/Scalar.h"
#include "latten/Support/Shape.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

namespace latten {

class InferContext;

enum class OpKind : uint8_t {
#define LATTEN_OP(Kind, ...) Kind,
#include "latten/Ops/Ops.inc"
};

enum class OpClass : uint8_t {
  Source,      ///< Has no operands.
  Pointwise,   ///< Reads each operand at the result's index.
  View,        ///< Only maps indices.
  Reduction,   ///< Combines the elements along some axes.
  Scan,        ///< Carries a total along one axis.
  Sort,        ///< Orders whole rows, in a kernel of its own.
  Contraction, ///< Multiplies matrices.
  Gather,      ///< Reads at computed positions.
  Update,      ///< Changes part of its first operand.
  Assembly,    ///< Is taken apart by `--lazy-decompose`.
  Collective   ///< Exchanges data with the other ranks.
};

/// The element types that an op's first operand may have.
enum class TypeSet : uint8_t {
  Any,
  Bool,
  Number,
  Float,
  Integer,
  Bits, ///< Bool or an integer.
  Index,
  Word
};

bool contains(TypeSet set, DType type);
std::string_view describe(TypeSet set);

enum class Arity : uint8_t { One, Optional, Variadic };
enum class AttrKind : uint8_t { Int, Ints, DType, Flag, ReduceOp, Splat };

/// An operand or result. Only the last of a list can be optional or variadic.
struct ValueInfo {
  std::string_view name;
  Arity arity;
};

struct AttrInfo {
  std::string_view name;
  AttrKind kind;
};

/// A short list that can be part of a constant.
template <typename T>
class InlineList {
public:
  constexpr InlineList(std::initializer_list<T> list) : count(list.size()) {
    std::copy(list.begin(), list.end(), items.begin());
  }
  size_t size() const { return count; }
  const T *begin() const { return items.data(); }
  const T *end() const { return begin() + count; }
  const T &operator[](size_t index) const { return items[index]; }
  const T &back() const { return items[count - 1]; }

private:
  std::array<T, 3> items = {};
  size_t count;
};

struct OpInfo {
  std::string_view name;
  OpClass opClass;
  TypeSet types;
  /// Rough machine instructions per element.
  int cost;
  /// The upstream op that computes one float element; may be empty.
  std::string_view floatOp;
  bool (*shapeRule)(InferContext &);
  InlineList<ValueInfo> operands;
  InlineList<AttrInfo> attributes;
  InlineList<ValueInfo> results;
};

extern const OpInfo OpTable[];

inline const OpInfo &getOpInfo(OpKind kind) {
  return OpTable[static_cast<int>(kind)];
}

/// The pointwise op that a reduction folds its elements with.
OpKind getCombiner(OpKind reduction);

/// The bits of the element that leaves any other unchanged under `combiner`.
uint64_t getIdentity(OpKind combiner, DType type);

inline constexpr int64_t MaxShortReduction = 4;

/// Whether reducing `axes` of `shape` takes so few steps that it is unrolled.
/// Such a reduction has a fixed order, so it can be computed twice; the order
/// of any other is up to its kernel, so it must be computed only once.
bool isShortReduction(const Shape &shape, llvm::ArrayRef<int64_t> axes);

} // namespace latten

#endif // LATTEN_OPS_OPINFO_H
