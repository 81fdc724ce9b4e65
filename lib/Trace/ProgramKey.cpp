//===- ProgramKey.cpp - The structure of a program, as words --------------===//

#include "latten/Trace/Program.h"

using namespace latten;

void ProgramKey::start(size_t numInputs, size_t numValues) {
  constexpr size_t usualWordsPerValue = 6;
  words.resize(usualWordsPerValue * (numValues + 1));
  words[0] = static_cast<int64_t>(numInputs);
  words[1] = static_cast<int64_t>(numValues);
  numWords = 2;
}

void ProgramKey::addValue(const Value &value) {
  Header header{
      value.kind, value.dtype,
      static_cast<uint8_t>(value.isScalar * IsScalar | value.isOwned * IsOwned |
                           value.isLive * IsLive | value.isReused * IsReused |
                           value.isRepeated * IsRepeated),
      static_cast<uint8_t>(value.absorbed ? *value.absorbed + 1 : 0),
      value.resultIndex};
  llvm::copy(value.operands,
             addValue(header, value.operands.size(), value.attributes));
}

ProgramKey::Contents ProgramKey::decode() const {
  llvm::ArrayRef<int64_t> rest = getWords();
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
    value.isScalar = header.flags & IsScalar;
    value.isOwned = header.flags & IsOwned;
    value.isLive = header.flags & IsLive;
    value.isReused = header.flags & IsReused;
    value.isRepeated = header.flags & IsRepeated;
    if (header.absorbed)
      value.absorbed = header.absorbed - 1;
  }
  contents.results = rest;
  return contents;
}
