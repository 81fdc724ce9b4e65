//===- CompileLog.cpp - Why a program was new -----------------------------===//

#include "CompileLog.h"
#include "latten/Support/Format.h"

#include "llvm/ADT/StringExtras.h"

using namespace latten;
using Contents = ProgramKey::Contents;
using Value = ProgramKey::Value;

static constexpr size_t MaxRecent = 64;

static llvm::ArrayRef<Value> opsOf(const Contents &program) {
  return llvm::ArrayRef(program.values).drop_front(program.numInputs);
}

static std::string listNumbers(llvm::ArrayRef<int64_t> numbers) {
  return "[" + llvm::join(llvm::map_range(numbers, llvm::itostr), ", ") + "]";
}

static std::string describeAttribute(const Attributes &attrs,
                                     const AttrInfo &attr) {
  switch (attr.kind) {
  case AttrKind::Int:
    return toText(attrs.getInt(attr.name));
  case AttrKind::Ints:
    return listNumbers(attrs.getInts(attr.name));
  case AttrKind::DType:
    return toText(attrs.getDType(attr.name));
  case AttrKind::Flag:
    return attrs.getFlag(attr.name) ? "true" : "false";
  case AttrKind::ReduceOp:
    return toText(nameOf(attrs.getReduceOp(attr.name)));
  case AttrKind::Splat:
    break;
  }
  auto [desc, bits] = attrs.getSplat(attr.name);
  return toText(desc, " of ", Scalar::fromBits(desc.dtype, bits));
}

static std::string describeInput(const Value &input) {
  TensorDesc desc{input.dtype, input.attributes};
  return toText(input.isScalar ? "a number for " : "", desc);
}

static std::string describeLife(const Value &value) {
  if (value.isReused)
    return "held since an earlier program";
  return value.isLive ? "held by a handle" : "not held";
}

static bool isDynamic(OpKind kind) {
  return kind == OpKind::DynamicWindow || kind == OpKind::DynamicWrite;
}

/// The first difference of the most telling kind; empty if there is none.
static std::string findDifference(const Contents &now, const Contents &then) {
  auto nameOp = [&](size_t number) {
    return toText("op ", number, " (", getOpInfo(opsOf(now)[number].kind).name,
                  ")");
  };
  for (auto [number, op, old] :
       llvm::enumerate(opsOf(now).take_front(opsOf(then).size()),
                       opsOf(then).take_front(opsOf(now).size()))) {
    if (op.kind != old.kind && isDynamic(op.kind))
      return toText("the offset of op ", number, " (", getOpInfo(old.kind).name,
                    ") has changed, and is an argument from now on");
    if (op.kind != old.kind)
      return toText("op ", number, " is ", getOpInfo(op.kind).name,
                    ", and was ", getOpInfo(old.kind).name);
  }
  if (opsOf(now).size() != opsOf(then).size())
    return toText("it has ", opsOf(now).size(), " ops, and had ",
                  opsOf(then).size());
  if (now.numInputs != then.numInputs)
    return toText("it has ", now.numInputs, " inputs, and had ",
                  then.numInputs);

  for (size_t number = 0; number < now.numInputs; ++number)
    if (std::string own = describeInput(now.values[number]),
        old = describeInput(then.values[number]);
        own != old)
      return toText("input ", number, " is ", own, ", and was ", old);
  for (auto [number, op, old] : llvm::enumerate(opsOf(now), opsOf(then))) {
    for (const AttrInfo &attr : getOpInfo(op.kind).attributes)
      if (std::string own = describeAttribute({op.kind, op.attributes}, attr),
          earlier = describeAttribute({old.kind, old.attributes}, attr);
          own != earlier)
        return toText("'", attr.name, "' of ", nameOp(number), " is ", own,
                      ", and was ", earlier);
    if (op.operands != old.operands || op.resultIndex != old.resultIndex)
      return toText(nameOp(number), " reads other values than it did");
  }
  if (now.results != then.results)
    return "other values are asked for";

  for (auto [number, value, old] : llvm::enumerate(now.values, then.values)) {
    std::string name = number < now.numInputs ? toText("input ", number)
                                              : nameOp(number - now.numInputs);
    if (value.isOwned != old.isOwned)
      return toText("the memory of ", name,
                    value.isOwned ? " is no longer shared" : " is now shared");
    if (describeLife(value) != describeLife(old))
      return toText(name, " is ", describeLife(value), ", and was ",
                    describeLife(old));
    if (value.isRepeated != old.isRepeated)
      return toText(name, value.isRepeated ? " is" : " is not",
                    " computed again");
    if (value.absorbed != old.absorbed)
      return toText("whether ", name, " absorbs a product has changed");
  }
  return "";
}

/// Counts the ops at the start that agree, and then what else does.
static std::pair<size_t, size_t> measureLikeness(const Contents &lhs,
                                                 const Contents &rhs) {
  size_t numOps = 0;
  for (auto [own, other] : llvm::zip(opsOf(lhs), opsOf(rhs))) {
    if (own.kind != other.kind && !isDynamic(own.kind))
      break;
    ++numOps;
  }
  size_t numDetails = lhs.values.size() == rhs.values.size();
  for (auto [own, other] : llvm::zip(lhs.values, rhs.values))
    numDetails +=
        own.dtype == other.dtype && own.attributes == other.attributes;
  return {numOps + (opsOf(lhs).size() == opsOf(rhs).size()), numDetails};
}

std::string CompileLog::explain(const ProgramKey &key) {
  Contents program = key.decode();
  std::optional<Contents> closest;
  for (const ProgramKey &other : recent)
    if (Contents earlier = other.decode();
        !closest ||
        measureLikeness(program, earlier) >= measureLikeness(program, *closest))
      closest = std::move(earlier);
  std::string reason =
      closest ? findDifference(program, *closest) : "it is the first";

  recent.push_back(key);
  if (recent.size() > MaxRecent)
    recent.pop_front();
  return reason.empty() ? "its plan had left the cache" : reason;
}
