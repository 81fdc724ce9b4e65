//===- PlanCache.cpp - The plans of recent programs -----------------------===//

#include "PlanCache.h"

#include "llvm/Support/xxhash.h"

using namespace latten;

static constexpr size_t MaxPlans = 1024;
static constexpr size_t MaxKeyWords = 8 << 20;

size_t PlanCache::Hash::operator()(Key key) const {
  return llvm::xxh3_64bits(
      llvm::ArrayRef(reinterpret_cast<const uint8_t *>(key.data()),
                     key.size() * sizeof(int64_t)));
}

PlanCache::Found PlanCache::find(Key key) {
  std::lock_guard lock(mutex);
  // A loop asks for the same plan again, and comparing is faster than hashing.
  if (entries.empty() || Key(entries.front().key) != key) {
    auto found = index.find(key);
    if (found == index.end())
      return {};
    entries.splice(entries.begin(), entries, found->second);
  }
  Entry &entry = entries.front();
  return {entry.plan, --entry.usesUntilHot == 0};
}

void PlanCache::erase(std::list<Entry>::iterator entry) {
  numWords -= entry->key.size();
  index.erase(entry->key);
  entries.erase(entry);
}

void PlanCache::insert(Key key, std::shared_ptr<const Plan> plan,
                       int64_t usesUntilHot) {
  std::lock_guard lock(mutex);
  if (auto old = index.find(key); old != index.end())
    erase(old->second);
  entries.push_front({key.vec(), std::move(plan), usesUntilHot});
  index.emplace(entries.front().key, entries.begin());
  numWords += key.size();
  while (entries.size() > MaxPlans ||
         (numWords > MaxKeyWords && entries.size() > 1))
    erase(std::prev(entries.end()));
}
