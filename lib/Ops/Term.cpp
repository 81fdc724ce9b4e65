//===- Term.cpp - Formulas that either record or build IR -----------------===//

#include "latten/Ops/Term.h"

#include <numeric>

using namespace latten;
using llvm::ArrayRef;

Emitter::~Emitter() = default;

TensorDesc Term::desc() const {
  assert(emitter && "a gradient rule uses a value that was not saved");
  return emitter->describe(*this);
}

Term Term::like(Scalar value) const { return emitter->constant(desc(), value); }

Term Emitter::constant(const TensorDesc &desc, Scalar value) {
  return emit(OpKind::Constant, {},
              PackedAttrs(Splat{desc, value.toBits(desc.dtype)}));
}

Term Emitter::positions(const Shape &shape, int64_t axis) {
  Shape line = Shape::filled(shape.size(), 1);
  line[axis] = shape[axis];
  Term steps = emit(OpKind::Iota, {}, PackedAttrs(shape[axis]));
  return terms::broadcast(terms::reshape(steps, line), shape);
}

Term terms::apply(OpKind kind, ArrayRef<Term> operands,
                  ArrayRef<int64_t> attributes) {
  return operands.front().emitter->emit(kind, operands, attributes);
}

Term terms::convert(Term x, DType type) {
  return x.dtype() == type ? x : apply(OpKind::Cast, x, PackedAttrs(type));
}

Term terms::reshape(Term x, const Shape &shape) {
  return x.shape() == shape ? x : apply(OpKind::Reshape, x, PackedAttrs(shape));
}

Term terms::broadcast(Term x, const Shape &shape) {
  return x.shape() == shape ? x
                            : apply(OpKind::Broadcast, x, PackedAttrs(shape));
}

Term terms::reduce(OpKind kind, Term x, ArrayRef<int64_t> axes) {
  return axes.empty() ? x : apply(kind, x, PackedAttrs(axes));
}

Term terms::transpose(Term x) {
  Dims order = x.shape();
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[order.size() - 1], order[order.size() - 2]);
  return apply(OpKind::Permute, x, PackedAttrs(order));
}

Term terms::narrow(Term x, int64_t axis, int64_t start, int64_t size,
                   int64_t step) {
  Shape sizes = x.shape();
  Dims starts = Dims::filled(sizes.size(), 0);
  Dims steps = Dims::filled(sizes.size(), 1);
  starts[axis] = start;
  sizes[axis] = size;
  steps[axis] = step;
  return apply(OpKind::Slice, x, PackedAttrs(starts, sizes, steps));
}

Term terms::unreduce(Term x, const Shape &shape, ArrayRef<int64_t> axes) {
  Shape kept = shape;
  for (int64_t axis : axes)
    kept[axis] = 1;
  return broadcast(reshape(x, kept), shape);
}

Term terms::window(Term x, const Layout &layout) {
  return apply(OpKind::Window, x,
               PackedAttrs(layout.offset, layout.shape, layout.strides));
}

Term terms::write(Term dest, Term value, const Layout &layout) {
  return apply(OpKind::Write, {dest, value},
               PackedAttrs(layout.offset, layout.strides));
}
