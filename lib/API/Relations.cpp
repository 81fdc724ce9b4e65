//===- Relations.cpp - What some tensors have in common -------------------===//

#include "Relations.h"

#include "llvm/Support/MathExtras.h"

using namespace latten;

Relations::Relations(llvm::ArrayRef<TensorImpl *> tensors) {
  members.reserve(tensors.size());
  for (TensorImpl *tensor : tensors)
    add(tensor);
}

void Relations::add(TensorImpl *tensor) {
  Member &member = members.emplace_back();
  if (!tensor)
    return;
  TensorImpl &owner = tensor->getOwner();
  member = {{tensor, &owner, &tensor->getBase()}, owner.isLeaf()};
}

PooledVector<uint32_t> Relations::findFirsts(Kind kind) const {
  constexpr uint32_t empty = ~0U;
  PooledVector<uint32_t> table(llvm::NextPowerOf2(2 * members.size()), empty);
  PooledVector<uint32_t> firsts(members.size());
  for (auto [position, member] : llvm::enumerate(members)) {
    const TensorImpl *key = member.keys[kind];
    size_t hash = reinterpret_cast<uintptr_t>(key) * 0x9E3779B97F4A7C15U >> 32;
    uint32_t *found = nullptr;
    do
      found = &table[hash++ & (table.size() - 1)];
    while (*found != empty && members[*found].keys[kind] != key);
    if (*found == empty)
      *found = position;
    firsts[position] = *found;
  }
  return firsts;
}

PooledVector<uint32_t> Relations::getPattern() const {
  PooledVector<uint32_t> pattern;
  pattern.reserve(4 * members.size());
  for (Kind kind : {Same, SharesHistory, Aliases})
    llvm::append_range(pattern, findFirsts(kind));
  for (const auto &[keys, isOwnedByLeaf] : members)
    pattern.push_back((keys[Same] == keys[SharesHistory]) << 1 | isOwnedByLeaf);
  return pattern;
}
