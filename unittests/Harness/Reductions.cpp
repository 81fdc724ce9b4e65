//===- Reductions.cpp - The reference for reductions and products ---------===//

#include "Harness/Twin.h"

#include <cmath>

namespace latten::test {

using Terms = std::vector<Real>;

/// How many roundings a term of a blocked sum of `count` terms may suffer.
static Real roundingsOf(size_t count) { return std::min<size_t>(count, 32); }

namespace {
/// A sum of products that knows its error. Small whole numbers add up exactly
/// in any order, so with them even one wrong term of a million shows.
class Total {
public:
  explicit Total(DType type) : type(type), isFloat(traitsOf(type).isFloat()) {}

  void add(Real term, Real weight = 1) {
    if (!isFloat) {
      bits += uint64_t(Wide(term)) * uint64_t(Wide(weight));
      return;
    }
    term *= weight;
    sum += term;
    magnitude += std::abs(term);
    isWhole = isWhole && magnitude < 0x1p24 && std::rint(term) == term;
    ++count;
  }

  Real exact() const { return sum; }
  Real error() const {
    return isWhole || !std::isfinite(sum)
               ? 0
               : roundingsOf(count) * epsilon(type) * magnitude;
  }
  Element get() const {
    if (!isFloat)
      return wrap(type, bits);
    return error() != 0 ? Element(sum, error())
                        : Element(convert(type, sum), EitherZero);
  }

private:
  DType type;
  bool isFloat;
  bool isWhole = true;
  uint64_t bits = 0;
  Real sum = 0;
  Real magnitude = 0;
  size_t count = 0;
};
} // namespace

static Total totalOf(DType type, const Terms &terms) {
  Total total(type);
  for (Real term : terms)
    total.add(term);
  return total;
}

static Element foldSum(DType type, const Terms &terms) {
  return totalOf(type, terms).get();
}

static Element foldProd(DType type, const Terms &terms) {
  if (!traitsOf(type).isFloat()) {
    uint64_t bits = 1;
    for (Real term : terms)
      bits *= uint64_t(Wide(term));
    return wrap(type, bits);
  }
  Real product = 1;
  for (Real term : terms)
    product *= term;
  return {product, terms.size() * epsilon(type) * std::abs(product)};
}

/// The position of the first NaN, or else of the first extreme.
template <bool IsMax>
static Element foldArg(DType, const Terms &terms) {
  size_t best = 0;
  for (size_t i = 1; i < terms.size() && !std::isnan(terms[best]); ++i)
    if (!(IsMax ? terms[i] <= terms[best] : terms[i] >= terms[best]))
      best = i;
  return best;
}

template <bool IsMax>
static Element foldExtreme(DType type, const Terms &terms) {
  return {terms[static_cast<size_t>(foldArg<IsMax>(type, terms).value)],
          EitherZero};
}

static Element foldAny(DType, const Terms &terms) {
  return std::ranges::count(terms, 0) < std::ssize(terms);
}

static Element foldAll(DType, const Terms &terms) {
  return std::ranges::count(terms, 0) == 0;
}

static Element foldMean(DType type, const Terms &terms) {
  Total total = totalOf(type, terms);
  Real mean = total.exact() / terms.size();
  return {mean, total.error() / terms.size() + epsilon(type) * std::abs(mean) +
                    EitherZero};
}

static Element foldVar(DType type, const Terms &terms) {
  Element mean = foldMean(type, terms);
  Real squares = 0;
  for (Real term : terms)
    squares += (term - mean.value) * (term - mean.value);
  Real var = squares / terms.size();
  return {var, (roundingsOf(terms.size()) + 2) * epsilon(type) * var +
                   4 * mean.slack * mean.slack};
}

static Element foldStd(DType type, const Terms &terms) {
  Element var = foldVar(type, terms);
  Real root = std::sqrt(var.value);
  return {root, std::sqrt(var.value + var.slack) - root + epsilon(type) * root};
}

static Element foldLogSumExp(DType type, const Terms &terms) {
  Real largest = terms.empty() ? -Inf : foldExtreme<true>(type, terms).value;
  if (!std::isfinite(largest))
    return largest;
  Real sum = 0;
  for (Real term : terms)
    sum += std::exp(term - largest);
  return {largest + std::log(sum),
          epsilon(type) * (roundingsOf(terms.size()) + 2 + std::abs(largest) +
                           2 * std::log(sum))};
}

static DType sumType(DType type) {
  const TypeTraits &traits = traitsOf(type);
  return traits.isFloat()         ? type
         : traits.category == 'u' ? DType::UInt64
                                  : DType::Int64;
}
static DType sameType(DType type) { return type; }
static DType indexType(DType) { return DType::Int64; }
static DType boolType(DType) { return DType::Bool; }

template <auto Spread>
static Tensor uncorrected(const Tensor &x, const Axes &axes, bool keepDims) {
  return Spread(x, axes, keepDims, 0);
}

static const Reduction Reductions[] = {
    {"sum", sum, sumType, foldSum},
    {"prod", prod, sumType, foldProd},
    {"min", min, sameType, foldExtreme<false>, /*takesEmpty=*/false},
    {"max", max, sameType, foldExtreme<true>, /*takesEmpty=*/false},
    {"argmin", argmin, indexType, foldArg<false>, /*takesEmpty=*/false},
    {"argmax", argmax, indexType, foldArg<true>, /*takesEmpty=*/false},
    {"any", any, boolType, foldAny},
    {"all", all, boolType, foldAll},
    {"mean", mean, floatTypeFor, foldMean},
    {"var", uncorrected<var>, floatTypeFor, foldVar},
    {"std", uncorrected<latten::std>, floatTypeFor, foldStd},
    {"logsumexp", logsumexp, floatTypeFor, foldLogSumExp},
};

std::span<const Reduction> allReductions() { return Reductions; }

const Reduction &reduction(std::string_view name) {
  for (const Reduction &row : Reductions)
    if (row.name == name)
      return row;
  throw std::invalid_argument(toText("no reference for ", name));
}

Twin Reduction::operator()(const Twin &x, const Sizes &axes,
                           bool keepDims) const {
  Array result{resultType(x.dtype()), x.shape(), {}};
  Sizes dropped;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) +
        std::ranges::count(axes, axis - x.rank()))
      result.shape[axis] = 1;
    else
      dropped.push_back(result.shape[axis]);
  }
  std::vector<Terms> groups(countOf(result.shape));
  forEachIndex(x.shape(), [&](const Sizes &index) {
    groups[result.offsetOf(index)].push_back(x.array.at(index).value);
  });
  for (const Terms &terms : groups)
    result.elements.push_back(fold(result.dtype, terms));
  if (!keepDims)
    result.shape = dropped;
  return {callText(name, x, Dims(axes), keepDims),
          record(x.tensor, axes, keepDims), result};
}

Twin cumulativeSum(const Twin &x, int64_t axis, bool includeInitial) {
  int64_t along = fromStart(axis, x.rank());
  DType type = sumType(x.dtype());
  Array lines{type, x.shape(), {}};
  lines.shape[along] = 1;
  std::vector<Total> totals(countOf(lines.shape), Total(type));
  Sizes shape = x.shape();
  shape[along] += includeInitial;
  return {callText("cumulativeSum", x, axis, includeInitial),
          cumulativeSum(x.tensor, axis, includeInitial),
          Array::generate(type, shape, [&](Sizes index) {
            Total &total = totals[lines.offsetOf(index)];
            index[along] -= includeInitial;
            if (index[along] >= 0)
              total.add(x.array.at(index).value);
            return total.get();
          })};
}

Twin matmul(const Twin &lhs, const Twin &rhs) {
  DType type = commonType(lhs.dtype(), rhs.dtype()).value();
  Array left = cast(lhs.array, type);
  Array right = cast(rhs.array, type);
  if (lhs.rank() == 1)
    left.shape.insert(left.shape.begin(), 1);
  if (rhs.rank() == 1)
    right.shape.push_back(1);
  int64_t depth = left.shape.back();
  int64_t columns = right.shape.back();
  // Where each row of the left and each column of the right starts.
  Array rowStarts{type, left.shape, {}};
  Array columnStarts{type, right.shape, {}};
  rowStarts.shape.back() = columnStarts.shape.end()[-2] = 1;

  Array result = Array::generate(
      type, broadcastSizes(rowStarts.shape, columnStarts.shape),
      [&](const Sizes &index) {
        int64_t row = rowStarts.offsetOf(index) * depth;
        int64_t column = (columnStarts.offsetOf(index) - index.back()) * depth +
                         index.back();
        Total total(type);
        for (int64_t k = 0; k < depth; ++k)
          total.add(left.elements[row + k].value,
                    right.elements[column + k * columns].value);
        return total.get();
      });
  if (lhs.rank() == 1)
    result.shape.erase(result.shape.end() - 2);
  if (rhs.rank() == 1)
    result.shape.pop_back();
  return {callText("matmul", lhs, rhs), matmul(lhs.tensor, rhs.tensor), result};
}

} // namespace latten::test
