//===- Fixture.cpp - Inputs and checks for API tests ----------------------===//

#include "Harness/Fixture.h"

#include <cmath>
#include <iomanip>
#include <numeric>

using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;

namespace latten::test {

//===----------------------------------------------------------------------===//
// Inputs
//===----------------------------------------------------------------------===//

std::vector<Real> edgeValues(DType type) {
  if (type == Bool)
    return {0, 1};
  const TypeTraits &traits = traitsOf(type);
  Real top = traits.highest();
  std::vector<Real> magnitudes = {0, 1, 2, 3, 7, 41, 100, top};
  if (traits.isFloat()) {
    Real tiny = ulp(type, 0);
    magnitudes.insert(magnitudes.end(),
                      {tiny, 5 * tiny, tiny / ulp(type, 1), 1e-3L, 0.1L, 0.5L,
                       0.75L, 1 + ulp(type, 1), 1.5L, 2.5L, std::sqrt(top),
                       1 / ulp(type, 1) - 0.5L, Inf});
  } else {
    magnitudes.insert(magnitudes.end(),
                      {traits.bits - 1.0L, Real(traits.bits), top / 3, top / 2,
                       top / 2 + 1, top - 1, top + 1});
  }
  std::vector<Real> values;
  for (Real magnitude : magnitudes) {
    values.push_back(convert(type, magnitude));
    if (traits.lowest() < 0)
      values.push_back(convert(type, -magnitude));
  }
  if (traits.isFloat())
    values.push_back(NaN);
  return values;
}

// The standard distributions differ between libraries; the engine does not.
int64_t Fixture::between(int64_t low, int64_t high) {
  return low + static_cast<int64_t>(engine() % (high - low + 1));
}

Twin Fixture::sample(DType type, const Sizes &shape, Values values) {
  return upload(Array::generate(type, shape, [&](const Sizes &) {
    if (type == Bool)
      return Real(between(0, 1));
    bool isSigned = traitsOf(type).lowest() < 0;
    if (values == Values::Small)
      return Real(between(isSigned ? -4 : 0, 4));
    if (values == Values::Units)
      return between(0, countOf(shape) / 4) == 0 ? 2.0L
             : isSigned && between(0, 1)         ? -1.0L
                                                 : 1.0L;
    return traitsOf(type).isFloat() ? convert(type, engine() * 0x1p-61L - 4)
                                    : wrap(type, engine());
  }));
}

Twin Fixture::sample(DType type, const Sizes &shape, Arrangement arrangement,
                     Values values) {
  Sizes stored = shape;
  Sizes axes(shape.size());
  std::iota(axes.rbegin(), axes.rend(), 0);
  switch (arrangement) {
  case Arrangement::Dense:
    break;
  case Arrangement::Strided:
    for (int64_t &size : stored)
      size = 2 * size + 1;
    return slice(sample(type, stored, values),
                 std::vector(shape.size(), Slice{1, {}, 2}));
  case Arrangement::Flipped:
    return flip(sample(type, shape, values), axes);
  case Arrangement::Transposed:
    std::ranges::reverse(stored);
    return permute(sample(type, stored, values), axes);
  case Arrangement::Broadcast:
    if (!stored.empty())
      stored[between(0, std::ssize(stored) - 1)] = 1;
    return broadcast(sample(type, stored, values), shape);
  }
  return sample(type, shape, values);
}

Twin Fixture::sampleIndices(int64_t size, const Sizes &shape, DType type) {
  return upload(Array::generate(type, shape, [&](const Sizes &) {
    return Real(between(traitsOf(type).lowest() < 0 ? -size : 0, size - 1));
  }));
}

//===----------------------------------------------------------------------===//
// Checks
//===----------------------------------------------------------------------===//

std::vector<std::byte> bytesOf(const Tensor &tensor) {
  std::vector<std::byte> bytes(tensor.desc().numBytes());
  tensor.copyTo(bytes.data());
  return bytes;
}

AssertionResult matches(const Tensor &tensor, const Array &expected) {
  TensorDesc desc{expected.dtype, expected.shape};
  if (tensor.desc() != desc)
    return AssertionFailure() << toText("is ", tensor.desc(), ", not ", desc);
  Array actual = Array::decode(desc.dtype, expected.shape, bytesOf(tensor));
  constexpr int mostShown = 4;
  int wrong = 0;
  std::string details;
  forEachIndex(expected.shape, [&](const Sizes &index) {
    const Element &element = expected.at(index);
    Real value = actual.at(index).value;
    if (!element.accepts(desc.dtype, value) && wrong++ < mostShown)
      details += toText("\n  ", Dims(index), " is ", std::setprecision(20),
                        value, ", not ", element.value, std::setprecision(2),
                        " within ", double(element.slack));
  });
  if (wrong == 0)
    return AssertionSuccess();
  return AssertionFailure() << toText(wrong, " wrong in ", desc, details);
}

AssertionResult holds(const Tensor &tensor, const std::vector<Real> &values) {
  if (tensor.numElements() != std::ssize(values))
    return AssertionFailure() << toText(tensor.desc(), " does not have ",
                                        values.size(), " elements");
  Array expected{
      tensor.dtype(), {tensor.shape().begin(), tensor.shape().end()}, {}};
  for (Real value : values)
    expected.elements.emplace_back(traitsOf(expected.dtype).isFloat()
                                       ? convert(expected.dtype, value)
                                       : value);
  return matches(tensor, expected);
}

AssertionResult holds(const Tensor &tensor, std::string_view desc,
                      const std::vector<Real> &values) {
  if (toText(tensor.desc()) != desc)
    return AssertionFailure() << toText("is ", tensor.desc(), ", not ", desc);
  return holds(tensor, values);
}

AssertionResult fails(const std::function<void()> &call, Error::Kind kind,
                      const std::vector<std::string> &words) {
  try {
    call();
  } catch (const Error &error) {
    std::string message = error.what();
    if (error.kind() != kind)
      return AssertionFailure()
             << toText('"', message, "\" has the kind ", int(error.kind()),
                       ", not ", int(kind));
    for (const std::string &word : words)
      if (message.find(word) == std::string::npos)
        return AssertionFailure()
               << toText('"', message, "\" does not say \"", word, '"');
    return AssertionSuccess();
  }
  return AssertionFailure() << "nothing was thrown";
}

int64_t growthOf(int64_t Stats::*counter, const std::function<void()> &call) {
  int64_t before = stats().*counter;
  call();
  return stats().*counter - before;
}

void Fixture::check(Twin twin) {
  constexpr size_t longestQueue = 64;
  queue.push_back(std::move(twin));
  if (queue.size() == longestQueue)
    flush();
}

void Fixture::flush() {
  std::vector<Twin> twins = std::exchange(queue, {});
  std::vector<Tensor> tensors;
  for (const Twin &twin : twins)
    tensors.push_back(twin.tensor);
  materialize(tensors);
  for (const Twin &twin : twins)
    if (AssertionResult result = matches(twin.tensor, twin.array); !result)
      ADD_FAILURE() << twin.text << ": " << result.message();
}

void Fixture::TearDown() {
  EXPECT_NO_THROW(flush());
  setOptions(savedOptions);
}

void CpuFixture::SetUp() {
  try {
    setOption(&Options::cpu, GetParam());
  } catch (const Error &error) {
    GTEST_SKIP() << error.what();
  }
}

std::vector<const char *> cpusToTest() {
  if (getDefaultDevice().isCUDA())
    return {"native"};
  return {"avx512", "avx2", "sse4.2", "neon"};
}

std::string cpuTestName(const testing::TestParamInfo<const char *> &info) {
  std::string name = info.param;
  std::erase(name, '.');
  return name;
}

} // namespace latten::test
