//===- RandomAliasingTest.cpp - Random views and writes against a model ---===//
//
// The model is eager. A tensor lists the place of each of its elements, and
// gradients come from a tape of single numbers. All values are small integers,
// so results must be equal. `--gtest_repeat` goes on to further seeds.
//
//===----------------------------------------------------------------------===//

#include "Harness/Fixture.h"

#include <numeric>
#include <set>

namespace latten::test {
namespace {

/// A position on the tape, or `None`.
using Step = int;
constexpr Step None = -1;

struct Number {
  double value = 0;
  Step step = None;
};

/// What a base shares with its undetached views.
struct Past {
  std::vector<Step> steps;
  bool needsGradient = false;
  /// The name of the base, if that is a leaf that needs a gradient.
  std::string leaf;
};

struct Model {
  Number at(size_t i) const {
    return {(*storage)[inStorage[i]], past->steps[inPast[i]]};
  }
  size_t size() const { return inStorage.size(); }
  void startHistory(bool needsGradient) {
    past = std::make_shared<Past>(std::vector(size(), None), needsGradient);
    inPast.resize(size());
    std::iota(inPast.begin(), inPast.end(), 0);
  }

  Tensor tensor;
  std::string name;
  Sizes shape, inStorage, inPast;
  std::shared_ptr<std::vector<double>> storage;
  std::shared_ptr<Past> past;
};

int64_t offsetOf(const Sizes &index, const Sizes &shape) {
  int64_t offset = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    offset = offset * shape[axis] + index[axis];
  return offset;
}

/// Whether strides lead to `places`, taken as a tensor of `shape`.
bool isStrided(const Sizes &places, const Sizes &shape) {
  bool fits = true;
  forEachIndex(shape, [&](const Sizes &index) {
    int64_t place = places[0];
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      Sizes unit(shape.size());
      unit[axis] = index[axis] != 0;
      place += index[axis] * (places[offsetOf(unit, shape)] - places[0]);
    }
    fits &= place == places[offsetOf(index, shape)];
  });
  return fits;
}

class RandomProgram {
public:
  explicit RandomProgram(uint64_t seed) : engine(seed) {}

  void run(int length) {
    create(/*isLeaf=*/true);
    create(/*isLeaf=*/false);
    using Self = RandomProgram;
    const std::pair<void (Self::*)(Model), int> actions[] = {
        {&Self::slice, 3},  {&Self::swapAxes, 2},  {&Self::reshape, 2},
        {&Self::repeat, 1}, {&Self::detach, 2},    {&Self::split, 2},
        {&Self::write, 9},  {&Self::combine, 4},   {&Self::join, 2},
        {&Self::scan, 1},   {&Self::makeLeaf, 1},  {&Self::drop, 6},
        {&Self::read, 3},   {&Self::readTotal, 1}, {&Self::differentiate, 1}};
    std::vector<void (Self::*)(Model)> choices;
    for (auto [action, weight] : actions)
      choices.insert(choices.end(), weight, action);
    for (int i = 0; i < length && !testing::Test::HasFailure(); ++i) {
      std::optional<NoGradScope> noHistory;
      if (below(8) == 0)
        noHistory.emplace();
      (this->*choices[below(choices.size())])(pick());
    }
    differentiate(pick());
    note("barrier");
    barrier();
    for (const Model &model : pool)
      read(model);
  }

  std::string text;

private:
  int64_t below(size_t count) { return engine() % count; }
  Model pick() { return pool[below(pool.size())]; }
  int64_t pickAxis(const Model &x) { return below(x.shape.size()); }
  template <typename... Parts>
  void note(const Parts &...parts) {
    text += toText(isGradEnabled() ? "" : "[no grad] ", parts..., '\n');
  }
  Model keep(Model model) {
    std::string name = toText('t', numNames++);
    note(name, " = ", std::exchange(model.name, name));
    EXPECT_EQ(model.tensor.shape(), Shape(model.shape));
    return pool.emplace_back(std::move(model));
  }

  //===--------------------------------------------------------------------===//
  // The model
  //===--------------------------------------------------------------------===//

  struct Edge {
    Step from;
    double slope;
  };
  Number record(double value, Edge lhs, Edge rhs) {
    tape.push_back({lhs, rhs});
    return {value, static_cast<Step>(tape.size() - 1)};
  }
  Number add(Number x, Number y) {
    return record(x.value + y.value, {x.step, 1}, {y.step, 1});
  }
  Number multiply(Number x, Number y) {
    return record(x.value * y.value, {x.step, y.value}, {y.step, x.value});
  }

  static Model compute(Tensor tensor, std::string name, const Sizes &shape,
                       bool needsGradient,
                       const std::function<Number(const Sizes &)> &element) {
    Model result{std::move(tensor), std::move(name), shape};
    result.inStorage.resize(countOf(shape));
    result.startHistory(needsGradient && isGradEnabled());
    result.inStorage = result.inPast;
    result.storage = std::make_shared<std::vector<double>>();
    forEachIndex(shape, [&](const Sizes &index) {
      Number number = element(index);
      if (result.past->needsGradient)
        result.past->steps[result.storage->size()] = number.step;
      result.storage->push_back(number.value);
    });
    return result;
  }

  /// `source` maps an index of the view to an element of `x`.
  static Model view(const Model &x, Tensor tensor, const std::string &how,
                    const Sizes &shape,
                    const std::function<int64_t(Sizes)> &source) {
    Model result{std::move(tensor), x.name + how, shape, {}, {},
                 x.storage,         x.past};
    forEachIndex(shape, [&](const Sizes &index) {
      result.inStorage.push_back(x.inStorage[source(index)]);
      result.inPast.push_back(x.inPast[source(index)]);
    });
    if (!isGradEnabled() && x.past->needsGradient)
      result.startHistory(false);
    return result;
  }

  static Model narrow(const Model &x, Tensor tensor, int64_t axis,
                      int64_t start, int64_t size, int64_t step) {
    Sizes shape = x.shape;
    shape[axis] = size;
    return view(
        x, std::move(tensor),
        toText("[axis ", axis, ": ", size, " from ", start, " by ", step, ']'),
        shape, [&](Sizes index) {
          index[axis] = start + index[axis] * step;
          return offsetOf(index, x.shape);
        });
  }

  /// `size` evenly spaced elements of `axis`, in either direction.
  Model sliceTo(const Model &x, int64_t axis, int64_t size) {
    int64_t step = 2 * size - 1 <= x.shape[axis] ? 1 + below(2) : 1;
    int64_t span = (size - 1) * step;
    int64_t start = below(x.shape[axis] - span);
    Slice range{start, start + span + 1, step};
    if (below(4) == 0)
      range = {start + span, start - 1 - x.shape[axis], -step};
    std::vector<Index> indices(x.shape.size(), Slice{});
    indices[axis] = range;
    return narrow(x, x.tensor.index(indices), axis, *range.start, size,
                  range.step);
  }

  /// Slices two tensors to one shape.
  void match(Model &x, Model &y, int64_t except = -1) {
    for (int64_t axis = 0; axis < std::ssize(x.shape); ++axis) {
      int64_t size = std::min(x.shape[axis], y.shape[axis]);
      if (axis == except)
        continue;
      if (x.storage == y.storage && size > 1)
        size -= below(2);
      for (Model *side : {&x, &y})
        if (side->shape[axis] != size)
          *side = sliceTo(*side, axis, size);
    }
  }

  static bool isSmall(const Model &x) {
    return std::ranges::all_of(*x.storage,
                               [](double v) { return std::abs(v) < 30; });
  }

  //===--------------------------------------------------------------------===//
  // Actions
  //===--------------------------------------------------------------------===//

  void create(bool isLeaf) {
    const Sizes shapes[] = {{4, 4}, {2, 6}, {6, 3}, {3, 20}};
    Sizes shape = shapes[below(std::size(shapes))];
    Model x = compute({}, toText("new ", Shape(shape)), shape, false,
                      [&](const Sizes &) { return Number{below(7) - 3.0}; });
    x.tensor = fromVector(*x.storage, Shape(shape));
    keep(x);
    if (isLeaf)
      makeLeaf(pool.back());
  }

  void makeLeaf(Model x) {
    Model leaf = detached(x);
    leaf.tensor.requireGrad();
    leaf.name += ".requireGrad()";
    leaf.past->needsGradient = true;
    for (Step &step : leaf.past->steps)
      step = add({}, {}).step;
    leaf.past->leaf = keep(leaf).name;
  }

  void slice(Model x) {
    int64_t axis = pickAxis(x);
    keep(sliceTo(x, axis, (x.shape[axis] + 2 + below(x.shape[axis])) / 2));
  }

  void swapAxes(Model x) {
    keep(view(x, transpose(x.tensor), ".T", {x.shape[1], x.shape[0]},
              [&](const Sizes &index) {
                return offsetOf({index[1], index[0]}, x.shape);
              }));
  }

  void reshape(Model x) {
    int64_t rows = 1 + below(6);
    while (x.size() % rows != 0)
      --rows;
    Sizes shape = {rows, countOf(x.shape) / rows};
    Tensor tensor = latten::reshape(x.tensor, shape);
    std::string how = toText(".reshape", Shape(shape));
    auto source = [&](const Sizes &index) { return offsetOf(index, shape); };
    keep(isStrided(x.inStorage, shape)
             ? view(x, tensor, how, shape, source)
             : compute(tensor, x.name + how, shape, x.past->needsGradient,
                       [&](const Sizes &at) { return x.at(source(at)); }));
  }

  void repeat(Model x) {
    int64_t axis = pickAxis(x);
    Model line = sliceTo(x, axis, 1);
    Sizes shape = line.shape;
    shape[axis] = 3;
    keep(view(line, broadcastTo(line.tensor, shape), ".repeat", shape,
              [&](const Sizes &index) { return index[1 - axis]; }));
  }

  static Model detached(Model x) {
    x.tensor = x.tensor.detach();
    x.name += ".detach()";
    x.startHistory(false);
    return x;
  }
  void detach(Model x) { keep(detached(x)); }

  void split(Model x) {
    int64_t axis = pickAxis(x);
    if (x.shape[axis] < 2)
      return;
    int64_t first = 1 + below(x.shape[axis] - 1);
    std::vector<Tensor> pieces = splitByRef(x.tensor, {first, -1}, axis);
    Model head = keep(narrow(x, pieces[0], axis, 0, first, 1));
    Model tail =
        keep(narrow(x, pieces[1], axis, first, x.shape[axis] - first, 1));
    if (below(3) == 0)
      concatenate(head, tail, axis);
  }

  void concatenate(const Model &x, const Model &y, int64_t axis) {
    Sizes shape = x.shape;
    shape[axis] += y.shape[axis];
    keep(compute(concat({x.tensor, y.tensor}, axis),
                 toText("concat(", x.name, ", ", y.name, ", ", axis, ')'),
                 shape, x.past->needsGradient || y.past->needsGradient,
                 [&](Sizes index) {
                   if (index[axis] < x.shape[axis])
                     return x.at(offsetOf(index, x.shape));
                   index[axis] -= x.shape[axis];
                   return y.at(offsetOf(index, y.shape));
                 }));
  }

  void join(Model x) {
    Model y = pick();
    int64_t axis = pickAxis(x);
    match(x, y, axis);
    concatenate(x, y, axis);
  }

  Model combined(const Model &x, const Model &y) {
    bool multiplies = isSmall(x) && isSmall(y) && below(2);
    return compute(multiplies ? x.tensor * y.tensor : x.tensor + y.tensor,
                   x.name + (multiplies ? " * " : " + ") + y.name, x.shape,
                   x.past->needsGradient || y.past->needsGradient,
                   [&](const Sizes &index) {
                     int64_t i = offsetOf(index, x.shape);
                     return multiplies ? multiply(x.at(i), y.at(i))
                                       : add(x.at(i), y.at(i));
                   });
  }

  void combine(Model x) {
    Model y = pick();
    match(x, y);
    keep(combined(x, y));
  }

  /// A running sum, which is too costly to stay lazy.
  void scan(Model x) {
    int64_t axis = pickAxis(x);
    keep(compute(cumulativeSum(x.tensor, axis),
                 toText("cumulativeSum(", x.name, ", ", axis, ')'), x.shape,
                 x.past->needsGradient, [&](Sizes index) {
                   Number total;
                   for (; index[axis] >= 0; --index[axis])
                     total = add(total, x.at(offsetOf(index, x.shape)));
                   return total;
                 }));
  }

  void write(Model x) {
    Model value = below(3) ? pick() : x;
    match(x, value);
    if (below(2))
      value = combined(x, value);
    note(x.name, " <- ", value.name);
    bool repeats =
        std::set(x.inStorage.begin(), x.inStorage.end()).size() < x.size();
    if (repeats || (!x.past->leaf.empty() && isGradEnabled())) {
      EXPECT_THROW(x.tensor.assign(value.tensor), Error);
      return;
    }
    x.tensor.assign(value.tensor);
    std::vector<Number> numbers;
    for (size_t i = 0; i < x.size(); ++i)
      numbers.push_back(value.at(i));
    for (size_t i = 0; i < x.size(); ++i) {
      (*x.storage)[x.inStorage[i]] = numbers[i].value;
      if (isGradEnabled())
        x.past->steps[x.inPast[i]] = numbers[i].step;
    }
    x.past->needsGradient |= isGradEnabled() && value.past->needsGradient;
  }

  void drop(Model x) {
    note("drop ", x.name);
    std::erase_if(pool, [&](const Model &y) { return y.name == x.name; });
    if (pool.size() < 2)
      create(/*isLeaf=*/true);
  }

  void read(Model x) {
    note("read ", x.name);
    std::vector<double> expected;
    for (size_t i = 0; i < x.size(); ++i)
      expected.push_back(x.at(i).value);
    EXPECT_EQ(x.tensor.toVector<double>(), expected);
    EXPECT_EQ(x.tensor.requiresGrad(), x.past->needsGradient);
  }

  /// Runs what `x` depends on, but need not store `x`.
  void readTotal(Model x) {
    note("read sum(", x.name, ')');
    double expected = 0;
    for (size_t i = 0; i < x.size(); ++i)
      expected += x.at(i).value;
    EXPECT_EQ(sum(x.tensor).item<double>(), expected);
  }

  /// Keeps the gradients of a sum of squares, to be read at some later point.
  void differentiate(Model) {
    std::vector<Model> leaves;
    std::vector<Tensor> inputs;
    Tensor loss = zeros({}, Float64);
    Number total = add({}, {});
    for (const Model &x : pool) {
      if (x.name == x.past->leaf) {
        leaves.push_back(x);
        inputs.push_back(x.tensor);
      } else if (x.past->needsGradient && isSmall(x) && below(2)) {
        loss = loss + sum(square(x.tensor));
        note("loss += sum(square(", x.name, "))");
        for (size_t i = 0; i < x.size(); ++i)
          total = add(total, multiply(x.at(i), x.at(i)));
      }
    }
    if (inputs.empty() || !loss.requiresGrad())
      return;
    std::vector<double> slopes(tape.size());
    slopes[total.step] = 1;
    for (Step step = total.step; step >= 0; --step)
      for (auto [from, slope] : tape[step])
        if (from != None)
          slopes[from] += slope * slopes[step];
    std::vector<Tensor> gradients = grad(loss, inputs, {.retainGraph = true});
    for (size_t i = 0; const Model &leaf : leaves)
      keep(compute(gradients[i++], "grad of " + leaf.name, leaf.shape, false,
                   [&](const Sizes &at) {
                     return Number{
                         slopes[leaf.at(offsetOf(at, leaf.shape)).step]};
                   }));
  }

  std::mt19937_64 engine;
  std::vector<Model> pool;
  std::vector<std::array<Edge, 2>> tape;
  int numNames = 0;
};

TEST(RandomAliasingTest, AgreesWithAnEagerModel) {
  static uint64_t seed = 0;
  int64_t bytes = stats().bytes_in_use;
  for (int i = 0; i < 60 && !HasFailure(); ++i, ++seed) {
    RandomProgram program(seed);
    EXPECT_NO_THROW(program.run(50));
    ASSERT_FALSE(HasFailure()) << "with the seed " << seed << ":\n"
                               << program.text;
  }
  EXPECT_EQ(stats().bytes_in_use, bytes);
}

} // namespace
} // namespace latten::test
