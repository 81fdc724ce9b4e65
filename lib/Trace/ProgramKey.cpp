//===- ProgramKey.cpp - The structure of a program, as words --------------===//

#include "latten/Trace/Program.h"

using namespace latten;

namespace {
/// The first word of a value. The second counts its operands and attributes.
struct Header {
  OpKind kind;
  DType dtype;
  uint8_t flags;
  /// One more than the operand, or 0.
  uint8_t absorbed;
  uint32_t resultIndex;
};
} // namespace

void ProgramKey::start(size_t numInputs, size_t numValues) {
  words.assign(
      {static_cast<int64_t>(numInputs), static_cast<int64_t>(numValues)});
}

void ProgramKey::addValue(const Value &value) {
  Header header{value.kind, value.dtype,
                static_cast<uint8_t>(value.isScalar | value.isOwned << 1 |
                                     value.isLive << 2 | value.isReused << 3),
                static_cast<uint8_t>(value.absorbed ? *value.absorbed + 1 : 0),
                value.resultIndex};
  words.push_back(std::bit_cast<int64_t>(header));
  words.push_back(static_cast<int64_t>(value.operands.size() << 32 |
                                       value.attributes.size()));
  for (int64_t word : value.operands)
    words.push_back(word);
  for (int64_t word : value.attributes)
    words.push_back(word);
}

ProgramKey::Contents ProgramKey::decode() const {
  llvm::ArrayRef<int64_t> rest = words;
  auto take = [&](size_t count) {
    return std::exchange(rest, rest.drop_front(count)).take_front(count);
  };
  Contents contents;
  contents.numInputs = take(1)[0];
  contents.values.resize(take(1)[0]);
  for (Value &value : contents.values) {
    auto header = std::bit_cast<Header>(take(1)[0]);
    int64_t sizes = take(1)[0];
    value.kind = header.kind;
    value.dtype = header.dtype;
    value.operands = take(sizes >> 32);
    value.attributes = take(static_cast<uint32_t>(sizes));
    value.resultIndex = header.resultIndex;
    value.isScalar = header.flags & 1;
    value.isOwned = header.flags & 2;
    value.isLive = header.flags & 4;
    value.isReused = header.flags & 8;
    if (header.absorbed)
      value.absorbed = header.absorbed - 1;
  }
  contents.results = rest;
  return contents;
}
