//===- HostMemory.cpp - Exchanging elements with other code ---------------===//

#include "Recording.h"

#include "llvm/Support/MathExtras.h"

using namespace latten;

namespace {
/// An array as a window on the elements from its lowest to its highest address.
struct Window {
  Layout layout;
  int64_t span = 0;
};
} // namespace

static Window findWindow(const Call &call, const HostArray &array) {
  const Shape &shape = array.desc.shape;
  call.checkShape(shape);
  Window window{Layout::dense(shape)};
  if (array.strides && array.strides->size() != shape.size())
    call.reject("the strides ", *array.strides, " do not suit ", array.desc);
  if (shape.product() == 0)
    return window;
  if (!array.data)
    call.reject("the address of ", array.desc, " is null");
  window.span = 1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    int64_t &stride = window.layout.strides[axis];
    if (array.strides && shape[axis] > 1)
      stride = (*array.strides)[axis];
    int64_t reach = 0;
    if (llvm::MulOverflow(stride, shape[axis] - 1, reach) ||
        reach < -MaxElements || reach > MaxElements)
      call.reject("the stride ", stride, " reaches past 2^48 elements");
    window.span += std::abs(reach);
    window.layout.offset -= std::min<int64_t>(reach, 0);
  }
  return window;
}

Tensor latten::fromHost(const HostArray &array) {
  Layout layout = findWindow(Call("fromHost", {}), array).layout;
  const auto *first = static_cast<const std::byte *>(array.data);
  auto bytes = static_cast<size_t>(array.desc.numBytes());
  Memory packed;
  if (bytes && !layout.isContiguous()) {
    packed = Memory::allocate(array.desc.numBytes());
    copyElements(first, layout, array.desc.dtype, packed.data);
    first = packed.data;
  }
  return fromBytes({first, bytes}, array.desc.shape, array.desc.dtype);
}

Tensor Tensor::borrow(const HostArray &array) {
  Call call("borrow", {});
  auto [layout, span] = findWindow(call, array);
  if (span == 0)
    return fromBytes({}, array.desc.shape, array.desc.dtype, Device::cpu());
  int64_t bytes = sizeOf(array.desc.dtype);
  if (reinterpret_cast<uintptr_t>(array.data) % bytes)
    call.reject("the elements of ", array.desc, " are not aligned; copy them");
  if (!layout.isNested())
    call.reject("the strides ", layout.strides, " of ", array.desc,
                " overlap; copy the elements");

  auto *lowest = static_cast<std::byte *>(const_cast<void *>(array.data)) -
                 layout.offset * bytes;
  TensorDesc stored = array.desc;
  if (!layout.isContiguous())
    stored.shape = {span};
  Memory memory{Buffer::borrow(lowest, span * bytes, array.owner), lowest};
  Tensor base = wrapStored(stored, std::move(memory));
  // Always a view, whose value a write copies instead of taking it over.
  if (layout.isContiguous())
    return base.detach();
  return viewOf(base, OpKind::Window,
                PackedAttrs(layout.offset, layout.shape, layout.strides));
}

HostArray latten::toHost(const Tensor &tensor) {
  if (tensor.device().isCUDA())
    return toHost(tensor.detach().to(Device::cpu()));
  Ref<Node> storage;
  // Another thread may write while this one waits for the value.
  do {
    materialize(tensor);
    storage = tensor.getImpl().getStorage();
  } while (!storage->isStored());
  const Memory &memory = storage->getMemory();
  Layout layout = tensor.getImpl().getLayout();
  // No program is given a buffer that something else holds.
  return {memory.data + layout.offset * sizeOf(tensor.dtype()), tensor.desc(),
          layout.strides, std::make_shared<Ref<Buffer>>(memory.buffer)};
}
