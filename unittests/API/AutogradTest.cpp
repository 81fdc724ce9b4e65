//===- AutogradTest.cpp - History, its release, and custom gradients ------===//

#include "Harness/Fixture.h"

namespace latten::test {
namespace {

class AutogradTest : public Fixture {
protected:
  static testing::AssertionResult
  isReleased(const std::function<void()> &call) {
    return fails(call, Error::Kind::Value, {"released"});
  }

  Tensor w = upload(Float32, {1, 2, 3}).tensor.requireGrad();
};

TEST_F(AutogradTest, ForwardBackwardAndUpdateAreOneProgram) {
  Stats before = stats();
  Tensor loss = sum(w * w);
  w.detach() -= 0.25 * grad(loss, {w})[0];
  materialize({loss, w});
  EXPECT_TRUE(holds(loss, {14}));
  EXPECT_TRUE(holds(w, {0.5, 1, 1.5}));
  EXPECT_EQ(stats().programs_run - before.programs_run, 1);
}

TEST_F(AutogradTest, BackwardAccumulatesUntilCleared) {
  Tensor unused = ones({2}).requireGrad();
  sum(w * w).backward();
  sum(w).backward();
  EXPECT_TRUE(holds(w.grad(), {3, 5, 7}));
  EXPECT_FALSE(w.grad().requiresGrad());
  EXPECT_FALSE(unused.grad().defined());
  w.clearGrad();
  EXPECT_TRUE(holds(grad(sum(w), {w, unused})[1], {0, 0}));
  EXPECT_FALSE(w.grad().defined());
}

TEST_F(AutogradTest, GradientsDoNotAliasEachOther) {
  Tensor other = ones({3}).requireGrad();
  std::vector<Tensor> gradients =
      grad(sum((w + other) * w.detach()), {w, other});
  materialize(gradients);
  gradients[0][0] = 9;
  EXPECT_TRUE(holds(gradients[0], {9, 2, 3}));
  EXPECT_TRUE(holds(gradients[1], {1, 2, 3}));
}

TEST_F(AutogradTest, SecondSweepThrowsUnlessRetained) {
  Tensor loss = sum(w * w);
  EXPECT_FALSE(grad(loss, {w}, {.retainGraph = true})[0].requiresGrad());
  loss.backward();
  EXPECT_TRUE(isReleased([&] { loss.backward(); }));
  EXPECT_TRUE(isReleased([&] { grad(loss * 2 + sum(w), {w}); }));
  EXPECT_TRUE(holds(w.grad(), {2, 4, 6}));
}

TEST_F(AutogradTest, SweepReleasesOnlyWhatItCrosses) {
  Tensor hidden = w * w;
  EXPECT_TRUE(holds(grad(sum(hidden * hidden), {hidden})[0], {2, 8, 18}));
  EXPECT_TRUE(holds(grad(sum(hidden), {w})[0], {2, 4, 6}));
}

TEST_F(AutogradTest, NewHistoryOnAReleasedTensorCanBeSwept) {
  Tensor hidden = w * w;
  Tensor loss = sum(hidden * hidden * 2);
  sum(hidden).backward();
  EXPECT_TRUE(holds(grad(loss + 1, {hidden})[0], {4, 16, 36}));
  EXPECT_TRUE(holds(grad(sum(hidden * hidden), {hidden})[0], {2, 8, 18}));
}

TEST_F(AutogradTest, ViewOfALeafServesSeveralSweeps) {
  Tensor tail = split(w, {1, 2})[1];
  for (const Tensor &loss : {sum(tail), sum(tail * tail)})
    loss.backward();
  EXPECT_TRUE(holds(w.grad(), {0, 5, 7}));
}

TEST_F(AutogradTest, EachViewOfALongChainHasItsGradient) {
  std::vector<Tensor> views = {w};
  for (int i = 0; i < 40; ++i)
    views.push_back(flip(views.back()));
  Tensor gradients = stack(grad(sum(square(views.back())), views));
  EXPECT_TRUE(holds(gradients[Slice{}, 1], std::vector<Real>(41, 4)));
}

TEST_F(AutogradTest, LaterWritesAndReadsDoNotChangeAGradient) {
  Tensor factor = upload(Float32, {4, 5, 6}).tensor;
  Tensor hidden = w * factor;
  Tensor loss = sum(hidden * w);
  EXPECT_TRUE(holds(loss, {78}));
  for (const Tensor &saved : {factor, hidden, w.detach()})
    saved[Slice{1}] *= -7;
  barrier();
  EXPECT_TRUE(holds(grad(loss, {w})[0], {8, 20, 36}));
}

TEST_F(AutogradTest, DetachGivesALeafAndLeavesTheOriginalAlone) {
  Tensor hidden = w * 2;
  Tensor detached = hidden.detach();
  EXPECT_FALSE(detached.requiresGrad());
  detached.requireGrad();
  sum(hidden * detached).backward();
  EXPECT_TRUE(holds(w.grad(), {4, 8, 12}));
  EXPECT_TRUE(holds(detached.grad(), {2, 4, 6}));
}

TEST_F(AutogradTest, WriteOutsideHistoryChangesOnlyValues) {
  Tensor earlier = sum(w * w);
  Tensor hidden = w * 2;
  hidden.detach()[0] = 10;
  {
    NoGradScope noHistory;
    EXPECT_FALSE(isGradEnabled());
    EXPECT_FALSE((w * 2).requiresGrad());
    hidden[1] = w[2];
    w += 1;
  }
  EXPECT_TRUE(holds(hidden, {10, 3, 6}));
  (earlier + sum(hidden * hidden)).backward();
  EXPECT_TRUE(holds(w.grad(), {42, 16, 30}));
}

TEST_F(AutogradTest, UnusedPieceGivesZeros) {
  std::vector<Tensor> pieces = splitByRef(w * 2, {1, 2});
  std::vector<Tensor> gradients =
      grad(sum(pieces[1] * pieces[1].detach()), {w, pieces[0], pieces[1]});
  EXPECT_TRUE(holds(concat(gradients), {0, 8, 12, 0, 4, 6}));
}

TEST_F(AutogradTest, AnyOrder) {
  Tensor derivative = w * w * w * w;
  for (int order = 0; order < 3; ++order)
    derivative = grad(sum(derivative), {w}, {.createGraph = true})[0];
  EXPECT_TRUE(holds(derivative, {24, 48, 72}));
  sum(w * w * w).backward(/*retainGraph=*/false, /*createGraph=*/true);
  EXPECT_TRUE(holds(grad(sum(w.grad()), {w})[0], {6, 12, 18}));
}

TEST_F(AutogradTest, GradientHasTheTypeOfItsInput) {
  for (DType type : {Float16, BFloat16, Float64}) {
    Tensor x = astype(w.detach(), type).requireGrad();
    std::vector<Tensor> gradients = grad(sum(x * w) + max(x), {x, w});
    EXPECT_TRUE(holds(gradients[0], toText(type, "[3]"), {1, 2, 4}));
    EXPECT_TRUE(holds(gradients[1], "float32[3]", {1, 2, 3}));
  }
}

TEST_F(AutogradTest, TiesAndZeros) {
  Tensor x = upload(Float32, {0, 2, 2}).tensor.requireGrad();
  auto slope = [&](const Tensor &y) {
    return grad(sum(y), {x}, {.createGraph = true})[0];
  };
  EXPECT_TRUE(holds(slope(max(x)), {0, 0.5, 0.5}));
  EXPECT_TRUE(holds(slope(maximum(x, 2)), {0, 0.5, 0.5}));
  EXPECT_TRUE(holds(slope(clip(x, 0, 2)), {1, 1, 1}));
  EXPECT_TRUE(holds(slope(abs(x) + nn::relu(x)), {0, 2, 2}));
  EXPECT_TRUE(holds(slope(pow(x, 0) + pow(x, 1)), {1, 1, 1}));
  EXPECT_TRUE(holds(slope(prod(x)), {4, 0, 0}));
  EXPECT_TRUE(holds(slope(slope(prod(x))), {4, 2, 2}));
  EXPECT_TRUE(holds(slope(logaddexp(x[0], 0))[0], {0.5}));
  EXPECT_TRUE(holds(slope(slope(logaddexp(x[0], 0)))[0], {0.25}));
}

TEST_F(AutogradTest, EmptyTensors) {
  Tensor x = ones({2, 0}).requireGrad();
  Tensor none = zeros({0}, Int64);
  Tensor written = w * 1;
  written[Slice{1, 1}] = x[0];
  for (const Tensor &y :
       {x * w[0], cumulativeSum(x, 1), prod(x, 1), max(x, 0), flip(x),
        matmul(transpose(x), x), matmul(x, transpose(x)), nn::softmax(x),
        concat({x, x}, 1), split(x, 2, 1)[1], take(x, none, 1), written,
        pad(x, {1, 1}, {0, 1}), scatter(x[0], 0, none, x[1])})
    EXPECT_TRUE(holds(grad(sum(y), {x})[0], "float32[2, 0]", {}));
  EXPECT_TRUE(holds(grad(sum(take(w, none)), {w})[0], {0, 0, 0}));
  sum((w * w)[Slice{1, 1}]).backward();
  EXPECT_TRUE(holds(w.grad(), {0, 0, 0}));
}

TEST_F(AutogradTest, HistoryCanBeDeeperThanTheStack) {
  Tensor x = w;
  for (int i = 0; i < 100000; ++i)
    x = clone(x);
  EXPECT_TRUE(holds(grad(sum(x), {w})[0], {1, 1, 1}));
}

//===----------------------------------------------------------------------===//
// Custom gradients
//===----------------------------------------------------------------------===//

using Tensors = std::vector<Tensor>;

/// `floor(x)` squared, differentiated as if it were not rounded.
LATTEN_REGISTER_FUNCTOR("test.steps", UnaryFunction, [] {
  auto floor = resolveFunctor<UnaryFunction>("floor");
  return [floor](const Tensor &x) {
    return withGradient(
        {x}, [&](const Tensors &inputs) { return square(floor(inputs[0])); },
        [](const Tensors &inputs, const Tensor &, const Tensor &outputGrad) {
          return Tensors{2 * inputs[0] * outputGrad};
        });
  };
});
constinit Functor<UnaryFunction> steps("test.steps");

Tensor first(const Tensors &inputs) { return inputs[0]; }

TEST_F(AutogradTest, FunctorBringsItsOwnGradient) {
  Tensor x = w + 0.5;
  Tensor y = steps(x);
  x.detach().assign(0);
  Tensor slope = grad(sum(y * 10), {w}, {.createGraph = true})[0];
  EXPECT_EQ(growthOf(&Stats::kernels_launched, [&] { materialize(slope); }), 1);
  EXPECT_TRUE(holds(y, {1, 4, 9}));
  EXPECT_TRUE(holds(slope, {30, 50, 70}));
  EXPECT_TRUE(holds(grad(sum(slope), {w})[0], {20, 20, 20}));
  EXPECT_FALSE(steps(w.detach()).requiresGrad());
}

TEST_F(AutogradTest, CustomGradientGetsTheOutputAndMayGiveNothing) {
  Tensor y = withGradient({w * 2, w}, first,
                          [](const Tensors &, const Tensor &output,
                             const Tensor &) { return Tensors{{}, output}; });
  EXPECT_TRUE(holds(grad(sum(y), {w})[0], {2, 4, 6}));
}

TEST_F(AutogradTest, FailedSweepChangesNothing) {
  Tensors answer;
  Tensor loss =
      sum(w * withGradient({w}, first, [&](auto &&...) { return answer; }));
  auto sweep = [&] { loss.backward(); };
  EXPECT_TRUE(fails(sweep, Error::Kind::Value, {"withGradient", "0 tensors"}));
  answer = {ones({2})};
  EXPECT_TRUE(fails(sweep, Error::Kind::Value, {"float32[2]", "float32[3]"}));
  EXPECT_TRUE(isGradEnabled());
  answer = {ones({3})};
  sweep();
  EXPECT_TRUE(holds(w.grad(), {2, 3, 4}));
}

TEST_F(AutogradTest, CustomGradientMayHoldTheLastHandleOfALeaf) {
  Tensor y =
      withGradient({w}, first, [leaf = ones({3}).requireGrad()](auto &&...) {
        return Tensors{leaf};
      });
  Tensor view = y[0];
  EXPECT_TRUE(holds(view * 2, {2}));
  // Now only the view's outdated step leads to the function.
  y.assign(w * 3);
  EXPECT_TRUE(holds(grad(view, {w})[0], {3, 0, 0}));
}

} // namespace
} // namespace latten::test
