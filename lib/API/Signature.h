//===- Signature.h - What a recording is for --------------------*- C++ -*-===//

#ifndef LATTEN_LIB_API_SIGNATURE_H
#define LATTEN_LIB_API_SIGNATURE_H

#include "latten/API/Tensor.h"
#include "latten/Support/Pool.h"

#include <string>

namespace latten {

/// All that a function can learn of its call without reading a number or a
/// captured tensor.
class Signature {
public:
  Signature(std::span<const Tensor> tensors, std::span<const Number> numbers,
            std::span<const int64_t> context);
  bool operator==(const Signature &) const = default;

  /// Each way in which this call differs from an `earlier` one, in words.
  std::vector<std::string> listDifferences(const Signature &earlier) const;

private:
  struct Argument {
    bool operator==(const Argument &) const = default;
    std::string describe(size_t position) const;

    /// None for an undefined tensor.
    std::optional<TensorDesc> desc;
    /// None if they are row-major. They decide whether a reshape is a view, and
    /// whether it is writable.
    std::optional<Dims> strides;
    Device device;
    bool needsGradient = false;
    /// Positions of arguments, which are its own if no earlier one is related.
    uint32_t firstSame = 0, firstAlias = 0;
  };

  bool isGradEnabled;
  Device defaultDevice;
  PooledVector<Argument> arguments;
  PooledVector<DType> numberTypes;
  PooledVector<int64_t> context;
};

} // namespace latten

#endif // LATTEN_LIB_API_SIGNATURE_H
