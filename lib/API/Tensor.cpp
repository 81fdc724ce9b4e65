//===- Tensor.cpp - Reading, indexing and writing a tensor ----------------===//

#include "Recording.h"

#include <cstring>

using namespace latten;

TensorImpl &Tensor::getImpl() const {
  if (!impl)
    fail("the tensor is undefined: it was default-constructed or moved from");
  return impl->resolve();
}

const TensorDesc &Tensor::desc() const { return getImpl().getDesc(); }

Device Tensor::device() const { return getImpl().getDevice(); }

int64_t Tensor::size(int64_t axis) const {
  return shape()[Call("size", {*this}).axis(axis, rank())];
}

Dims Tensor::strides() const { return getImpl().getLayout().strides; }
bool Tensor::isContiguous() const { return getImpl().isContiguous(); }
bool Tensor::isMaterialized() const {
  if (Recorder *recorder = Recorder::get())
    recorder->giveUp("it asks whether a tensor is materialized");
  return getImpl().getStorage()->isStored();
}
bool Tensor::aliases(const Tensor &other) const {
  if (Recorder *recorder = Recorder::get()) {
    recorder->noteQuery(*this);
    recorder->noteQuery(other);
  }
  return getImpl().aliases(other.getImpl());
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

const void *Tensor::data() const {
  materialize(*this);
  return getImpl().getStorage()->getMemory().data +
         getImpl().getOffset() * sizeOf(dtype());
}

Scalar Tensor::scalar() const {
  if (numElements() != 1)
    Call("item", {*this}).reject("needs exactly one element");
  uint64_t bits = 0;
  copyTo(&bits);
  return Scalar::fromBits(dtype(), bits);
}

Tensor Tensor::to(Device target) const {
  Device source = device();
  if (target == source)
    return *this;
  Recorder::forbidRead();
  DeviceScope checksTarget(target);
  Tensor dense = isContiguous() ? *this : clone(*this);
  Ref<Node> storage = dense.getImpl().getStorage();
  evaluate(storage);
  Memory first = storage->getMemory().advance(dense.getImpl().getOffset() *
                                              sizeOf(dtype()));
  // A fault travels with the copy, to be thrown when that is read.
  Traced copy{Node::createStored(desc(),
                                 first.copyTo(target, desc().numBytes()),
                                 storage->getFault()),
              nullptr};
  if (Ref<History> history = gradEnabled() ? getImpl().getHistory() : nullptr)
    copy.history = History::createTransfer(
        history, target,
        [source](llvm::ArrayRef<Traced>, const Traced &,
                 const Traced &gradient) {
          return llvm::SmallVector<Traced>{
              wrap(gradient).to(source).getImpl().read()};
        });
  return Tensor(TensorImpl::createBase(std::move(copy)));
}

Tensor Tensor::readAs(DType type) const {
  NoGradScope noHistory;
  Tensor converted = castTo(*this, type);
  materialize({*this, converted});
  return converted;
}

void latten::copyElements(const std::byte *first, const Layout &layout,
                          DType dtype, std::byte *destination) {
  int64_t bytes = sizeOf(dtype);
  for (int64_t element = 0, count = layout.shape.product(); element < count;
       ++element) {
    int64_t offset = 0;
    for (int64_t axis = layout.shape.size() - 1, rest = element; axis >= 0;
         --axis) {
      offset += rest % layout.shape[axis] * layout.strides[axis];
      rest /= layout.shape[axis];
    }
    std::memcpy(destination + element * bytes, first + offset * bytes, bytes);
  }
}

void Tensor::copyTo(void *destination) const {
  // A kernel is faster for any layout, once it has enough to repay compiling
  // it.
  constexpr int64_t mostCopiedByLoop = 1 << 16;
  const auto *source = static_cast<const std::byte *>(data());
  if (numElements() == 0)
    return;
  if (isContiguous())
    return getImpl()
        .getStorage()
        ->getMemory()
        .advance(getImpl().getOffset() * sizeOf(dtype()))
        .read(destination, desc().numBytes());
  if (numElements() > mostCopiedByLoop || device().isCUDA())
    return clone(detach()).copyTo(destination);
  copyElements(source, getImpl().getLayout(), dtype(),
               static_cast<std::byte *>(destination));
}

//===----------------------------------------------------------------------===//
// Indexing
//===----------------------------------------------------------------------===//

namespace {
struct Range {
  int64_t start, size, step;
};
} // namespace

/// Python's rules, on an axis of `size` elements.
static Range resolve(const Slice &slice, int64_t size) {
  int64_t step = std::clamp(slice.step, -MaxElements, MaxElements);
  int64_t lowest = step < 0 ? -1 : 0;
  int64_t highest = size + lowest;
  auto bound = [&](std::optional<int64_t> given, int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + size : *given, lowest,
                              highest)
                 : otherwise;
  };
  int64_t start = bound(slice.start, step < 0 ? highest : lowest);
  int64_t stop = bound(slice.stop, step < 0 ? lowest : highest);
  int64_t distance = step < 0 ? start - stop : stop - start;
  if (distance <= 0)
    return {0, 0, 1};
  int64_t count = (distance - 1) / std::abs(step) + 1;
  return {start, count, count == 1 ? 1 : step};
}

Tensor Tensor::index(std::span<const Index> indices) const {
  Call call("index", {*this});
  auto count = [&]<typename T>(T) {
    return llvm::count_if(indices, [](const Index &item) {
      return std::holds_alternative<T>(item);
    });
  };
  int64_t skipped = rank() - count(int64_t()) - count(Slice());
  if (skipped < 0)
    call.reject<Error::Kind::Index>("too many indices for rank ", rank());
  if (count(Ellipsis) > 1)
    call.reject<Error::Kind::Index>("at most one index can be an ellipsis");

  Dims starts, sizes, steps;
  Shape result;
  auto take = [&](Range range) {
    starts.append(range.start);
    sizes.append(range.size);
    steps.append(range.step);
  };
  auto takeSkipped = [&] {
    for (; skipped > 0; --skipped) {
      take({0, shape()[sizes.size()], 1});
      result.append(sizes.back());
    }
  };
  for (const Index &item : indices) {
    if (const auto *position = std::get_if<int64_t>(&item)) {
      int64_t size = shape()[sizes.size()];
      if (*position < -size || *position >= size)
        call.reject<Error::Kind::Index>("index ", *position,
                                        " is out of range for axis ",
                                        sizes.size(), " of size ", size);
      take({*position < 0 ? *position + size : *position, 1, 1});
    } else if (const auto *slice = std::get_if<Slice>(&item)) {
      if (slice->step == 0)
        call.reject("the step of a slice cannot be 0");
      take(resolve(*slice, shape()[sizes.size()]));
      result.append(sizes.back());
    } else if (std::holds_alternative<NewAxisType>(item)) {
      result.append(1);
    } else {
      takeSkipped();
    }
  }
  takeSkipped();

  bool isWhole = sizes == shape() && steps == Dims::filled(rank(), 1);
  if (isWhole)
    return reshape(*this, result);
  Tensor sliced =
      viewOf(*this, OpKind::Slice, PackedAttrs(starts, sizes, steps));
  return sizes == result ? sliced : reshape(sliced, result);
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

Tensor latten::coerceForWrite(const Call &call, const Operand &value,
                              const TensorDesc &desc) {
  if (!value.isScalar() && value.tensor().desc() == desc)
    return value.tensor();
  // As in NumPy, leading axes of size 1 do not count.
  Tensor trimmed = value.isScalar() ? Tensor() : value.tensor();
  while (trimmed.defined() && trimmed.rank() > desc.rank() &&
         trimmed.shape()[0] == 1)
    trimmed = squeeze(trimmed, 0);
  return makeTensor(call.coerce(trimmed.defined() ? trimmed : value, desc));
}

void latten::checkWritable(const Tensor &x) {
  // Whether this throws depends on which tensors are leaves.
  if (Recorder *recorder = Recorder::get())
    gradEnabled() && x.getImpl().needsGradient() ? recorder->noteQuery(x)
                                                 : recorder->touch(x);
  x.getImpl().checkWritable();
}

void Tensor::assign(const Operand &value) const {
  Tensor written =
      coerceForWrite(Call("assign", {*this, value}), value, desc());
  Recorder *recorder = Recorder::get();
  if (recorder)
    checkWritable(*this);
  getImpl().write(written.getImpl());
  if (recorder)
    recorder->noteWrite(*this, written);
  written = Tensor();
  cutIfDue(*Ref(&getImpl().peekStorage()));
}

// NOLINTBEGIN(misc-unconventional-assign-operator, performance-noexcept-*)
void Tensor::operator=(const Tensor &value) && { assign(value); }
void Tensor::operator=(Tensor &&value) && { assign(value); }
void Tensor::operator=(const Number &value) && { assign(value); }
// NOLINTEND(misc-unconventional-assign-operator, performance-noexcept-*)

const Tensor &latten::updateInPlace(const Tensor &target,
                                    const Tensor &result) {
  auto category = [](DType type) {
    return isInteger(type) + 2 * isFloat(type);
  };
  Call call("update in place", {target, result});
  if (result.shape() != target.shape())
    call.reject("the result has the shape ", result.shape(), ", not ",
                target.shape());
  if (category(result.dtype()) != category(target.dtype()))
    call.reject<Error::Kind::Type>(
        "a ", result.dtype(), " result cannot be stored as ", target.dtype());
  target.assign(result);
  return target;
}
