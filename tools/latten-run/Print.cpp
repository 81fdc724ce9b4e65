//===- Print.cpp - Results as text ----------------------------------------===//

#include "Print.h"

#include "latten/Support/Scalar.h"

#include <charconv>
#include <ostream>

using namespace latten;

static void printElement(std::ostream &stream, DType type, const char *data) {
  Scalar element = Scalar::load(type, data);
  if (!isFloat(type)) {
    stream << element;
    return;
  }
  char text[32];
  std::to_chars_result written =
      type == DType::Float64
          ? std::to_chars(text, std::end(text), element.as<double>())
          : std::to_chars(text, std::end(text), element.as<float>());
  stream << std::string_view(text, written.ptr);
}

/// Prints the elements at `data`, and moves it past them.
static void printAxes(std::ostream &stream, DType type,
                      std::span<const int64_t> sizes, const char *&data) {
  if (sizes.empty()) {
    printElement(stream, type, data);
    data += sizeOf(type);
    return;
  }
  stream << '[';
  for (int64_t i = 0; i < sizes.front(); ++i) {
    stream << (i ? ", " : "");
    printAxes(stream, type, sizes.subspan(1), data);
  }
  stream << ']';
}

void latten::printArray(std::ostream &stream, const TensorDesc &desc,
                        const char *data) {
  stream << desc << " = ";
  if (desc.numElements() == 0)
    stream << "[]";
  else
    printAxes(stream, desc.dtype, desc.shape, data);
  stream << '\n';
}
