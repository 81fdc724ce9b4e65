//===- Fixture.h - Inputs and checks for API tests --------------*- C++ -*-===//
//-*-===//

#ifndef LATTEN_UNITTESTS_HARNESS_FIXTURE_H
#define LATTEN_UNITTESTS_HARNESS_FIXTURE_H

#include "Harness/Twin.h"

#include <gtest/gtest.h>

#include <random>

namespace latten::test {

using enum DType;

/// Lengths on both sides of each vector width.
inline constexpr int64_t Lengths[] = {1,  3,  4,  5,  7,  8,  9,  15,
                                      16, 17, 31, 32, 33, 63, 64, 65};
/// A prime length that is worth several threads.
inline constexpr int64_t LongLength = 100003;

/// What a sample holds.
enum class Values : uint8_t {
  Small, ///< Whole numbers up to 4 in size, whose sums are exact.
  Units, ///< 1, -1 and a few 2s, whose products stay in range.
  Spread ///< Floats in (-4, 4), or integers from the whole range.
};

/// How a sample lies in memory.
enum class Arrangement : uint8_t {
  Dense,
  Strided,
  Flipped,
  Transposed,
  Broadcast
};
inline constexpr Arrangement AllArrangements[] = {
    Arrangement::Dense, Arrangement::Strided, Arrangement::Flipped,
    Arrangement::Transposed, Arrangement::Broadcast};

/// Zeros, the ends of the range, ties, subnormals and the like.
std::vector<Real> edgeValues(DType type);

std::vector<std::byte> bytesOf(const Tensor &tensor);
testing::AssertionResult matches(const Tensor &tensor, const Array &expected);
/// Compares with row-major `values`, which are rounded to the tensor's type.
testing::AssertionResult holds(const Tensor &tensor,
                               const std::vector<Real> &values);
/// As above, and the tensor's description must be `desc`, such as "int8[2]".
testing::AssertionResult holds(const Tensor &tensor, std::string_view desc,
                               const std::vector<Real> &values);
/// Whether `call` throws an `Error` of `kind` that mentions each of `words`.
testing::AssertionResult fails(const std::function<void()> &call,
                               Error::Kind kind,
                               const std::vector<std::string> &words);

/// How much `counter` grows during `call`.
int64_t growthOf(int64_t Stats::*counter, const std::function<void()> &call);

/// Seeds the samples, and restores the options after the test.
class Fixture : public testing::Test {
protected:
  void TearDown() override;

  /// A number from `low` to `high`, inclusive.
  int64_t between(int64_t low, int64_t high);
  Twin sample(DType type, const Sizes &shape, Values values = Values::Small);
  Twin sample(DType type, const Sizes &shape, Arrangement arrangement,
              Values values = Values::Small);
  /// Indices into an axis of `size`, half of them negative if `type` can be.
  Twin sampleIndices(int64_t size, const Sizes &shape, DType type = Int64);

  /// Queues a comparison, so that many results run as one program.
  void check(Twin twin);
  void check(std::string text, Tensor tensor, Array expected) {
    check({std::move(text), std::move(tensor), std::move(expected)});
  }
  /// Runs the queued comparisons. The end of the test does too.
  void flush();

  template <typename T>
  void setOption(T Options::*option, std::type_identity_t<T> value) {
    flush();
    Options options = getOptions();
    options.*option = std::move(value);
    setOptions(options);
  }

  std::mt19937_64 engine;

private:
  Options savedOptions = getOptions();
  std::vector<Twin> queue;
};

/// Runs each test under every `Options::cpu` that the host supports, or once if
/// the default device is a GPU.
class CpuFixture : public Fixture,
                   public testing::WithParamInterface<const char *> {
protected:
  void SetUp() override;
};

std::vector<const char *> cpusToTest();
std::string cpuTestName(const testing::TestParamInfo<const char *> &info);

#define LATTEN_FOR_EACH_CPU(Suite)                                             \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(cpusToTest()),           \
                           cpuTestName)
#define LATTEN_CPU_SUITE(Suite)                                                \
  class Suite : public CpuFixture {};                                          \
  LATTEN_FOR_EACH_CPU(Suite)

} // namespace latten::test

#endif // LATTEN_UNITTESTS_HARNESS_FIXTURE_H
