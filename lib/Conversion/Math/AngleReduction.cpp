//===- AngleReduction.cpp - Arguments of sin, cos and tan -----------------===//
//
// Cody-Waite reduction inline, and Payne-Hanek reduction for huge angles in a
// cold function that works one lane at a time, to keep it quick to compile.
//
//===----------------------------------------------------------------------===//

#include "AngleReduction.h"

#include "Coefficients.h"

#include "latten/Conversion/Math.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <array>
#include <numbers>

using namespace mlir;

namespace latten::formula {
namespace {

using OffsetAndQuadrant = SmallVector<Value, 2>;

/// Beyond this, three parts of pi or one of 1 / pi are too few.
Mask isHuge(Real angle) { return angle > angle.pick(0x1p19, 0x1p40); }

/// 192 bits of 1 / pi, starting `position` bits into inversePiWords.
std::array<Int, 3> inversePiWindow(Int position, size_t wordCount) {
  Emitter &emitter = *position.emitter;
  auto type = VectorType::get(static_cast<int64_t>(wordCount), position.type());
  Value table = emitter.constant(
      type, DenseElementsAttr::get(
                type, ArrayRef(inversePiWords).take_front(wordCount)));
  Int first = position >> 6;
  auto word = [&](int64_t i) -> Int {
    Value index = arith::IndexCastOp::create(emitter, emitter.getIndexType(),
                                             (first + i).value);
    return {{&emitter, vector::ExtractOp::create(emitter, table, index)}};
  };

  Int left = position & 63;
  Int right = 63 - left;
  std::array<Int, 3> window;
  Int current = word(0);
  for (int i = 0; i < 3; ++i) {
    Int next = word(i + 1);
    // Two shifts, because one by 64 would be poison.
    window[i] = (current << left) | (next >> 1 >> right);
    current = next;
  }
  return window;
}

/// The high and low words of a * b + addend.
std::pair<Int, Int> multiplyAdd(Int a, Int b, Int addend) {
  Emitter &emitter = *a.emitter;
  auto product = arith::MulUIExtendedOp::create(emitter, a.value, b.value);
  auto sum =
      arith::AddUIExtendedOp::create(emitter, product.getLow(), addend.value);
  Int carry{
      {&emitter, arith::ExtUIOp::create(emitter, a.type(), sum.getOverflow())}};
  return {Int{{&emitter, product.getHigh()}} + carry,
          Int{{&emitter, sum.getSum()}}};
}

template <typename OpTy>
Lanes convert(Lanes x, Type type) {
  if (x.type() == type)
    return x;
  return {x.emitter, OpTy::create(*x.emitter, type, x.value)};
}

/// Reduces one huge scalar, in f64 whatever its type.
OffsetAndQuadrant reduceHugeScalar(Real angle) {
  Type f64 = angle.emitter->getF64Type();
  Real wide{convert<arith::ExtFOp>(angle, f64)};
  auto toReal = [&](Int x) { return Real{convert<arith::SIToFPOp>(x, f64)}; };

  // The angle is significand * 2^(field - 1075). Bits of 1 / pi before the
  // window only add whole turns, and bit 63 of the table has the weight 1.
  Int bits = toBits(atMost(wide, angle.pick(0x1p128, infinity)));
  Int significand = (bits & wide.fractionMask()) | (wide.fractionMask() + 1);
  Int position = (bits >> 52) - (1075 - 63);
  std::array<Int, 3> window = inversePiWindow(position, angle.pick(6, 20));

  // angle / pi modulo 2 with 127 fraction bits, which is also the number of
  // quarter turns modulo 4 with 126.
  Int carry = multiplyAdd(significand, window[2], bits.constant(0)).first;
  auto [overflow, low] = multiplyAdd(significand, window[1], carry);
  Int high = significand * window[0] + overflow;
  Int quadrant = (high + (int64_t{1} << 61)) >> 62;
  Int fraction = high - (quadrant << 62);

  Real head = toReal(fraction);
  Int missed = fraction - Int{convert<arith::FPToSIOp>(head, high.type())};
  Real tail = fma(toReal(low >> 1), 0x1p-63, toReal(missed));
  ArrayRef<double> pi = piParts.f64;
  Real offset = fma(head, pi[0], fma(tail, pi[0], head * pi[1])) * 0x1p-63;
  offset = select(wide < infinity, offset, notANumber);

  Type bitsType = angle.emitter->getIntegerType(angle.width());
  return {convert<arith::TruncFOp>(offset, angle.type()).value,
          convert<arith::TruncIOp>(quadrant, bitsType).value};
}

/// Emits `condition ? replace() : usual`.
ValueRange replaceIf(Emitter &emitter, Value condition, ValueRange usual,
                     function_ref<OffsetAndQuadrant()> replace) {
  auto branch = scf::IfOp::create(
      emitter, condition,
      [&](OpBuilder &, Location) { scf::YieldOp::create(emitter, replace()); },
      [&](OpBuilder &, Location) { scf::YieldOp::create(emitter, usual); });
  return branch.getResults();
}

/// Replaces the lanes of `reduced` in which `angle` is huge.
OffsetAndQuadrant reduceHugeLanes(Real angle, ValueRange reduced) {
  auto type = dyn_cast<VectorType>(angle.type());
  if (!type)
    return reduceHugeScalar(angle);

  Emitter &emitter = *angle.emitter;
  auto index = [&](int64_t i) {
    return emitter.constant(emitter.getIndexType(), emitter.getIndexAttr(i));
  };
  auto reduceLane = [&](OpBuilder &, Location, Value lane, ValueRange carried) {
    Real scalar{
        {&emitter, vector::ExtractOp::create(emitter, angle.value, lane)}};
    auto insertReduced = [&] {
      OffsetAndQuadrant results = reduceHugeScalar(scalar);
      for (auto [result, into] : llvm::zip_equal(results, carried))
        result = vector::InsertOp::create(emitter, result, into, lane);
      return results;
    };
    scf::YieldOp::create(emitter, replaceIf(emitter, isHuge(scalar).value,
                                            carried, insertReduced));
  };
  return scf::ForOp::create(emitter, index(0), index(type.getNumElements()),
                            index(1), reduced, reduceLane)
      .getResults();
}

/// The function (angle, offset, quadrant) -> (offset, quadrant)
/// for the type of `angle`, which is added to the module on first use.
func::FuncOp getHugeAngleFunction(Real angle, TypeRange resultTypes) {
  std::string name = MathRoutinePrefix.str() + "reduce_huge_angle_";
  if (auto type = dyn_cast<VectorType>(angle.type()))
    name += "v" + std::to_string(type.getNumElements());
  name += angle.pick("f32", "f64");

  Operation *module = SymbolTable::getNearestSymbolTable(
      angle.emitter->getInsertionBlock()->getParentOp());
  if (Operation *known = SymbolTable::lookupSymbolIn(module, name))
    return cast<func::FuncOp>(known);

  auto builder = OpBuilder::atBlockBegin(&module->getRegion(0).front());
  auto function = func::FuncOp::create(
      builder, module->getLoc(), name,
      builder.getFunctionType({angle.type(), resultTypes[0], resultTypes[1]},
                              resultTypes));
  function.setPrivate();
  // `cold` makes LLVM keep the spills around the call out of the hot path.
  function->setAttr("passthrough",
                    builder.getStrArrayAttr({"cold", "noinline", "nounwind"}));

  Emitter emitter(function.getLoc(), *function.addEntryBlock());
  ValueRange arguments = function.getArguments();
  Real argument{{&emitter, arguments.front()}};
  func::ReturnOp::create(emitter,
                         reduceHugeLanes(argument, arguments.drop_front()));
  return function;
}

ReducedAngle reduceModerate(Real angle) {
  Real shifted = fma(angle, 2 * std::numbers::inv_pi, angle.roundingShift());
  Real n = shifted - angle.roundingShift();
  Real offset = angle;
  for (double part : angle.pick(piParts))
    offset = fma(n, -part / 2, offset);
  return {offset, toBits(shifted)};
}

} // namespace

ReducedAngle reduceAngle(Real angle) {
  Emitter &emitter = *angle.emitter;
  auto [offset, quadrant] = reduceModerate(angle);
  OffsetAndQuadrant moderate{offset.value, quadrant.value};
  func::FuncOp callee = getHugeAngleFunction(angle, ValueRange(moderate));
  auto call = [&]() -> OffsetAndQuadrant {
    return func::CallOp::create(emitter, callee,
                                {angle.value, moderate[0], moderate[1]})
        .getResults();
  };
  ValueRange results = replaceIf(emitter, any(isHuge(angle)), moderate, call);
  return {{{&emitter, results[0]}}, {{&emitter, results[1]}}};
}

} // namespace latten::formula
