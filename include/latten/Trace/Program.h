//===- Program.h - The pending graph behind some values ---------*- C++ -*-===//

#ifndef LATTEN_TRACE_PROGRAM_H
#define LATTEN_TRACE_PROGRAM_H

#include "latten/Runtime/Plan.h"
#include "latten/Trace/Node.h"

namespace latten {

/// The structure of a program, as words. It is all that the compiler is given,
/// so two programs with equal keys can share a plan.
///
/// Values are numbered from 0: the inputs by first use, then the ops in the
/// order of their recording.
class ProgramKey {
public:
  struct Value {
    /// For an input, `kind` and `operands` are unused, and `attributes` is its
    /// shape.
    OpKind kind;
    DType dtype;
    llvm::ArrayRef<int64_t> operands, attributes;
    unsigned resultIndex = 0;
    /// An input that is one number, repeated.
    bool isScalar = false;
    /// An input whose memory nothing else shares.
    bool isOwned = false;
    /// Something outside the program holds it.
    bool isLive = false;
    /// An earlier program has left it lazy.
    bool isReused = false;
    /// A reduction that an earlier program has computed, so that its terms must
    /// keep their order.
    bool isRepeated = false;
    /// The operand, a product, that is not rounded before it is added.
    std::optional<unsigned> absorbed;
  };
  struct Contents {
    size_t numInputs;
    std::vector<Value> values;
    llvm::ArrayRef<int64_t> results;
  };

  void start(size_t numInputs, size_t numValues);
  void addValue(const Value &value);
  void addResult(int64_t number) { *extend(1) = number; }

  llvm::ArrayRef<int64_t> getWords() const { return {words.data(), numWords}; }
  /// The result points into this key.
  Contents decode() const;

private:
  friend class Program;
  /// Leaves its storage unset, for `extend` to hand out.
  struct Allocator : PoolAllocator<int64_t> {
    template <typename>
    struct rebind { // NOLINT(readability-identifier-naming)
      using other = Allocator;
    };
    void construct(int64_t *) {}
    void construct(int64_t *word, int64_t value) { *word = value; }
  };
  /// The first word of a value. The second counts its operands and attributes.
  struct Header {
    OpKind kind;
    DType dtype;
    uint8_t flags;
    /// One more than the operand, or 0.
    uint8_t absorbed;
    uint32_t resultIndex;
  };
  enum Flags : uint8_t {
    IsScalar = 1,
    IsOwned = 2,
    IsLive = 4,
    IsReused = 8,
    IsRepeated = 16
  };

  int64_t *extend(size_t count) {
    numWords += count;
    if (numWords > words.size()) [[unlikely]]
      words.resize(2 * numWords);
    return words.data() + numWords - count;
  }
  /// Returns where the numbers of the operands go.
  int64_t *addValue(Header header, size_t numOperands,
                    llvm::ArrayRef<int64_t> attributes) {
    int64_t *first = extend(2 + numOperands + attributes.size());
    first[0] = std::bit_cast<int64_t>(header);
    first[1] = static_cast<int64_t>(numOperands << 32 | attributes.size());
    copyFewWords(attributes, first + 2 + numOperands);
    return first + 2;
  }

  std::vector<int64_t, Allocator> words;
  size_t numWords = 0;
};

struct NewFault {
  std::shared_ptr<Fault> fault;
  /// Reading a value that it spoils is all that should report it.
  bool spoilsValues;
};

/// Describes the bad indices and failures of `outcome`, a run of `key`. `sites`
/// has one item for each index check. `faults` comes with those of the inputs,
/// or empty, and leaves with the one, if any, that spoils each value.
llvm::SmallVector<NewFault, 0>
traceFaults(const ProgramKey &key, llvm::ArrayRef<CheckSite> sites,
            const Plan::Outcome &outcome,
            std::vector<std::shared_ptr<Fault>> &faults);

/// Makes a `fork` wait, as a `Program` does, while a plan compiles or runs
/// without one.
class RunScope {
public:
  RunScope();
  ~RunScope();
  RunScope(const RunScope &) = delete;
  RunScope &operator=(const RunScope &) = delete;
};

/// Has sole use of the pending nodes that some roots depend on, from when it is
/// made until it is committed or destroyed. Programs that share no pending node
/// compile and run side by side.
class Program {
public:
  /// Waits while another program has one of the nodes. The caller holds
  /// `roots`. A program that is to run on `device` also takes the collectives
  /// that are owed there next.
  explicit Program(llvm::ArrayRef<Node *> roots,
                   std::optional<Device> device = std::nullopt)
      : Program(roots, device, /*isPreview=*/false) {}
  /// The key that a program would have now, if any root is pending. Unlike a
  /// program, it leaves open which products are absorbed.
  static std::optional<ProgramKey> preview(llvm::ArrayRef<Node *> roots);
  ~Program();
  Program(const Program &) = delete;
  Program &operator=(const Program &) = delete;

  /// Whether there is nothing to run.
  bool empty() const { return entries.empty(); }
  const ProgramKey &getKey() const { return key; }
  llvm::ArrayRef<Memory> getInputs() const { return inputs; }
  const Node &getInputNode(size_t input) const { return *entries[input].node; }
  std::vector<CheckSite> getCheckSites() const;
  /// A `Plan::SpoilTest`.
  bool isOperandSpoiled(size_t collective, const Plan::Outcome &soFar) const;

  /// Stores the outcome of running `plan` in the nodes.
  llvm::SmallVector<NewFault, 0> commit(const Plan &plan,
                                        Plan::Outcome outcome);

private:
  struct Entry {
    Node *node;
    /// References from within the program.
    uint32_t uses = 0;
    bool isLive = false, isResult = false, extendsChain = false;
    /// Its base counts as live in its place.
    bool isLiveView = false;
  };

  Program(llvm::ArrayRef<Node *> roots, std::optional<Device> device,
          bool isPreview);
  /// The fault of each value, or nothing if none has one.
  std::vector<std::shared_ptr<Fault>>
  findFaults(const Plan::Outcome &outcome,
             llvm::SmallVector<NewFault, 0> &found) const;
  bool collect(llvm::ArrayRef<Node *> roots);
  void number(llvm::ArrayRef<Node *> roots);
  void addResult(uint32_t slot);
  Node::Absorbs decideAbsorption(const Node &node) const;
  void findLiveValues();
  void buildKey(bool isPreview);
  void reserveForCommit();
  void unlock();

  PooledVector<Entry> entries;
  size_t numInputs = 0, numOwed = 0;
  PooledVector<uint32_t> results;
  PooledVector<Memory> inputs;
  /// Room for the operands of what `commit` stores.
  PooledVector<Ref<Node>> released;
  ProgramKey key;
  bool hasNodes = false;
  bool hasSpoiledInput = false;
};

struct Extent {
  /// The pending nodes that no earlier root leads to.
  int64_t numNodes = 0;
  /// About how many bytes of orphans it keeps.
  int64_t orphanBytes = 0;
};

/// The size of the pending graph behind each of `roots`. It also corrects
/// `Node::countPending` where that is higher than the nodes found.
llvm::SmallVector<Extent> measurePending(llvm::ArrayRef<Ref<Node>> roots);

} // namespace latten

#endif // LATTEN_TRACE_PROGRAM_H
