//===- RandomProgramTest.cpp - Fusing random programs ---------------------===//

#include "Harness/Fixture.h"

#include <cmath>
#include <cstdlib>

namespace latten::test {
namespace {

/// The sign of a zero depends on how a sum starts, and on ties in a maximum.
Twin withEitherZero(Twin value) {
  for (Element &element : value.array.elements)
    element.slack = std::max(element.slack, EitherZero);
  return value;
}

/// Grows a random graph. Every value in it holds small whole numbers, so any
/// order of evaluation must give exactly the reference's result.
class RandomProgramTest : public CpuFixture {
protected:
  /// `LATTEN_TEST_PROGRAMS` asks for a longer search.
  static int countPrograms(int usual) {
    const char *requested = std::getenv("LATTEN_TEST_PROGRAMS");
    return requested ? std::atoi(requested) : usual;
  }
  void runProgram(int number);

  /// What is added to most sizes from 5 up, and to the start of some slices.
  /// The program stays the same where it can.
  int64_t growth = 0, shift = 0;

private:
  template <typename List>
  auto pick(const List &list) {
    return std::data(list)[between(0, std::ssize(list) - 1)];
  }
  template <typename T>
  T pick(std::initializer_list<T> list) {
    return pick(std::span(list));
  }
  bool chance(int64_t oneIn) { return between(1, oneIn) == 1; }
  int64_t pickSize() {
    int64_t size = pick({1, 2, 3, 3, 4, 5, 5, 7, 8, 16, 17, 33, 70});
    return size < 5 || size == 8 ? size : size + growth;
  }
  int64_t pickAxis(const Twin &x) { return between(0, x.rank() - 1); }
  Sizes pickAxes(const Twin &x);
  DType pickType() { return chance(3) ? pick(AllDTypes) : mainType; }
  /// A value of the graph, most often a recent one.
  Twin pickValue() {
    int64_t last = std::ssize(values) - 1;
    return values[chance(2) ? last : between(0, last)];
  }

  Twin input(DType type, const Sizes &shape);
  /// An operand that broadcasts with `x`, from the graph if it has one.
  Twin partnerOf(const Twin &x);
  Twin number(const Twin &x) {
    return x.dtype() == Bool ? cast(x, mainType) : x;
  }

  Twin pointwise(const Twin &x);
  Twin view(const Twin &x);
  Twin reduce(const Twin &x);
  Twin multiply(const Twin &x);
  Twin assemble(const Twin &x);
  Twin index(const Twin &x);
  /// A result that is rounded, and so cannot be an operand.
  Twin inexact(const Twin &x);

  /// Adds `value` to the graph, unless it is too large or not exact.
  void define(Twin value);

  static constexpr int64_t MostElements = 20000;
  /// Every float type holds the whole numbers up to here.
  static constexpr int Largest = 256;

  DType mainType = Float32;
  std::vector<Twin> values;
  std::string listing;
};

Sizes RandomProgramTest::pickAxes(const Twin &x) {
  if (x.rank() > 0 && chance(2))
    return {pickAxis(x)};
  Sizes axes;
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    if (chance(2))
      axes.push_back(axis);
  return axes;
}

Twin RandomProgramTest::input(DType type, const Sizes &shape) {
  if (chance(8))
    return {callText("ones", TensorDesc{type, shape}), ones(shape, type),
            Array::generate(type, shape, [](const Sizes &) { return 1.0L; })};
  return sample(type, shape,
                chance(3) ? pick(AllArrangements) : Arrangement::Dense);
}

Twin RandomProgramTest::partnerOf(const Twin &x) {
  for (int attempt = 0; attempt < 4; ++attempt) {
    Twin other = pick(values);
    std::optional<Shape> shape = broadcastShapes(x.shape(), other.shape());
    if (shape && shape->product() <= MostElements &&
        commonType(x.dtype(), other.dtype()))
      return other;
  }
  Sizes shape(x.shape().begin() + (chance(2) ? between(0, x.rank()) : 0),
              x.shape().end());
  for (int64_t &size : shape)
    if (chance(4))
      size = 1;
  return input(x.dtype(), shape);
}

Twin RandomProgramTest::pointwise(const Twin &x) {
  switch (between(0, 9)) {
  case 0:
    return cast(x, pickType());
  case 1:
    return function(pick({"negative", "abs", "square", "sign"}))(number(x));
  case 2:
    return function("floor")(function("sqrt")(function("abs")(number(x))));
  case 3: {
    Twin other = partnerOf(x);
    return where(function("less")(x, other), other, x);
  }
  default: {
    Twin lhs = number(x);
    Twin rhs = partnerOf(lhs);
    if (chance(2))
      std::swap(lhs, rhs);
    return function(
        pick({"add", "add", "subtract", "subtract", "multiply", "multiply",
              "maximum", "floorDivide", "remainder", "greater"}))(lhs, rhs);
  }
  }
}

Twin RandomProgramTest::view(const Twin &x) {
  Sizes shape = x.shape();
  switch (x.rank() == 0 ? 0 : between(0, 5)) {
  case 0: {
    shape.insert(shape.begin() + between(0, x.rank()), 1);
    Twin expanded = reshape(x, shape);
    for (int64_t &size : shape)
      if (size == 1 && chance(2) && countOf(shape) < MostElements)
        size = pickSize();
    return broadcast(expanded, shape);
  }
  case 1:
    return transpose(x, pickAxis(x), pickAxis(x));
  case 2:
    return flip(x, pickAxes(x));
  case 3: {
    std::vector<Slice> slices(x.rank());
    for (int64_t axis : pickAxes(x)) {
      int64_t skipped = between(0, shape[axis] / 2);
      int64_t step = pick({1, 1, 2, 3, -1, -2});
      slices[axis] = {step > 0 ? skipped : -1 - skipped, {}, step};
      if (int64_t half = shape[axis] / 2; chance(2) && step > 0) {
        skipped = (skipped + shift) % (half + 1);
        slices[axis] = {skipped, skipped + shape[axis] - half, step};
      }
    }
    return slice(x, slices);
  }
  case 4: {
    int64_t axis = pickAxis(x);
    std::vector<Twin> pieces = split(x, {between(0, shape[axis]), -1}, axis);
    define(pieces[0]);
    return pieces[1];
  }
  default:
    // Deals the prime factors out to new axes.
    shape.assign(between(1, 4), 1);
    shape[0] = countOf(x.shape()) != 0;
    for (int64_t left = countOf(x.shape()), factor = 2; left > 1; ++factor)
      for (; left % factor == 0; left /= factor)
        shape[between(0, std::ssize(shape) - 1)] *= factor;
    return reshape(x, shape);
  }
}

Twin RandomProgramTest::reduce(const Twin &x) {
  if (x.rank() > 0 && chance(8))
    return cumulativeSum(x, pickAxis(x));
  const Reduction &op = reduction(
      countOf(x.shape()) == 0
          ? "sum"
          : pick({"sum", "sum", "sum", "max", "min", "argmax", "any"}));
  Sizes axes = pickAxes(x);
  if (chance(2))
    return op(x, axes, /*keepDims=*/chance(2));
  // The pattern of softmax: the input meets its own reduction again.
  Twin operand = number(x);
  define(cast(op(operand, axes, /*keepDims=*/true), operand.dtype()));
  if (values.back().dtype() != operand.dtype() ||
      broadcastShapes(values.back().shape(), x.shape()) != Shape(x.shape()))
    return operand;
  return function("subtract")(operand, values.back());
}

Twin RandomProgramTest::multiply(const Twin &x) {
  Twin lhs = x.rank() == 0 ? reshape(number(x), {1}) : number(x);
  int64_t depth = lhs.shape().back();
  Twin other = pick(values);
  if (other.rank() == 2 && other.shape()[0] == depth &&
      commonType(lhs.dtype(), other.dtype()))
    return matmul(lhs, other);
  if (lhs.rank() >= 2 && lhs.shape().end()[-2] <= 70 && chance(3))
    return matmul(lhs, transpose(lhs));
  if (lhs.rank() >= 2 && chance(3))
    return matmul(input(lhs.dtype(), {pickSize(), lhs.shape().end()[-2]}), lhs);
  return matmul(lhs, input(lhs.dtype(), chance(5) ? Sizes{depth}
                                                  : Sizes{depth, pickSize()}));
}

Twin RandomProgramTest::assemble(const Twin &x) {
  if (x.rank() > 0 && chance(3)) {
    Sizes before(x.rank());
    Sizes after(x.rank());
    before[pickAxis(x)] = between(0, 3);
    after[pickAxis(x)] = between(0, 3);
    return pad(x, before, after, 1);
  }
  Twin other = partnerOf(x);
  Sizes shape = broadcastSizes(x.shape(), other.shape());
  std::vector<Twin> parts = {broadcast(x, shape), broadcast(other, shape)};
  return shape.empty() || chance(3)
             ? stack(parts, between(0, std::ssize(shape)))
             : concat(parts, pickAxis(parts[0]));
}

Twin RandomProgramTest::index(const Twin &x) {
  if (x.rank() == 0 || countOf(x.shape()) == 0)
    return x;
  int64_t axis = pickAxis(x);
  int64_t size = x.shape()[axis];
  if (chance(3))
    return take(x, sampleIndices(size, {pickSize()}), axis);
  Twin indices = sampleIndices(size, x.shape());
  if (chance(2))
    return gather(x, axis, indices);
  // Bool cannot be added, and a half type would round each partial sum.
  bool accumulate = x.dtype() != Bool && !isHalf(x.dtype()) && chance(2);
  return scatter(x, axis, indices, flip(x, pickAxes(x)), accumulate);
}

Twin RandomProgramTest::inexact(const Twin &x) {
  if (chance(2))
    return function(pick({"exp", "tanh", "erf", "sin"}))(number(x));
  return reduction(pick({"mean", "var", "logsumexp"}))(x, pickAxes(x));
}

void RandomProgramTest::define(Twin value) {
  if (value.rank() > 5 || countOf(value.shape()) > MostElements)
    return;
  bool isLarge = false;
  for (const Element &element : value.array.elements) {
    if (!std::isfinite(element.value) || element.slack > EitherZero)
      return;
    isLarge |= std::abs(element.value) > Largest;
  }
  if (isLarge)
    value = function("remainder")(value, upload(value.dtype(), {19}));
  std::string name = toText('v', values.size());
  listing += toText("\n  ", name, ": ", value.tensor.desc(), " = ", value);
  value.text = name;
  values.push_back(withEitherZero(std::move(value)));
}

void RandomProgramTest::runProgram(int number) {
  SCOPED_TRACE(toText("program ", number, " + ", growth, " at ", shift));
  // Each CPU gets programs of its own. Each step has its own seed, since a
  // sample draws a number for each element.
  auto reseed = [&](int64_t step) {
    std::string name = toText(GetParam(), ' ', number, ' ', step);
    std::seed_seq seed(name.begin(), name.end());
    engine.seed(seed);
  };
  reseed(-1);
  values.clear();
  listing.clear();
  mainType = pick({Float32, Float32, Float32, Float64, Float16, Int32, Int8});
  Sizes shape;
  for (int64_t rank = between(1, 4); rank > 0; --rank)
    shape.push_back(countOf(shape) <= 70 ? pickSize() : 2);
  int64_t steps = between(3, 16);
  define(input(mainType, shape));

  using Self = RandomProgramTest;
  for (; steps > 0; --steps) {
    reseed(steps);
    auto step = pick({&Self::pointwise, &Self::pointwise, &Self::pointwise,
                      &Self::pointwise, &Self::view, &Self::view, &Self::view,
                      &Self::reduce, &Self::reduce, &Self::multiply,
                      &Self::assemble, &Self::index});
    define((this->*step)(pickValue()));
  }

  reseed(0);
  SCOPED_TRACE(listing);
  check(values.back());
  for (int64_t more = between(0, 3); more > 0; --more) {
    Twin output = pick(values);
    check(chance(4) ? withEitherZero(inexact(output)) : output);
  }
  // What is still held must be right when it is read later.
  std::vector<Twin> held;
  if (chance(3))
    held = values;
  values.clear();
  EXPECT_NO_THROW(flush());
  if (!held.empty()) {
    check(pick(held));
    EXPECT_NO_THROW(flush());
  }
}

TEST_P(RandomProgramTest, AgreesWithTheReference) {
  for (int program = 0; program < countPrograms(300); ++program)
    runProgram(program);
}

TEST_P(RandomProgramTest, AgreesWhenSizesAndOffsetsChange) {
  const std::pair<int64_t, int64_t> changes[] = {{0, 0}, {0, 1},  {0, 2},
                                                 {6, 0}, {11, 1}, {1, 2}};
  for (int program = 1; program <= countPrograms(50); ++program) {
    for (auto change : changes) {
      std::tie(growth, shift) = change;
      runProgram(-program);
    }
  }
}

LATTEN_FOR_EACH_CPU(RandomProgramTest);

} // namespace
} // namespace latten::test
