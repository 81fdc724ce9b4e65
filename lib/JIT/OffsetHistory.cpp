//===- OffsetHistory.cpp - Which slices of a program move -----------------===//

#include "OffsetHistory.h"
#include "KeyFamily.h"
#include "KeyShapes.h"
#include "latten/Ops/DynamicWindow.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/Hashing.h"

using namespace latten;
using llvm::ArrayRef;
using llvm::SmallVector;

/// Beyond this many, the history starts anew.
static constexpr size_t MaxPlaces = 1 << 14;

namespace {
/// A read or a write of a window that could lie elsewhere in `base`.
struct Movable {
  size_t value;
  int64_t base;
  Layout layout;
};
} // namespace

static bool takesPart(OpKind kind) {
  return kind == OpKind::Slice || kind == OpKind::Window ||
         kind == OpKind::SplitByRef;
}

/// Whether the value is in memory anyway. A slice of any other is computed
/// alone, which can be far less work.
static bool isInMemory(const ProgramKey::Contents &program, size_t number) {
  const ProgramKey::Value &value = program.values[number];
  if (number < program.numInputs)
    return !value.isScalar;
  OpClass opClass = getOpInfo(value.kind).opClass;
  return opClass > OpClass::View && opClass != OpClass::Gather;
}

static SmallVector<Movable, 0>
findMovables(const ProgramKey::Contents &program) {
  SmallVector<TensorDesc, 0> descs = inferDescs(program);
  llvm::DenseMap<int64_t, Movable> views;
  SmallVector<Movable, 0> movables;
  // A collective sends a fixed view as it is, but would need a copy of a moving
  // one.
  llvm::DenseSet<int64_t> sent;
  for (int64_t number = std::ssize(program.values); number-- > 0;) {
    const ProgramKey::Value &value = program.values[number];
    OpClass opClass = getOpInfo(value.kind).opClass;
    if (opClass == OpClass::Collective ||
        (opClass == OpClass::View && sent.contains(number)))
      sent.insert(value.operands[0]);
  }
  for (auto [number, value] : llvm::enumerate(program.values)) {
    if (value.kind == OpKind::Write) {
      Attributes attrs(value.kind, value.attributes);
      Layout layout{descs[value.operands[1]].shape, attrs.getDims("strides"),
                    attrs.getInt("offset")};
      if (layout.shape.product() != 0)
        movables.push_back({number, value.operands[0], layout});
    }
    if (getOpInfo(value.kind).opClass != OpClass::View ||
        descs[number].numElements() == 0)
      continue;
    int64_t input = value.operands[0];
    auto parent = views.find(input);
    if (parent == views.end() && !isInMemory(program, input))
      continue;
    Movable view = parent == views.end()
                       ? Movable{0, input, Layout::dense(descs[input].shape)}
                       : parent->second;
    std::optional<Layout> layout =
        view.layout.apply(value.kind, value.attributes, value.resultIndex);
    if (!layout || layout->isBroadcast() || !layout->isNested())
      continue;
    view = views[static_cast<int64_t>(number)] = {number, view.base, *layout};
    if (takesPart(value.kind) && !sent.contains(static_cast<int64_t>(number)))
      movables.push_back(view);
  }
  return movables;
}

static size_t hashWithoutOffsets(const ProgramKey::Contents &program,
                                 ArrayRef<Movable> movables) {
  SmallVector<int64_t, 512> words;
  for (auto [number, value] : llvm::enumerate(program.values)) {
    words.push_back(static_cast<int64_t>(value.kind) << 8 |
                    static_cast<int64_t>(value.dtype));
    llvm::append_range(words, value.operands);
    if (movables.empty() || movables.front().value != number) {
      llvm::append_range(words, value.attributes);
      continue;
    }
    llvm::append_range(words, movables.front().layout.shape);
    llvm::append_range(words, movables.front().layout.strides);
    movables = movables.drop_front();
  }
  return llvm::hash_combine_range(words);
}

/// Writes are counted apart from reads, of which a size may have fewer: a slice
/// that is the whole tensor is none.
static SmallVector<size_t, 0> listRoles(const ProgramKey::Contents &program,
                                        ArrayRef<Movable> movables) {
  size_t family = hashFamily(program);
  size_t numReads = 0, numWrites = 0;
  SmallVector<size_t, 0> roles;
  for (const Movable &movable : movables) {
    bool isWrite = program.values[movable.value].kind == OpKind::Write;
    roles.push_back(llvm::hash_combine(family, isWrite,
                                       isWrite ? numWrites++ : numReads++));
  }
  return roles;
}

static OffsetHistory::Moving makeDynamic(const ProgramKey::Contents &program,
                                         ArrayRef<Movable> moving) {
  OffsetHistory::Moving result;
  result.key.start(program.numInputs, program.values.size());
  for (auto [number, given] : llvm::enumerate(program.values)) {
    if (moving.empty() || moving.front().value != number) {
      result.key.addValue(given);
      continue;
    }
    const auto &[shape, strides, offset] = moving.front().layout;
    bool isWrite = given.kind == OpKind::Write;
    PackedAttrs attributes =
        isWrite ? PackedAttrs(strides) : PackedAttrs(shape, strides);
    ProgramKey::Value value = given;
    value.kind = isWrite ? OpKind::DynamicWrite : OpKind::DynamicWindow;
    value.attributes = attributes;
    value.resultIndex = 0;
    if (!isWrite)
      value.operands = moving.front().base;
    result.key.addValue(value);
    result.offsets.push_back(offset -
                             DynamicWindow(shape, strides).layout.offset);
    moving = moving.drop_front();
  }
  for (int64_t number : program.results)
    result.key.addResult(number);
  return result;
}

std::optional<OffsetHistory::Moving>
OffsetHistory::generalize(const ProgramKey &key) {
  ProgramKey::Contents program = key.decode();
  if (llvm::none_of(program.values, [](const ProgramKey::Value &value) {
        return takesPart(value.kind) || value.kind == OpKind::Write;
      }))
    return std::nullopt;
  SmallVector<Movable, 0> movables = findMovables(program);
  if (movables.empty())
    return std::nullopt;
  size_t hash = hashWithoutOffsets(program, movables);

  SmallVector<Movable, 0> moving;
  {
    std::lock_guard lock(mutex);
    if (numPlaces > MaxPlaces && !programs.contains(hash)) {
      programs.clear();
      movingRoles.clear();
      numPlaces = 0;
    }
    std::vector<Place> &places = programs[hash];
    if (places.empty()) {
      for (auto [movable, role] :
           llvm::zip(movables, listRoles(program, movables)))
        places.push_back(
            {movable.layout.offset, role, movingRoles.contains(role)});
      numPlaces += places.size();
    }
    for (auto [place, movable] : llvm::zip(places, movables)) {
      if (!place.moves && place.firstOffset != movable.layout.offset) {
        place.moves = true;
        movingRoles.insert(place.role);
      }
      if (place.moves)
        moving.push_back(movable);
    }
  }
  if (moving.empty())
    return std::nullopt;
  return makeDynamic(program, moving);
}
