//===- IndexExpr.h - Element positions in terms of loops --------*- C++ -*-===//
//
// Unlike an affine expression, an IndexExpr knows the range of each loop. That
// is what lets it cancel the divisions and remainders of a reshape.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_TRANSFORMS_INDEXEXPR_H
#define LATTEN_TRANSFORMS_INDEXEXPR_H

#include "latten/Support/Shape.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <memory>

namespace llvm {
class raw_ostream;
} // namespace llvm

namespace latten {

/// The number of a loop variable within its kernel.
using Axis = unsigned;

/// Stands for a position that is read from memory, in a gather or a scatter.
inline constexpr Axis IndirectAxis = 63;

/// In a kernel that serves many sizes, an extent, weight, constant or divisor
/// may stand for a parameter that the launch supplies. Such a number reads as a
/// very large one, and no arithmetic may be done on it.
inline constexpr int64_t FirstParameter = int64_t(1) << 60;
inline bool isParameter(int64_t number) { return number >= FirstParameter; }
void printNumber(llvm::raw_ostream &os, int64_t number);

class AxisSet {
public:
  AxisSet() = default;
  static AxisSet of(Axis axis) { return AxisSet(uint64_t(1) << axis); }

  bool empty() const { return bits == 0; }
  int size() const { return std::popcount(bits); }
  bool contains(Axis axis) const { return (bits >> axis) & 1; }
  bool includes(AxisSet other) const { return (other - *this).empty(); }
  AxisSet operator|(AxisSet other) const { return AxisSet(bits | other.bits); }
  AxisSet operator&(AxisSet other) const { return AxisSet(bits & other.bits); }
  AxisSet operator-(AxisSet other) const { return AxisSet(bits & ~other.bits); }
  void operator|=(AxisSet other) { bits |= other.bits; }
  bool operator==(const AxisSet &) const = default;

  uint64_t getBits() const { return bits; }
  /// The members, in ascending order.
  llvm::SmallVector<Axis, 8> list() const;

private:
  explicit AxisSet(uint64_t bits) : bits(bits) {}
  uint64_t bits = 0;
};

/// A constant plus a weighted sum of atoms, in a canonical form.
class IndexExpr {
public:
  /// A loop variable, or the quotient or remainder of a non-negative
  /// expression.
  struct Atom {
    enum Kind : uint8_t { Variable, Quotient, Remainder };
    Kind kind;
    Axis axis;
    /// The extent of the variable, or the divisor.
    int64_t size;
    std::shared_ptr<const IndexExpr> dividend;

    int64_t max() const;
    AxisSet axes() const;
    std::strong_ordering operator<=>(const Atom &other) const;
  };
  struct Term {
    Atom atom;
    int64_t weight;
  };

  IndexExpr(int64_t constant = 0) : constant(constant) {}
  /// A loop variable in [0, extent).
  static IndexExpr variable(Axis axis, int64_t extent);

  IndexExpr operator+(const IndexExpr &other) const;
  IndexExpr operator*(int64_t factor) const;
  IndexExpr floorDiv(int64_t divisor) const;
  IndexExpr mod(int64_t divisor) const;
  std::strong_ordering operator<=>(const IndexExpr &other) const;
  bool operator==(const IndexExpr &other) const {
    return std::is_eq(*this <=> other);
  }

  int64_t getConstant() const { return constant; }
  llvm::ArrayRef<Term> getTerms() const { return terms; }
  IndexExpr withoutConstant() const;
  // Of an expression without parameters.
  int64_t min() const;
  int64_t max() const;
  AxisSet axes() const;
  /// The number of terms, nested ones included.
  int complexity() const;

  /// How far one step of `axis` moves; none if that is not always the same.
  std::optional<int64_t> stride(Axis axis) const;
  /// The terms that depend on `axis` alone, and a rest that is free of it.
  std::optional<std::pair<IndexExpr, IndexExpr>> separate(Axis axis) const;
  /// Whether this is linear and gives every point of its axes its own value.
  bool isInjective() const;

  /// Replaces each variable by what `replace` gives for its atom.
  IndexExpr
  substitute(llvm::function_ref<IndexExpr(const Atom &)> replace) const;
  /// Replaces each weight, constant and size, and simplifies nothing.
  IndexExpr mapNumbers(llvm::function_ref<int64_t(int64_t)> replace) const;
  bool hasParameters() const;
  /// Visits this expression and every dividend in it.
  void walk(llvm::function_ref<void(const IndexExpr &)> visit) const;

private:
  IndexExpr(Atom::Kind kind, const IndexExpr &dividend, int64_t divisor);
  void addTerm(const Atom &atom, int64_t weight);
  std::pair<IndexExpr, IndexExpr> splitMultiples(int64_t divisor) const;
  IndexExpr rejoinDigits() const;

  int64_t constant;
  llvm::SmallVector<Term, 2> terms;
};

/// One expression for each axis of a tensor.
using IndexTuple = llvm::SmallVector<IndexExpr, 2>;

AxisSet axesOf(llvm::ArrayRef<IndexExpr> index);
/// The row-major position of `index` in `shape`.
IndexExpr linearize(llvm::ArrayRef<IndexExpr> index, const Shape &shape);
IndexExpr linearize(llvm::ArrayRef<IndexExpr> index, const Dims &strides,
                    int64_t offset);
IndexTuple delinearize(IndexExpr position, const Shape &shape);

/// Without numbers, only the weights 1 and -1 count, on which vectors depend.
llvm::hash_code hashExpr(const IndexExpr &expr, bool withNumbers = true);

llvm::raw_ostream &operator<<(llvm::raw_ostream &os, const IndexExpr &expr);
llvm::raw_ostream &operator<<(llvm::raw_ostream &os, AxisSet axes);

} // namespace latten

#endif // LATTEN_TRANSFORMS_INDEXEXPR_H
