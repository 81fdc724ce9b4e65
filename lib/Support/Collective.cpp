//===- Collective.cpp - An exchange among all ranks -----------------------===//

#include "latten/Support/Collective.h"
#include "latten/Support/Format.h"

using namespace latten;

static constexpr std::array<std::string_view, 5> ReduceOpNames = {
    "sum", "mean", "prod", "max", "min"};

std::string_view latten::nameOf(ReduceOp op) {
  return ReduceOpNames[static_cast<int>(op)];
}

std::optional<ReduceOp> latten::parseReduceOp(std::string_view name) {
  const auto *found = std::ranges::find(ReduceOpNames, name);
  if (found == ReduceOpNames.end())
    return std::nullopt;
  return static_cast<ReduceOp>(found - ReduceOpNames.begin());
}

std::vector<int64_t> latten::divideEvenly(int64_t size, int64_t count) {
  std::vector<int64_t> sizes(count, size / count);
  std::fill_n(sizes.begin(), size % count, size / count + 1);
  return sizes;
}

std::vector<int64_t> Collective::getBounds() const {
  int64_t unit = sizeOf(whole.dtype);
  for (int axis = 1; !sections.empty() && axis < whole.rank(); ++axis)
    unit *= whole.shape[axis];
  std::vector<int64_t> bounds = {0};
  for (int64_t size : sections.empty()
                          ? divideEvenly(whole.numElements(), numRanks)
                          : sections)
    bounds.push_back(bounds.back() + size * unit);
  return bounds;
}

int64_t Collective::getOperandOffset() const {
  return kind == Kind::AllGather ? getBounds()[*rank] : 0;
}

int64_t Collective::getResultOffset() const {
  return kind == Kind::ReduceScatter ? getBounds()[*rank] : 0;
}

int64_t Collective::getOperandBytes() const {
  return kind == Kind::AllGather ? getBounds()[*rank + 1] - getOperandOffset()
                                 : whole.numBytes();
}

int64_t Collective::getResultBytes() const {
  return kind == Kind::ReduceScatter
             ? getBounds()[*rank + 1] - getResultOffset()
             : whole.numBytes();
}

std::string_view Collective::getName() const {
  constexpr std::string_view names[] = {"all_reduce", "reduce_scatter",
                                        "all_gather", "broadcast"};
  return names[static_cast<int>(kind)];
}

std::string Collective::describe() const {
  std::string text =
      toText(getName(), kind == Kind::AllGather ? "(into " : "(", whole);
  if (kind == Kind::Broadcast)
    text += toText(", root ", root);
  else if (kind != Kind::AllGather)
    text += toText(", ", nameOf(op));
  if (!sections.empty() && sections != divideEvenly(whole.shape[0], numRanks)) {
    text += ", sections";
    for (int64_t size : sections)
      text += toText(' ', size);
  }
  return text + ')';
}
