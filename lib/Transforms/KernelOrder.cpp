//===- KernelOrder.cpp - An order of kernels with a low peak --------------===//
//
// List scheduling. The recorded order is usually good, so a kernel leaves it
// only to free memory sooner, or to become the last reader of what it can
// overwrite. Collectives keep their order, and what the next one needs goes
// first, so that it travels while the rest is computed.
//
//===----------------------------------------------------------------------===//

#include "KernelOrder.h"

#include <queue>

using namespace mlir;
using namespace latten;
using namespace latten::lazy;

BufferUses::BufferUses(func::FuncOp function) : function(function) {
  for (Operation &op : function.front()) {
    if (auto kernel = dyn_cast<KernelOp>(op))
      for (Value buffer : readBy(kernel))
        ++readers[buffer];
    else if (isa<func::ReturnOp, ReportIndexOp>(op))
      for (Value value : op.getOperands())
        results.insert(getPlace(value).first);
  }
}

llvm::SmallSetVector<Value, 4> BufferUses::readBy(KernelOp kernel) {
  llvm::SmallSetVector<Value, 4> buffers;
  for (Value input : kernel.getInputs())
    buffers.insert(getPlace(input).first);
  return buffers;
}

bool BufferUses::isDisposable(Value buffer) const {
  auto argument = dyn_cast<BlockArgument>(buffer);
  return !isResult(buffer) &&
         (!argument ||
          function.getArgAttr(argument.getArgNumber(), DonatedAttrName));
}

void BufferUses::markRun(KernelOp kernel) {
  for (Value buffer : readBy(kernel))
    --readers[buffer];
}

namespace {
enum class Urgency : uint8_t { FreesMemory, Normal, WaitsToOverwrite };
} // namespace

static Urgency getUrgency(KernelOp kernel, const BufferUses &uses) {
  OpOperand *updated = kernel.getUpdatedInput();
  int64_t growth = 0;
  for (Value result : kernel.getResults())
    growth += getDesc(result).numBytes();
  for (Value buffer : BufferUses::readBy(kernel)) {
    if (uses.isLastUse(buffer)) {
      if (!buffer.getDefiningOp<EmptyOp>())
        growth -= getDesc(buffer).numBytes();
      continue;
    }
    // A result like a donated argument is most likely its next version.
    auto succeeds = [&](Value result) {
      return uses.isResult(result) && result.getType() == buffer.getType();
    };
    if (uses.isDisposable(buffer) &&
        ((updated && updated->get() == buffer) ||
         (isa<BlockArgument>(buffer) &&
          llvm::any_of(kernel.getResults(), succeeds))))
      return Urgency::WaitsToOverwrite;
  }
  return growth <= 0 ? Urgency::FreesMemory : Urgency::Normal;
}

/// Moves `op` to the end of its function, followed by the views of its results.
static void moveToEnd(Operation *op) {
  Operation *terminator = op->getBlock()->getTerminator();
  SmallVector<Operation *> worklist = {op};
  while (!worklist.empty()) {
    Operation *next = worklist.pop_back_val();
    next->moveBefore(terminator);
    for (Operation *user : next->getUsers())
      if (isa<PrimitiveOp, ReportIndexOp>(user))
        worklist.push_back(user);
  }
}

static bool isReported(Operation *op) {
  return llvm::any_of(op->getUsers(), [](Operation *user) {
    return isa<ReportIndexOp>(user) ||
           (isa<PrimitiveOp>(user) && isReported(user));
  });
}

namespace {
/// How each kernel stands to the collectives, by their numbers among the
/// kernels. One past the last stands for none.
struct CollectiveOrder {
  explicit CollectiveOrder(MutableArrayRef<KernelOp> kernels);

  /// The collective that must follow without reading the kernel: the next one
  /// after a collective, or after an index check whose outcome it passes on.
  SmallVector<unsigned> followers;
  /// The first collective that cannot start without the kernel.
  SmallVector<unsigned> deadlines;
};
} // namespace

CollectiveOrder::CollectiveOrder(MutableArrayRef<KernelOp> kernels)
    : followers(kernels.size(), kernels.size()), deadlines(followers) {
  DenseMap<Operation *, unsigned> neededBy;
  unsigned none = kernels.size();
  unsigned next = none;
  for (unsigned number = kernels.size(); number-- > 0;) {
    KernelOp kernel = kernels[number];
    bool isCollective = kernel.getCollective().has_value();
    if (next == none && !isCollective)
      continue;
    if (isCollective || isReported(kernel))
      followers[number] = next;
    if (isCollective)
      next = number;
    deadlines[number] =
        isCollective
            ? number
            : std::min(followers[number], neededBy.lookup_or(kernel, none));
    for (Value buffer : BufferUses::readBy(kernel)) {
      unsigned &first =
          neededBy.try_emplace(buffer.getDefiningOp(), none).first->second;
      first = std::min(first, deadlines[number]);
    }
  }
}

void latten::orderKernels(func::FuncOp function) {
  BufferUses uses(function);
  SmallVector<KernelOp> kernels(function.getOps<KernelOp>());
  DenseMap<Value, SmallVector<unsigned, 2>> readers;
  // How many of each kernel's inputs do not exist yet; -1 once it has run.
  SmallVector<int> missing(kernels.size());
  CollectiveOrder order(kernels);
  for (unsigned follower : order.followers)
    if (follower < kernels.size())
      ++missing[follower];
  // No deadline is worth a copy.
  using Candidate = std::tuple<bool, unsigned, Urgency, unsigned>;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> ready;
  auto offer = [&](unsigned number) {
    if (missing[number] != 0)
      return;
    Urgency urgency = getUrgency(kernels[number], uses);
    ready.emplace(urgency == Urgency::WaitsToOverwrite, order.deadlines[number],
                  urgency, number);
  };

  for (auto [number, kernel] : llvm::enumerate(kernels)) {
    for (Value buffer : BufferUses::readBy(kernel)) {
      readers[buffer].push_back(number);
      missing[number] += buffer.getDefiningOp<KernelOp>() ? 1 : 0;
    }
    offer(number);
  }
  while (!ready.empty()) {
    unsigned number = std::get<3>(ready.top());
    ready.pop();
    if (std::exchange(missing[number], -1) != 0)
      continue;
    KernelOp kernel = kernels[number];
    moveToEnd(kernel);
    uses.markRun(kernel);
    for (Value buffer : BufferUses::readBy(kernel))
      if (uses.isLastUse(buffer))
        llvm::for_each(readers[buffer], offer);
    if (unsigned follower = order.followers[number];
        follower < kernels.size()) {
      --missing[follower];
      offer(follower);
    }
    for (Value result : kernel.getResults()) {
      for (unsigned reader : readers[result]) {
        --missing[reader];
        offer(reader);
      }
    }
  }
}
