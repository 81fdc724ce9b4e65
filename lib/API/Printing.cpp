//===- Printing.cpp - Tensors as text -------------------------------------===//

#include "Recording.h"

#include <charconv>
#include <cmath>

using namespace latten;

/// A larger tensor shows only this many items at each end of each axis.
static constexpr int64_t MostShownWhole = 1000;
static constexpr int64_t EdgeItems = 3;

/// The shortest text that reads back as the same element.
static std::string formatElement(Scalar value, DType type) {
  if (!isFloat(type))
    return toText(value);
  auto number = value.as<double>();
  if (std::isnan(number))
    return "nan";
  std::array<char, 32> text = {};
  auto print = [&](auto... arguments) {
    return std::to_chars(text.begin(), text.end(), arguments...).ptr;
  };
  for (int digits = 1; isHalf(type); ++digits) {
    double shortened = 0;
    std::from_chars(text.begin(),
                    print(number, std::chars_format::general, digits),
                    shortened);
    if (Scalar(shortened).toBits(type) == value.toBits(type))
      return {text.begin(), print(shortened)};
  }
  return {text.begin(),
          type == DType::Float32 ? print(value.as<float>()) : print(number)};
}

static void printAxis(std::ostream &stream, const Tensor &tensor,
                      const std::byte *first, int axis) {
  if (axis == tensor.rank()) {
    stream << formatElement(Scalar::load(tensor.dtype(), first),
                            tensor.dtype());
    return;
  }
  int inner = tensor.rank() - axis - 1;
  std::string separator =
      inner ? "," + std::string(inner, '\n') + std::string(axis + 1, ' ')
            : ", ";
  int64_t size = tensor.shape()[axis];
  int64_t stride = tensor.strides()[axis] * sizeOf(tensor.dtype());
  bool elides = tensor.numElements() > MostShownWhole && size > 2 * EdgeItems;
  stream << '[';
  for (int64_t item = 0; item < size; ++item) {
    if (elides && item == EdgeItems) {
      stream << separator << "...";
      item = size - EdgeItems;
    }
    stream << (item ? separator : "");
    printAxis(stream, tensor, first + item * stride, axis + 1);
  }
  stream << ']';
}

std::ostream &latten::operator<<(std::ostream &stream, const Tensor &given) {
  Tensor tensor = given.detach().to(Device::cpu());
  const auto *first = static_cast<const std::byte *>(tensor.data());
  if (tensor.numElements() == 0)
    return stream << "[]";
  printAxis(stream, tensor, first, 0);
  return stream;
}
