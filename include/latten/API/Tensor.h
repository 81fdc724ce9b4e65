//===- Tensor.h - The handle that users compute with ------------*- C++ -*-===//

#ifndef LATTEN_API_TENSOR_H
#define LATTEN_API_TENSOR_H

#include "latten/API/Number.h"
#include "latten/Support/Device.h"
#include "latten/Support/Error.h"
#include "latten/Support/Ref.h"
#include "latten/Support/Shape.h"

#include <variant>

namespace latten {

struct HostArray;
class Operand;
class TensorImpl;
void retain(TensorImpl *impl);
void release(TensorImpl *impl);

/// Python's `start:stop:step`. `Slice{}` is a whole axis, `Slice{1, -1}` drops
/// both ends, and `Slice{{}, {}, -1}` reverses. Bounds are clamped.
struct Slice {
  std::optional<int64_t> start = std::nullopt;
  std::optional<int64_t> stop = std::nullopt;
  int64_t step = 1;
};

struct NewAxisType {};
struct EllipsisType {};
/// As an index, adds an axis of size 1.
inline constexpr NewAxisType NewAxis;
/// As an index, stands for as many whole axes as the others leave.
inline constexpr EllipsisType Ellipsis;

/// One item between the brackets. A negative integer counts from the end.
using Index = std::variant<int64_t, Slice, NewAxisType, EllipsisType>;
template <typename T>
concept IndexItem = std::integral<T> || std::convertible_to<T, Index>;

/// A cheap handle on a tensor. Copies of a handle are the same tensor.
class Tensor {
public:
  /// No tensor. Using it throws.
  Tensor() = default;
  explicit Tensor(Ref<TensorImpl> impl) : impl(std::move(impl)) {}
  Tensor(const Tensor &) = default;
  Tensor(Tensor &&) noexcept = default;
  ~Tensor() = default;

  /// Assigning to a variable rebinds it, and assigning to a temporary writes:
  /// `x = y` changes no element, but `x[0] = y` does.
  Tensor &operator=(const Tensor &) & = default;
  Tensor &operator=(Tensor &&) & noexcept = default;
  // NOLINTBEGIN(misc-unconventional-assign-operator)
  void operator=(const Tensor &value) &&;
  void operator=(Tensor &&value) &&; // NOLINT(performance-noexcept-*)
  void operator=(const Number &value) &&;
  // NOLINTEND(misc-unconventional-assign-operator)

  /// Shares `array`, which must not change while work on it is pending. Its
  /// elements must be aligned and must not overlap, and bools must be 0 or 1.
  static Tensor borrow(const HostArray &array);

  bool defined() const { return static_cast<bool>(impl); }

  // These run nothing.
  const TensorDesc &desc() const;
  DType dtype() const { return desc().dtype; }
  Device device() const;
  const Shape &shape() const { return desc().shape; }
  int rank() const { return desc().rank(); }
  int64_t numElements() const { return desc().numElements(); }
  /// The size of `axis`, which counts from the end if it is negative.
  int64_t size(int64_t axis) const;
  /// The distance between neighbours on each axis, in elements.
  Dims strides() const;
  bool isContiguous() const;
  bool isMaterialized() const;
  /// Whether both are views of one storage, even if of different parts.
  bool aliases(const Tensor &other) const;

  // These compute the value if it is still pending.
  /// The one element, converted to `T`.
  template <typename T>
  T item() const {
    return scalar().as<T>();
  }
  Scalar scalar() const;
  /// The elements in row-major order, converted to `T`.
  template <typename T>
  std::vector<T> toVector() const {
    using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
    Tensor converted = readAs(dtypeOf<T>());
    std::vector<Stored> values(numElements());
    converted.copyTo(values.data());
    if constexpr (std::is_same_v<T, bool>)
      return {values.begin(), values.end()};
    else
      return values;
  }
  /// Copies the elements, unconverted and in row-major order, to `destination`.
  void copyTo(void *destination) const;
  /// This tensor if it is on `target`, and else a copy there, through which
  /// gradients pass.
  Tensor to(Device target) const;
  /// The address, on its device, of the first element; `strides` leads to the
  /// others. It is valid while this tensor exists and no alias of it is
  /// written.
  const void *data() const;

  /// A view: `x[0]`, `x[Slice{1, -1}]`, `x[Ellipsis, NewAxis, 2]`.
  template <IndexItem... Items>
  Tensor operator[](const Items &...items) const {
    auto toIndex = []<typename T>(const T &item) -> Index {
      if constexpr (std::integral<T>)
        return static_cast<int64_t>(item);
      else
        return item;
    };
    return index(std::array<Index, sizeof...(Items)>{toIndex(items)...});
  }
  Tensor index(std::span<const Index> indices) const;

  /// Writes `value`, broadcast and cast to this tensor, through every alias.
  void assign(const Operand &value) const;

  /// An alias with no history, which needs no gradient.
  Tensor detach() const;
  /// Makes this leaf collect gradients, and returns it.
  Tensor requireGrad(bool required = true) const;
  bool requiresGrad() const;
  /// Adds the gradient of this one-element tensor to the `grad` of each leaf.
  void backward(bool retainGraph = false, bool createGraph = false) const;
  /// What `backward` has accumulated; undefined if nothing has.
  Tensor grad() const;
  void clearGrad() const;

  /// The implementation. Throws if the tensor is undefined.
  TensorImpl &getImpl() const;
  /// What this handle points to: null, the implementation, or a proxy for it.
  TensorImpl *getHandle() const { return impl.get(); }

private:
  /// This tensor, materialized, as elements of `type`.
  Tensor readAs(DType type) const;

  Ref<TensorImpl> impl;
};

/// An argument that may be a tensor or a number. It owns no `Tensor` or
/// `Number`.
class Operand {
public:
  Operand(const Tensor &tensor) : value(&tensor) {}
  Operand(Scalar scalar) : value(scalar) {}
  Operand(const Number &number) : value(&number) {}
  template <typename T>
    requires std::is_arithmetic_v<T>
  Operand(T number) : value(Scalar(number)) {}

  bool isScalar() const {
    return !std::holds_alternative<const Tensor *>(value);
  }
  const Tensor &tensor() const { return *std::get<const Tensor *>(value); }
  Number number() const {
    const auto *given = std::get_if<const Number *>(&value);
    return given ? **given : std::get<Scalar>(value);
  }

private:
  std::variant<const Tensor *, const Number *, Scalar> value;
};

/// One axis, a list of axes or all of them. Negative axes count from the end.
class Axes {
public:
  template <std::integral T>
    requires(!std::is_same_v<T, bool>)
  Axes(T axis) : list({static_cast<int64_t>(axis)}) {}
  Axes(std::initializer_list<int64_t> axes) : list(axes) {}
  Axes(const std::vector<int64_t> &axes) : list(axes) {}
  Axes(const Dims &axes) : list(axes) {}
  static Axes all() {
    Axes axes(Dims{});
    axes.list.reset();
    return axes;
  }

  /// The axes as given; none for `all()`.
  const std::optional<Dims> &get() const { return list; }

private:
  std::optional<Dims> list;
};

/// Prints the elements as nested lists, eliding the middle of a large tensor.
std::ostream &operator<<(std::ostream &stream, const Tensor &tensor);

} // namespace latten

#endif // LATTEN_API_TENSOR_H
