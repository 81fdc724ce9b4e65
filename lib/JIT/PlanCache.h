//===- PlanCache.h - The plans of recent programs ---------------*- C++ -*-===//

#ifndef LATTEN_JIT_PLANCACHE_H
#define LATTEN_JIT_PLANCACHE_H

#include "latten/Runtime/Plan.h"

#include <list>
#include <mutex>
#include <unordered_map>

namespace latten {

/// Forgets the least recently used plans, which also frees machine code that no
/// other plan has. Any number of threads can use it.
class PlanCache {
public:
  using Key = llvm::ArrayRef<int64_t>;

  struct Found {
    /// Null if there is none.
    std::shared_ptr<const Plan> plan;
    /// True for just one of the calls that find the plan.
    bool becomesHot = false;
  };
  Found find(Key key);
  /// Replaces any plan for `key`. It becomes hot when it has been found
  /// `usesUntilHot` times, or never if that is 0.
  void insert(Key key, std::shared_ptr<const Plan> plan, int64_t usesUntilHot);

private:
  struct Entry {
    std::vector<int64_t> key;
    std::shared_ptr<const Plan> plan;
    int64_t usesUntilHot;
  };
  struct Hash {
    size_t operator()(Key key) const;
  };
  void erase(std::list<Entry>::iterator entry);

  std::mutex mutex;
  std::list<Entry> entries;
  std::unordered_map<Key, std::list<Entry>::iterator, Hash> index;
  size_t numWords = 0;
};

} // namespace latten

#endif // LATTEN_JIT_PLANCACHE_H
