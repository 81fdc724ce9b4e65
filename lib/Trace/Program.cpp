//===- Program.cpp - The pending graph behind some values -----------------===//

#include "latten/Trace/Program.h"
#include "latten/Ops/Collectives.h"
#include "latten/Runtime/Fork.h"
#include "latten/Support/Format.h"
#include "latten/Trace/OwedCollectives.h"
#include "latten/Trace/TensorImpl.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SetVector.h"

#include <condition_variable>

using namespace latten;
using llvm::ArrayRef;

namespace {

/// Held only to claim nodes and to give them back, never to compile or run.
struct Claims {
  static Claims &get() {
    static auto *claims = new Claims;
    return *claims;
  }

  /// Keeps busy threads from holding off a fork forever.
  void yieldToForks(std::unique_lock<std::mutex> &lock) {
    changed.wait(lock, [&] { return numForks == 0 || numOwnPrograms > 0; });
  }
  // For both, the caller has the lock.
  void startProgram() {
    ++numPrograms;
    ++numOwnPrograms;
  }
  void endProgram() {
    --numPrograms;
    --numOwnPrograms;
    changed.notify_all();
  }

  std::mutex mutex;
  std::condition_variable changed;
  int numPrograms = 0;
  /// Those of the calling thread.
  static inline constinit thread_local int numOwnPrograms = 0;
  /// Those that wait for the programs to end.
  int numForks = 0;
};

} // namespace

[[gnu::constructor]] static void prepareForForks() {
  auto before = [] {
    Claims &claims = Claims::get();
    std::unique_lock lock(claims.mutex);
    ++claims.numForks;
    claims.changed.wait(
        lock, [&] { return claims.numPrograms == Claims::numOwnPrograms; });
    lock.release();
  };
  auto inParent = [] {
    Claims &claims = Claims::get();
    --claims.numForks;
    claims.changed.notify_all();
    claims.mutex.unlock();
  };
  auto inChild = [] {
    // The threads that were waiting do not exist here.
    Claims &claims = Claims::get();
    claims.numForks = 0;
    new (&claims.changed) std::condition_variable;
    claims.mutex.unlock();
  };
  setForkHandlers(ForkStage::Programs, {before, inParent, inChild});
}

RunScope::RunScope() {
  Claims &claims = Claims::get();
  std::unique_lock lock(claims.mutex);
  claims.yieldToForks(lock);
  claims.startProgram();
}

RunScope::~RunScope() {
  Claims &claims = Claims::get();
  std::lock_guard lock(claims.mutex);
  claims.endProgram();
}

/// Finds the pending nodes, unless another program has one of them. They come
/// latest first. Few wait at a time, and mostly the next is the one that was
/// found last, so this is far cheaper than sorting them afterwards.
bool Program::collect(ArrayRef<Node *> roots) {
  auto isEarlier = [](const Node *lhs, const Node *rhs) {
    return lhs->sequence < rhs->sequence;
  };
  // A heap, but for the latest of all.
  PooledVector<Node *> waiting;
  waiting.reserve(roots.size() + 32);
  bool isFree = true;
  for (ArrayRef<Node *> found = roots;;) {
    Node *latest = nullptr;
    for (Node *node : found) {
      isFree &= !node->isRunning;
      if (node->slot != Node::NoSlot ||
          node->getState() != Node::State::Pending)
        continue;
      node->slot = 0;
      if (latest ? isEarlier(latest, node)
                 : waiting.empty() || isEarlier(waiting.front(), node))
        std::swap(node, latest);
      if (node) {
        waiting.push_back(node);
        std::push_heap(waiting.begin(), waiting.end(), isEarlier);
      }
    }
    if (!latest && waiting.empty())
      break;
    if (!latest) {
      std::pop_heap(waiting.begin(), waiting.end(), isEarlier);
      latest = waiting.back();
      waiting.pop_back();
    }
    entries.push_back({latest});
    found = isFree ? latest->getOperands() : ArrayRef<Node *>();
  }
  return isFree;
}

/// Puts the inputs in front of the ops, and gives each node its slot.
void Program::number(ArrayRef<Node *> roots) {
  // The order of recording is a valid one, and the one that the user had in
  // mind.
  std::reverse(entries.begin(), entries.end());
  size_t numOps = entries.size();
  auto addInput = [&](Node *node) {
    if (node->slot == Node::NoSlot) {
      entries.push_back({node});
      node->slot = 0;
    }
  };
  for (size_t op = 0; op < numOps; ++op)
    for (Node *operand : entries[op].node->getOperands())
      addInput(operand);
  for (Node *root : roots)
    if (!root->isStored())
      addInput(root);
  numInputs = entries.size() - numOps;
  PooledVector<Entry> found(entries.begin() + numOps, entries.end());
  std::copy_backward(entries.begin(), entries.begin() + numOps, entries.end());
  llvm::copy(found, entries.begin());
  for (auto [slot, entry] : llvm::enumerate(entries))
    entry.node->slot = slot;

  for (Node *root : roots)
    if (!root->isStored())
      addResult(root->slot);
}

void Program::addResult(uint32_t slot) {
  if (!std::exchange(entries[slot].isResult, true))
    results.push_back(slot);
}

/// A product that nothing else can ever read may skip its rounding.
Node::Absorbs Program::decideAbsorption(const Node &node) const {
  Node::Absorbs absorbs = Node::Absorbs::Nothing;
  DType type = node.desc.dtype;
  bool isSum = node.kind == OpKind::Add || node.kind == OpKind::Sub ||
               (node.kind == OpKind::Sum && node.getOperands().size() == 1);
  if (!isSum || !isFloat(type) || isHalf(type))
    return absorbs;
  // Not the count of references, which another thread may have changed since
  // the product was found to be live.
  auto isPrivate = [](const Entry &entry) {
    return entry.uses == 1 && !entry.isLive;
  };
  for (auto [index, operand] : llvm::enumerate(node.getOperands()))
    if (operand->kind == OpKind::Mul && !operand->isStored() &&
        isPrivate(entries[operand->slot]))
      absorbs = index == 0 ? Node::Absorbs::First : Node::Absorbs::Second;
  return absorbs;
}

void Program::findLiveValues() {
  bool mayExtendChain = false;
  // Users come after their operands, so `uses` is complete when it is read.
  for (Entry &entry : llvm::reverse(entries)) {
    Node &node = *entry.node;
    entry.isLive |= node.references > entry.uses;
    ArrayRef<Node *> operands = node.getOperands();
    for (Node *operand : operands)
      ++entries[operand->slot].uses;
    // A view is free to compute again, provided that its base can be.
    if (entry.isLive && !operands.empty() &&
        getOpInfo(node.kind).opClass == OpClass::View) {
      entries[operands[0]->slot].isLive |= !entry.isResult;
      entry.isLive = false;
      entry.isLiveView = true;
    }
    mayExtendChain |= node.wasLeftLazy | node.isParameter;
  }
  if (!mayExtendChain)
    return;

  // A live value that builds on a dropped lazy one is the next step of a loop.
  // Left lazy too, it would make every program longer than the last. A
  // parameter is known to be one from its first step.
  for (auto [slot, entry] : llvm::enumerate(entries)) {
    Node &node = *entry.node;
    if (slot < numInputs)
      continue;
    entry.extendsChain = node.wasLeftLazy && !entry.isLive && !entry.isLiveView;
    for (Node *operand : node.getOperands())
      entry.extendsChain |= entries[operand->slot].extendsChain;
    if (entry.isLive && (entry.extendsChain || node.isParameter))
      addResult(slot);
    entry.extendsChain &= !entry.isResult;
  }
}

void Program::buildKey(bool isPreview) {
  key.start(numInputs, entries.size());
  inputs.reserve(numInputs);
  for (const Entry &entry : ArrayRef<Entry>(entries).take_front(numInputs)) {
    Node &node = *entry.node;
    uint8_t flags = 0;
    if (node.getState() == Node::State::Scalar) {
      flags = ProgramKey::IsScalar;
      inputs.push_back(
          {nullptr, reinterpret_cast<std::byte *>(&node.scalarBits)});
    } else {
      if (!node.memory.buffer->isShared())
        flags = ProgramKey::IsOwned | (entry.isLive * ProgramKey::IsLive);
      hasSpoiledInput |= static_cast<bool>(node.fault);
      inputs.push_back(node.memory);
    }
    key.addValue({OpKind::Constant, node.desc.dtype, flags, 0, 0}, 0,
                 node.desc.shape);
  }
  for (const Entry &entry : ArrayRef<Entry>(entries).drop_front(numInputs)) {
    Node &node = *entry.node;
    bool isNew = node.absorbs == Node::Absorbs::Undecided;
    Node::Absorbs absorbs = isNew ? decideAbsorption(node) : node.absorbs;
    if (!isPreview)
      node.absorbs = absorbs;
    uint8_t flags = 0;
    if (entry.isLive && !entry.isResult)
      flags = ProgramKey::IsLive | (node.wasLeftLazy * ProgramKey::IsReused);
    if (!isNew && getOpInfo(node.kind).opClass == OpClass::Reduction)
      flags |= ProgramKey::IsRepeated;
    uint8_t absorbed = absorbs == Node::Absorbs::First    ? 1
                       : absorbs == Node::Absorbs::Second ? 2
                                                          : 0;
    int64_t *numbers = key.addValue(
        {node.kind, node.desc.dtype, flags, absorbed, node.resultIndex},
        node.numOperands, node.getAttributes());
    for (Node *operand : node.getOperands())
      *numbers++ = operand->slot;
  }
  for (uint32_t slot : results)
    key.addResult(slot);
}

/// Once a plan has overwritten its inputs, a failed allocation would lose them.
void Program::reserveForCommit() {
  size_t numStored = 0, numOperands = 0;
  for (const Entry &entry : entries) {
    bool mayBeStored = entry.isResult || entry.isLive;
    numStored += mayBeStored;
    numOperands += mayBeStored ? entry.node->numOperands : 0;
  }
  results.reserve(numStored);
  released.reserve(numOperands);
}

Program::Program(ArrayRef<Node *> roots, std::optional<Device> device,
                 bool isPreview) {
  constexpr size_t usualEntries = 256;
  entries.reserve(usualEntries);
  results.reserve(roots.size());
  Claims &claims = Claims::get();
  std::unique_lock lock(claims.mutex);
  claims.yieldToForks(lock);
  auto clearSlots = [&] {
    for (const Entry &entry : entries)
      entry.node->slot = Node::NoSlot;
  };
  llvm::scope_exit cleanUp(clearSlots);
  // The program that this one waits for may run some of what is owed.
  PooledVector<Node *> owed;
  auto collectAll = [&] {
    if (device)
      owed = OwedCollectives::listNext(*device);
    numOwed = owed.size();
    if (numOwed == 0)
      return collect(roots);
    llvm::append_range(owed, roots);
    return collect(owed);
  };
  while (!collectAll()) {
    clearSlots();
    entries.clear();
    claims.changed.wait(lock);
  }
  number(roots);
  // Being owed makes a collective run, but not be stored.
  for (Node *node : ArrayRef<Node *>(owed).take_front(numOwed))
    ++entries[node->slot].uses;
  findLiveValues();
  buildKey(isPreview);
  if (empty())
    return;
  reserveForCommit();
  cleanUp.release();
  for (const Entry &entry : entries) {
    entry.node->slot = Node::NoSlot;
    entry.node->isRunning = !entry.node->isStored();
  }
  claims.startProgram();
  hasNodes = true;
}

std::optional<ProgramKey> Program::preview(ArrayRef<Node *> roots) {
  Program program(roots, std::nullopt, /*isPreview=*/true);
  if (program.empty())
    return std::nullopt;
  return std::move(program.key);
}

/// Gives the nodes back. The caller has the lock.
void Program::unlock() {
  for (const Entry &entry : entries)
    entry.node->isRunning = false;
  hasNodes = false;
  Claims::get().endProgram();
}

Program::~Program() {
  if (!hasNodes)
    return;
  std::lock_guard lock(Claims::get().mutex);
  unlock();
}

static std::shared_ptr<Fault> describeBadIndex(const CheckSite &site,
                                               int64_t index, int64_t size) {
  return std::make_shared<Fault>(
      Error(Error::Kind::Index,
            toText(site.function, " at ", site.caller.file_name(), ":",
                   site.caller.line(), ": index ", index,
                   " is out of range for axis ", site.axis, " of size ", size,
                   site.guardsWrite ? "; nothing was written" : "")));
}

llvm::SmallVector<NewFault, 0>
latten::traceFaults(const ProgramKey &key, ArrayRef<CheckSite> sites,
                    const Plan::Outcome &outcome,
                    std::vector<std::shared_ptr<Fault>> &faults) {
  llvm::SmallVector<NewFault, 0> found;
  ArrayRef<Plan::BadIndex> badIndices = outcome.badIndices;
  int64_t numChecks = 0;
  size_t numCollectives = 0;
  ProgramKey::Contents contents = key.decode();
  faults.resize(contents.values.size());
  for (auto [value, fault] : llvm::zip(contents.values, faults)) {
    for (int64_t operand : value.operands)
      if (!fault)
        fault = faults[operand];
    for (const auto &[exchange, reason] : outcome.failures) {
      if (fault || !isCollective(value.kind) || exchange != numCollectives)
        continue;
      fault = std::make_shared<Fault>(Error(Error::Kind::Value, reason));
      // A rank that has dropped the result is told as well.
      found.push_back({fault, /*spoilsValues=*/false});
    }
    numCollectives += isCollective(value.kind);
    if (value.kind != OpKind::CheckIndex)
      continue;
    const Plan::BadIndex *bad =
        llvm::find_if(badIndices, [&](Plan::BadIndex other) {
          return other.check == numChecks;
        });
    const CheckSite &site = sites[numChecks++];
    // Indices that are spoiled themselves say nothing new.
    if (bad == badIndices.end() || fault)
      continue;
    found.push_back({describeBadIndex(site, bad->index, value.attributes[0]),
                     !site.guardsWrite});
    if (found.back().spoilsValues)
      fault = found.back().fault;
  }
  return found;
}

std::vector<CheckSite> Program::getCheckSites() const {
  std::vector<CheckSite> sites;
  for (const Entry &entry : ArrayRef<Entry>(entries).drop_front(numInputs))
    if (entry.node->kind == OpKind::CheckIndex)
      sites.push_back(*entry.node->site);
  return sites;
}

std::vector<std::shared_ptr<Fault>>
Program::findFaults(const Plan::Outcome &outcome,
                    llvm::SmallVector<NewFault, 0> &found) const {
  std::vector<std::shared_ptr<Fault>> faults;
  if (hasSpoiledInput || !outcome.badIndices.empty() ||
      !outcome.failures.empty()) {
    for (const Entry &entry : ArrayRef<Entry>(entries).take_front(numInputs))
      faults.push_back(entry.node->fault);
    found = traceFaults(key, getCheckSites(), outcome, faults);
  }
  return faults;
}

bool Program::isOperandSpoiled(size_t collective,
                               const Plan::Outcome &soFar) const {
  llvm::SmallVector<NewFault, 0> found;
  std::vector<std::shared_ptr<Fault>> faults = findFaults(soFar, found);
  for (size_t slot = numInputs; slot < faults.size(); ++slot)
    if (isCollective(entries[slot].node->kind) && collective-- == 0)
      return faults[slot] != nullptr;
  return false;
}

llvm::SmallVector<NewFault, 0> Program::commit(const Plan &plan,
                                               Plan::Outcome outcome) {
  llvm::SmallVector<NewFault, 0> found;
  std::vector<std::shared_ptr<Fault>> faults = findFaults(outcome, found);
  llvm::append_range(results, plan.liveIds);
  inputs.clear();

  // The graph is freed after the lock is, since that can take long.
  PooledVector<Ref<Node>> operands = std::move(released);
  std::lock_guard lock(Claims::get().mutex);
  for (const Entry &entry : ArrayRef<Entry>(entries).drop_front(numInputs))
    entry.node->wasLeftLazy |= entry.isLive;
  for (auto [slot, memory] : llvm::zip_equal(results, outcome.results)) {
    Node &node = *entries[slot].node;
    if (node.isStored())
      continue;
    node.memory = std::move(memory);
    if (!faults.empty())
      node.fault = faults[slot];
    for (Node *operand : node.getOperands())
      operands.push_back(Ref<Node>::adopt(operand));
    node.numOperands = 0;
    node.state.store(Node::State::Stored, std::memory_order_release);
  }
  OwedCollectives::removeFirst(numOwed, operands);
  unlock();
  return found;
}

namespace latten {
/// Visits each pending node once, however many roots share it.
class PendingWalk {
public:
  Extent measure(Node *root) {
    Extent extent;
    int64_t sharedBytes = 0;
    llvm::SmallSetVector<Node *, 16> found;
    found.insert(root);
    for (size_t next = 0; next < found.size(); ++next) {
      Node *node = found[next];
      if (node->isStored()) {
        extent.orphanBytes += node->isOrphan ? node->desc.numBytes() : 0;
      } else if (auto known = bytesOfRoot.find(node);
                 known != bytesOfRoot.end()) {
        sharedBytes = std::max(sharedBytes, known->second);
      } else {
        ++extent.numNodes;
        found.insert_range(node->getOperands());
      }
    }
    extent.orphanBytes = std::max(extent.orphanBytes, sharedBytes);
    for (Node *node : found)
      if (!node->isStored())
        bytesOfRoot.try_emplace(node, extent.orphanBytes);
    auto total = static_cast<uint32_t>(bytesOfRoot.size());
    for (Node *node : found)
      for (std::atomic<uint32_t> *count : {&node->depth, &node->ownedCount})
        *count = std::min(count->load(), total);
    return extent;
  }

private:
  /// What the first root that led to each node keeps.
  llvm::DenseMap<Node *, int64_t> bytesOfRoot;
};
} // namespace latten

llvm::SmallVector<Extent> latten::measurePending(ArrayRef<Ref<Node>> roots) {
  std::lock_guard lock(Claims::get().mutex);
  PendingWalk walk;
  llvm::SmallVector<Extent> extents;
  for (const Ref<Node> &root : roots)
    extents.push_back(walk.measure(root.get()));
  return extents;
}
