//===- Decompose.cpp - Rewrite what kernels do not handle -----------------===//

#include "Utils.h"

#include "IREmitter.h"
#include "latten/Ops/Softmax.h"
#include "latten/Transforms/Passes.h"

#include <numeric>

namespace latten {
#define GEN_PASS_DEF_DECOMPOSEPASS
#include "latten/Transforms/Passes.h.inc"
} // namespace latten

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

using namespace latten::terms;

/// The value of `op`, if an operand or its result has no elements.
static Term decomposeEmpty(IREmitter &emitter, PrimitiveOp op,
                           ArrayRef<Term> operands) {
  TensorDesc desc = getDesc(op->getResult(0));
  if (isa<ConcatOp>(op) || llvm::none_of(operands, [](Term operand) {
        return operand.desc().numElements() == 0;
      }))
    return {};
  if (hasClass(op, OpClass::Update))
    return operands[0];
  if (isa<SumOp, MatmulOp, AttendOp>(op))
    return emitter.constant(desc, 0);
  uint64_t identity = getIdentity(getCombiner(op.getKind()), desc.dtype);
  return emitter.constant(desc, Scalar::fromBits(desc.dtype, identity));
}

static Term decomposeConcat(IREmitter &emitter, ConcatOp op,
                            ArrayRef<Term> parts) {
  Term result =
      emitter.wrap(EmptyOp::create(emitter.getBuilder(), op.getType()));
  Layout place = Layout::dense(result.shape());
  for (Term part : parts) {
    place.shape = part.shape();
    // A producer stores more readily in its own shape than through a reshape.
    auto reshaped = emitter.unwrap(part).getDefiningOp<ReshapeOp>();
    if (place.shape.product() != 0 && reshaped && place.isContiguous()) {
      Term source = emitter.wrap(reshaped.getInput());
      Layout dense = Layout::dense(source.shape());
      dense.offset = place.offset;
      result = write(result, source, dense);
    } else if (place.shape.product() != 0) {
      result = write(result, part, place);
    }
    place.offset += place.shape[op.getAxis()] * place.strides[op.getAxis()];
  }
  return result;
}

static Term decomposeCheck(IREmitter &emitter, CheckIndexOp op, Term indices,
                           int64_t number) {
  int64_t size = op.getSize();
  constexpr int64_t none = std::numeric_limits<int64_t>::min();
  Dims axes = indices.shape();
  std::iota(axes.begin(), axes.end(), 0);
  Term offenders =
      select((-size <= indices) & (indices < size), indices.like(none),
             apply(OpKind::Maximum, {indices, indices.like(none + 1)}));
  ReportIndexOp::create(emitter.getBuilder(),
                        emitter.unwrap(reduce(OpKind::Max, offenders, axes)),
                        number);
  return select(indices < 0, indices + size, indices);
}

/// Tiles would be mostly padding if any of the three sizes is tiny.
static bool isBetterAsSum(Term lhs, Term rhs, bool depthVaries) {
  Shape shape = lhs.shape();
  return shape[shape.size() - 2] == 1 || rhs.shape().back() == 1 ||
         shape.back() <= (depthVaries ? 1 : MaxShortReduction);
}

static Term multiplyAsSum(Term lhs, Term rhs) {
  // The batch axes become one if the extra axis would not fit.
  Shape result = lhs.shape();
  int64_t depth = result.back();
  int64_t columns = rhs.shape().back();
  result[result.size() - 1] = columns;
  Shape batch = std::span(result).first(result.size() - 2);
  if (result.size() == MaxRank)
    batch = {batch.product()};
  int64_t rows = result[result.size() - 2];
  auto withBatch = [&](std::initializer_list<int64_t> sizes) {
    Shape shape = batch;
    for (int64_t size : sizes)
      shape.append(size);
    return shape;
  };
  Shape all = withBatch({rows, depth, columns});
  lhs = broadcast(reshape(lhs, withBatch({rows, depth, 1})), all);
  rhs = broadcast(reshape(rhs, withBatch({1, depth, columns})), all);
  return reshape(
      apply(OpKind::Sum, {lhs, rhs}, PackedAttrs(Dims{batch.size() + 1})),
      result);
}

static Term decomposeAccumulation(PrimitiveOp op, ArrayRef<Term> operands) {
  DType type = operands[0].dtype();
  bool asSum = isa<MatmulOp>(op) && isBetterAsSum(operands[0], operands[1],
                                                  op->hasAttr(VaryingAttrName));
  auto scatter = dyn_cast<ScatterOp>(*op);
  if ((!isHalf(type) && !asSum) || (scatter && !scatter.getAccumulate()))
    return {};
  SmallVector<Term, 2> wide;
  for (Term operand : operands)
    wide.push_back(convert(operand, computeType(operand.dtype())));
  return convert(asSum ? multiplyAsSum(wide[0], wide[1])
                       : apply(op.getKind(), wide, packAttributes(op)),
                 type);
}

static Term decomposeAttention(Term scores, Term values) {
  DType type = scores.dtype();
  Term weights = softmax(convert(scores, computeType(type)));
  values = convert(values, computeType(type));
  return convert(isBetterAsSum(weights, values, /*depthVaries=*/false)
                     ? multiplyAsSum(weights, values)
                     : apply(OpKind::Matmul, {weights, values}),
                 type);
}

/// A kernel of just `op`, which so has its operand and its result in memory.
static Value isolate(Operation *op) {
  OpBuilder builder(op);
  return createKernel(builder, op->getLoc(), op->getResult(0).getType(),
                      op->getOperand(0),
                      [&](OpBuilder &inner, ValueRange arguments) -> Value {
                        Operation *copy = inner.clone(*op);
                        copy->setOperands(arguments);
                        return copy->getResult(0);
                      })
      .getResult(0);
}

static void isolateCollective(Operation *op) {
  Collective collective = getCollective(op);
  Value input = op->getOperand(0);
  Value result = collective.numRanks > 1 ? isolate(op) : input;
  op->getResult(0).replaceAllUsesWith(collective.onlySends() ? input : result);
  op->erase();
}

static void decompose(PrimitiveOp op, int64_t checkNumber) {
  if (hasClass(op, OpClass::Collective))
    return isolateCollective(op);
  IREmitter emitter(op);
  for (Value result : op->getResults())
    if (getDesc(result).numElements() == 0)
      result.replaceAllUsesWith(
          EmptyOp::create(emitter.getBuilder(), result.getType()));
  if (getDesc(op->getResult(0)).numElements() == 0 && op->getNumResults() == 1)
    return op->erase();
  if (hasClass(op, OpClass::Pointwise) || hasClass(op, OpClass::View))
    return;

  Operation *before = op->getPrevNode();
  SmallVector<Term> operands;
  for (Value operand : op->getOperands())
    operands.push_back(emitter.wrap(operand));
  Term replacement = decomposeEmpty(emitter, op, operands);
  if (auto concat = dyn_cast<ConcatOp>(*op))
    replacement = decomposeConcat(emitter, concat, operands);
  else if (auto check = dyn_cast<CheckIndexOp>(*op))
    replacement = decomposeCheck(emitter, check, operands[0], checkNumber);
  else if (isa<SortOp>(op))
    replacement = emitter.wrap(isolate(op));
  else if (!replacement && isa<AttendOp>(op))
    replacement = decomposeAttention(operands[0], operands[1]);
  else if (!replacement &&
           isa<SumOp, ProdOp, CumsumOp, MatmulOp, ScatterOp>(op))
    replacement = decomposeAccumulation(op, operands);
  if (!replacement)
    return;
  for (Operation *made = op->getPrevNode(); made != before;
       made = made->getPrevNode())
    if (op->hasAttr(VaryingAttrName) && hasClass(made, OpClass::Reduction))
      made->setAttr(VaryingAttrName, emitter.getBuilder().getUnitAttr());
  op->getResult(0).replaceAllUsesWith(emitter.unwrap(replacement));
  op->erase();
}

namespace {
struct DecomposePass : latten::impl::DecomposePassBase<DecomposePass> {
  void runOnOperation() override {
    int64_t numChecks = 0;
    for (PrimitiveOp op :
         llvm::make_early_inc_range(getOperation().getOps<PrimitiveOp>()))
      decompose(op, isa<CheckIndexOp>(op) ? numChecks++ : 0);
    eraseDeadOps(getOperation());
  }
};
} // namespace
