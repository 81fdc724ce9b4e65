//===- Chains.cpp - Kernels that run a block of rows at a time ------------===//

#include "Chains.h"

#include "llvm/ADT/SmallPtrSet.h"

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

static constexpr size_t MaxStages = 16;
/// How much of the work may be done twice, for the rows around the blocks.
static constexpr double MaxRepeatedWork = 0.35;

namespace {

/// How a kernel goes through one argument.
struct Walk {
  /// The tensor whose memory it is.
  Value base;
  bool isStore = false;
  int64_t elementBytes = 0;
  /// In elements of `base`: the argument, the distance between rows, and the
  /// first and last element that row 0 touches.
  int64_t start = 0, pitch = 0, low = MaxElements, high = -MaxElements;
};

struct Link {
  const PendingKernel *kernel;
  Axis row;
  SmallVector<Walk> walks;
  /// For a block from row `r` of the last kernel, this one computes `count`
  /// rows from `scale * r + first`.
  int64_t scale = 0, first = 0, count = 0;
};

} // namespace

/// The kernel as a loop over independent rows, if its results are large.
static std::optional<Link> analyze(const PendingKernel &kernel,
                                   int64_t cacheBytes) {
  KernelOp op = kernel.op;
  const LoopGraph &graph = kernel.lowered.graph;
  if (getDesc(op.getResult(0)).numBytes() < 2 * cacheBytes ||
      op.getUpdatedInput() || !graph.serial.empty() || graph.product ||
      graph.find(LoopNode::Reduce))
    return std::nullopt;
  ArrayRef<IndexExpr::Term> terms = graph.stores.front().index.getTerms();
  const IndexExpr::Atom &outermost =
      llvm::max_element(terms, [](const auto &lhs, const auto &rhs) {
        return lhs.weight < rhs.weight;
      })->atom;
  Link link{&kernel, outermost.axis};
  bool isLinear = !outermost.dividend;
  link.walks.resize(kernel.lowered.arguments.size());

  auto add = [&](unsigned number, const IndexExpr &index, DType type) {
    Walk &walk = link.walks[number];
    const LoweredKernel::Argument &argument = kernel.lowered.arguments[number];
    std::optional<int64_t> pitch = index.stride(link.row);
    isLinear &= pitch && !argument.shift && (!walk.base || walk.pitch == pitch);
    if (!isLinear)
      return;
    size_t numInputs = op.getInputs().size();
    walk.isStore = argument.operand >= numInputs;
    auto [base, bytes] =
        getPlace(walk.isStore ? op.getResult(argument.operand - numInputs)
                              : op.getInputs()[argument.operand]);
    walk.base = base;
    walk.elementBytes = sizeOf(type);
    walk.start = (bytes + argument.byteOffset) / sizeOf(type);
    walk.pitch = *pitch;
    IndexExpr rest = index + graph.variable(link.row) * -*pitch + walk.start;
    walk.low = std::min(walk.low, rest.min());
    walk.high = std::max(walk.high, rest.max());
  };
  for (const LoopNode &node : graph.getNodes()) {
    isLinear &=
        node.kind != LoopNode::Position || !node.axes.contains(link.row);
    if (node.kind == LoopNode::Load)
      add(node.payload, node.index, node.type);
  }
  for (const LoopStore &store : graph.stores)
    add(store.argument, store.index, graph[store.operands[0]].type);
  for (const Walk &walk : link.walks)
    isLinear &= !walk.isStore || (walk.low == 0 && walk.high == walk.pitch - 1);
  return isLinear ? std::optional(link) : std::nullopt;
}

static bool isReadOnlyBy(Value value, const SmallPtrSetImpl<Operation *> &ops) {
  return llvm::all_of(value.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (auto kernel = dyn_cast<KernelOp>(user))
      return ops.contains(user) ||
             use.getOperandNumber() >= kernel.getInputs().size();
    return isa<PrimitiveOp>(user) && isReadOnlyBy(user->getResult(0), ops);
  });
}

/// Whether only the last kernel's results are needed afterwards, and no block
/// overwrites what another reads.
static bool isClosed(ArrayRef<Link> links,
                     function_ref<bool(Value, Value)> overlap) {
  SmallPtrSet<Operation *, MaxStages> ops;
  for (const Link &link : links)
    ops.insert(link.kernel->op);
  KernelOp last = links.back().kernel->op;
  for (const Link &link : links) {
    for (const Walk &walk : link.walks) {
      if (walk.isStore ? &link != &links.back() && !isReadOnlyBy(walk.base, ops)
                       : !ops.contains(walk.base.getDefiningOp()) &&
                             llvm::any_of(last.getResults(), [&](Value result) {
                               return overlap(result, walk.base);
                             }))
        return false;
    }
  }
  return true;
}

/// Finds the rows of each kernel that `blockRows` of the last one need.
static bool findRows(MutableArrayRef<Link> links, int64_t blockRows) {
  for (Link &link : links)
    link.scale = 0;
  links.back().scale = 1;
  links.back().first = 0;
  links.back().count = blockRows;
  for (size_t number = links.size() - 1; number-- > 0;) {
    Link &link = links[number];
    int64_t last = -1;
    link.first = MaxElements;
    for (const Walk &store : link.walks) {
      for (const Link &reader : links.drop_front(number + 1)) {
        for (const Walk &load : reader.walks) {
          if (!store.isStore || load.base != store.base)
            continue;
          int64_t ratio = load.pitch / store.pitch;
          if (ratio < 1 || load.pitch % store.pitch != 0 ||
              (link.scale && link.scale != ratio * reader.scale))
            return false;
          link.scale = ratio * reader.scale;
          link.first = std::min(link.first,
                                ratio * reader.first + load.low / store.pitch);
          last = std::max(last, ratio * (reader.first + reader.count - 1) +
                                    load.high / store.pitch);
        }
      }
    }
    if (!link.scale)
      return false;
    link.count = last - link.first + 1;
  }
  return true;
}

namespace {
/// The memory of a thread, in slots of one size.
struct Locals {
  explicit Locals(ArrayRef<Link> links);
  int64_t countBytes() const { return numSlots * slotBytes; }

  struct Local {
    int64_t slot;
    /// The element of the tensor that lies at the start, for the first block.
    int64_t firstElement;
  };
  DenseMap<Value, Local> locals;
  int64_t numSlots = 0, slotBytes = 0;
};
} // namespace

Locals::Locals(ArrayRef<Link> links) {
  DenseMap<Value, size_t> lastReaders;
  for (auto [number, link] : llvm::enumerate(links))
    for (const Walk &walk : link.walks)
      lastReaders[walk.base] = number;
  SmallVector<size_t> busyUntil;
  for (auto [number, link] : llvm::enumerate(links.drop_back())) {
    for (const Walk &walk : link.walks) {
      if (!walk.isStore)
        continue;
      size_t *slot = llvm::find_if(
          busyUntil, [now = number](size_t until) { return until < now; });
      if (slot == busyUntil.end())
        slot = &busyUntil.emplace_back();
      *slot = lastReaders[walk.base];
      locals[walk.base] = {slot - busyUntil.begin(), link.first * walk.pitch};
      slotBytes = std::max<int64_t>(
          slotBytes,
          llvm::alignTo(link.count * walk.pitch * walk.elementBytes, 64));
    }
  }
  numSlots = std::ssize(busyUntil);
}

static Chain::Stage buildStage(const Link &link, const Locals &memory) {
  const LoopGraph &graph = link.kernel->lowered.graph;
  SmallVector<int64_t, 8> extents = graph.extents;
  extents[link.row] = link.count;
  SmallVector<IndexExpr> variables;
  for (auto [axis, extent] : llvm::enumerate(extents))
    variables.push_back(IndexExpr::variable(axis, extent));

  Chain::Stage stage{graph.substitute(extents, variables)};
  for (const Walk &walk : link.walks) {
    int64_t moved = link.first * walk.pitch;
    auto local = memory.locals.find(walk.base);
    if (local == memory.locals.end())
      stage.arguments.push_back({false, moved * walk.elementBytes,
                                 link.scale * walk.pitch * walk.elementBytes});
    else
      stage.arguments.push_back(
          {true,
           local->second.slot * memory.slotBytes +
               (walk.start + moved - local->second.firstElement) *
                   walk.elementBytes,
           0});
  }
  return stage;
}

static std::optional<Chain> buildChain(MutableArrayRef<Link> links,
                                       int64_t cacheBytes) {
  const Link &last = links.back();
  Chain chain{{}, last.kernel->lowered.graph.extents[last.row]};
  // The memory is linear in the rows of a block.
  if (!findRows(links, 1))
    return std::nullopt;
  int64_t least = Locals(links).countBytes();
  constexpr int64_t sample = 1024;
  findRows(links, 1 + sample);
  int64_t most = (cacheBytes * 5 / 8 - least) * sample /
                 (Locals(links).countBytes() - least);
  if (most < 2 || most >= chain.rows)
    return std::nullopt;
  // An even number of blocks suits more numbers of threads.
  chain.blockRows = llvm::divideCeilSigned(
      chain.rows, llvm::divideCeilSigned(chain.rows, 2 * most) * 2);
  findRows(links, chain.blockRows);

  double repeated = 0;
  for (const Link &link : links)
    repeated += static_cast<double>(link.count) /
                    static_cast<double>(link.scale * chain.blockRows) -
                1;
  if (chain.blockRows < 2 ||
      repeated > MaxRepeatedWork * static_cast<double>(links.size()))
    return std::nullopt;
  Locals memory(links);
  chain.localBytes = memory.countBytes();
  for (const Link &link : links)
    chain.stages.push_back(buildStage(link, memory));
  return chain;
}

std::optional<Chain>
latten::findChain(ArrayRef<PendingKernel> kernels, int64_t cacheBytes,
                  function_ref<bool(Value, Value)> overlap) {
  SmallVector<Link, 0> links;
  for (const PendingKernel &kernel : kernels.take_front(MaxStages)) {
    std::optional<Link> link = analyze(kernel, cacheBytes);
    if (!link)
      break;
    links.push_back(std::move(*link));
  }
  for (; links.size() > 1; links.pop_back())
    if (isClosed(links, overlap))
      if (std::optional<Chain> chain = buildChain(links, cacheBytes))
        return chain;
  return std::nullopt;
}
