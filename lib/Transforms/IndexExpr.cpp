//===- IndexExpr.cpp - Element positions in terms of loops ----------------===//

#include "latten/Transforms/IndexExpr.h"
#include "latten/Ops/Layout.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/raw_ostream.h"

using namespace latten;
using Atom = IndexExpr::Atom;

llvm::SmallVector<Axis, 8> AxisSet::list() const {
  llvm::SmallVector<Axis, 8> axes;
  for (uint64_t rest = bits; rest; rest &= rest - 1)
    axes.push_back(std::countr_zero(rest));
  return axes;
}

int64_t Atom::max() const {
  return kind == Quotient ? dividend->max() / size : size - 1;
}

AxisSet Atom::axes() const {
  return dividend ? dividend->axes() : AxisSet::of(axis);
}

std::strong_ordering Atom::operator<=>(const Atom &other) const {
  auto order = std::tie(kind, axis, size) <=>
               std::tie(other.kind, other.axis, other.size);
  if (std::is_neq(order) || dividend == other.dividend)
    return order;
  return *dividend <=> *other.dividend;
}

std::strong_ordering IndexExpr::operator<=>(const IndexExpr &other) const {
  auto order = std::pair(constant, terms.size()) <=>
               std::pair(other.constant, other.terms.size());
  for (size_t i = 0; std::is_eq(order) && i < terms.size(); ++i) {
    order = terms[i].weight <=> other.terms[i].weight;
    if (std::is_eq(order))
      order = terms[i].atom <=> other.terms[i].atom;
  }
  return order;
}

IndexExpr IndexExpr::variable(Axis axis, int64_t extent) {
  IndexExpr result;
  if (extent > 1)
    result.addTerm({Atom::Variable, axis, extent, nullptr}, 1);
  return result;
}

IndexExpr::IndexExpr(Atom::Kind kind, const IndexExpr &dividend,
                     int64_t divisor)
    : constant(0) {
  addTerm({kind, 0, divisor, std::make_shared<IndexExpr>(dividend)}, 1);
}

void IndexExpr::addTerm(const Atom &atom, int64_t weight) {
  Term *place = llvm::partition_point(
      terms, [&](const Term &term) { return term.atom < atom; });
  if (place == terms.end() || atom < place->atom)
    place = terms.insert(place, {atom, 0});
  assert((place->weight == 0 ||
          (!isParameter(place->weight) && !isParameter(weight))) &&
         "a parameter cannot be added to");
  place->weight += weight;
  if (place->weight == 0)
    terms.erase(place);
}

/// Rewrites `d * (x / d) + x % d` to `x`.
IndexExpr IndexExpr::rejoinDigits() const {
  for (const Term &low : terms) {
    if (low.atom.kind != Atom::Remainder)
      continue;
    Atom quotient = low.atom;
    quotient.kind = Atom::Quotient;
    for (const Term &high : terms) {
      if (high.weight != low.weight * low.atom.size ||
          std::is_neq(high.atom <=> quotient))
        continue;
      IndexExpr rest = *this;
      rest.addTerm(low.atom, -low.weight);
      rest.addTerm(high.atom, -high.weight);
      return rest + *low.atom.dividend * low.weight;
    }
  }
  return *this;
}

IndexExpr IndexExpr::operator+(const IndexExpr &other) const {
  IndexExpr result = *this;
  assert((constant == 0 || other.constant == 0 ||
          (!isParameter(constant) && !isParameter(other.constant))) &&
         "a parameter cannot be added to");
  result.constant += other.constant;
  for (const Term &term : other.terms)
    result.addTerm(term.atom, term.weight);
  bool hasDigits = !result.terms.empty() && result.terms.back().atom.dividend;
  return hasDigits && !result.hasParameters() ? result.rejoinDigits() : result;
}

IndexExpr IndexExpr::operator*(int64_t factor) const {
  if (factor == 0)
    return 0;
  IndexExpr result = *this;
  auto scale = [&](int64_t &number) {
    assert((number == 0 || number == 1 || factor == 1 ||
            (!isParameter(number) && !isParameter(factor))) &&
           "a parameter cannot be multiplied");
    number *= factor;
  };
  scale(result.constant);
  for (Term &term : result.terms)
    scale(term.weight);
  return result;
}

/// Gives `q` and `r` with `*this == divisor * q + r`, where the least value of
/// `r` is in [0, divisor).
std::pair<IndexExpr, IndexExpr>
IndexExpr::splitMultiples(int64_t divisor) const {
  IndexExpr quotient;
  IndexExpr rest = constant;
  for (const Term &term : terms) {
    if (term.weight % divisor == 0)
      quotient.addTerm(term.atom, term.weight / divisor);
    else
      rest.addTerm(term.atom, term.weight);
  }
  quotient.constant = llvm::divideFloorSigned(rest.min(), divisor);
  rest.constant -= quotient.constant * divisor;
  return {quotient, rest};
}

IndexExpr IndexExpr::floorDiv(int64_t divisor) const {
  if (isParameter(divisor) || hasParameters())
    return {Atom::Quotient, *this, divisor};
  auto [quotient, rest] = splitMultiples(divisor);
  return rest.max() < divisor
             ? quotient
             : quotient + IndexExpr(Atom::Quotient, rest, divisor);
}

IndexExpr IndexExpr::mod(int64_t divisor) const {
  if (isParameter(divisor) || hasParameters())
    return {Atom::Remainder, *this, divisor};
  IndexExpr rest = splitMultiples(divisor).second;
  return rest.max() < divisor ? rest
                              : IndexExpr(Atom::Remainder, rest, divisor);
}

IndexExpr IndexExpr::withoutConstant() const {
  IndexExpr result = *this;
  result.constant = 0;
  return result;
}

int64_t IndexExpr::min() const {
  int64_t result = constant;
  for (const Term &term : terms)
    result += term.weight < 0 ? term.weight * term.atom.max() : 0;
  return result;
}

int64_t IndexExpr::max() const {
  int64_t result = constant;
  for (const Term &term : terms)
    result += term.weight > 0 ? term.weight * term.atom.max() : 0;
  return result;
}

AxisSet IndexExpr::axes() const {
  AxisSet result;
  for (const Term &term : terms)
    result |= term.atom.axes();
  return result;
}

int IndexExpr::complexity() const {
  size_t count = 0;
  walk([&](const IndexExpr &expr) { count += expr.terms.size(); });
  return static_cast<int>(count);
}

std::optional<int64_t> IndexExpr::stride(Axis axis) const {
  int64_t result = 0;
  for (const Term &term : terms) {
    if (!term.atom.axes().contains(axis))
      continue;
    if (term.atom.dividend)
      return std::nullopt;
    result = term.weight;
  }
  return result;
}

std::optional<std::pair<IndexExpr, IndexExpr>>
IndexExpr::separate(Axis axis) const {
  IndexExpr own;
  IndexExpr rest = constant;
  for (const auto &[atom, weight] : terms) {
    bool isOwn = atom.axes().contains(axis);
    if (isOwn && atom.axes() != AxisSet::of(axis))
      return std::nullopt;
    (isOwn ? own : rest).addTerm(atom, weight);
  }
  return std::pair(own, rest);
}

bool IndexExpr::isInjective() const {
  llvm::SmallVector<std::pair<int64_t, int64_t>> steps;
  for (const Term &term : terms) {
    if (term.atom.dividend)
      return false;
    steps.emplace_back(std::abs(term.weight), term.atom.size);
  }
  return stepsNest(steps);
}

IndexExpr IndexExpr::substitute(
    llvm::function_ref<IndexExpr(const Atom &)> replace) const {
  IndexExpr result = constant;
  for (const auto &[atom, weight] : terms) {
    if (atom.kind == Atom::Variable) {
      result = result + replace(atom) * weight;
      continue;
    }
    IndexExpr dividend = atom.dividend->substitute(replace);
    result =
        result + (atom.kind == Atom::Quotient ? dividend.floorDiv(atom.size)
                                              : dividend.mod(atom.size)) *
                     weight;
  }
  return result;
}

IndexExpr
IndexExpr::mapNumbers(llvm::function_ref<int64_t(int64_t)> replace) const {
  IndexExpr result = replace(constant);
  for (Term term : terms) {
    term.atom.size = replace(term.atom.size);
    if (term.atom.dividend)
      term.atom.dividend =
          std::make_shared<IndexExpr>(term.atom.dividend->mapNumbers(replace));
    result.addTerm(term.atom, replace(term.weight));
  }
  return result;
}

bool IndexExpr::hasParameters() const {
  return isParameter(constant) || llvm::any_of(terms, [](const Term &term) {
           return isParameter(term.weight) || isParameter(term.atom.size) ||
                  (term.atom.dividend && term.atom.dividend->hasParameters());
         });
}

void IndexExpr::walk(llvm::function_ref<void(const IndexExpr &)> visit) const {
  visit(*this);
  for (const Term &term : terms)
    if (term.atom.dividend)
      term.atom.dividend->walk(visit);
}

AxisSet latten::axesOf(llvm::ArrayRef<IndexExpr> index) {
  AxisSet result;
  for (const IndexExpr &expr : index)
    result |= expr.axes();
  return result;
}

IndexExpr latten::linearize(llvm::ArrayRef<IndexExpr> index,
                            const Dims &strides, int64_t offset) {
  IndexExpr position = offset;
  for (auto [expr, stride] : llvm::zip_equal(index, strides))
    position = position + expr * stride;
  return position;
}

IndexExpr latten::linearize(llvm::ArrayRef<IndexExpr> index,
                            const Shape &shape) {
  return linearize(index, rowMajorStrides(shape), 0);
}

IndexTuple latten::delinearize(IndexExpr position, const Shape &shape) {
  IndexTuple index(shape.size());
  for (int axis = shape.size() - 1; axis > 0; --axis) {
    index[axis] = position.mod(shape[axis]);
    position = position.floorDiv(shape[axis]);
  }
  if (!shape.empty())
    index[0] = position;
  return index;
}

llvm::hash_code latten::hashExpr(const IndexExpr &expr, bool withNumbers) {
  // Nodes are hashed whenever a graph is rebuilt, so this mixes only once.
  uint64_t hash = withNumbers ? expr.getConstant() : 0;
  for (const auto &[atom, weight] : expr.getTerms()) {
    hash = hash * 0x9E3779B97F4A7C15 + (atom.axis + 1) * 4 + atom.kind;
    if (withNumbers)
      hash += weight * uint64_t(1021) + atom.size * uint64_t(1000003);
    else if (std::abs(weight) == 1)
      hash += weight * uint64_t(1021);
    if (atom.dividend)
      hash += hashExpr(*atom.dividend, withNumbers);
  }
  return llvm::hash_value(hash);
}

void latten::printNumber(llvm::raw_ostream &os, int64_t number) {
  if (isParameter(number))
    os << '$' << number - FirstParameter;
  else
    os << number;
}

llvm::raw_ostream &latten::operator<<(llvm::raw_ostream &os,
                                      const IndexExpr &expr) {
  for (const auto &[atom, weight] : expr.getTerms()) {
    printNumber(os, weight);
    if (atom.dividend)
      printNumber(os << "*((" << *atom.dividend << ')'
                     << (atom.kind == Atom::Quotient ? '/' : '%'),
                  atom.size);
    else if (atom.axis == IndirectAxis)
      printNumber(os << "*?", atom.size);
    else
      os << "*i" << atom.axis;
    os << (atom.dividend ? ")+" : "+");
  }
  printNumber(os, expr.getConstant());
  return os;
}

llvm::raw_ostream &latten::operator<<(llvm::raw_ostream &os, AxisSet axes) {
  os << '{';
  llvm::interleave(axes.list(), os, ",");
  return os << '}';
}
