//===- DirectCall.cpp - A compiled call that records nothing --------------===//

#include "DirectCall.h"
#include "Recording.h"

#include "latten/Trace/Cuts.h"
#include "latten/Trace/OwedCollectives.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace latten;
using llvm::ArrayRef;

std::optional<Surroundings> Surroundings::find(const Script &script,
                                               ArrayRef<TensorImpl *> outers) {
  Surroundings found{{outers.begin(), outers.end()}};
  if (script.usesGradients()) {
    for (auto [number, outer] : llvm::enumerate(outers)) {
      if (outer->needsGradient() && !outer->isLeaf())
        return std::nullopt;
      if (Ref<TensorImpl> gradient = outer->getGradient()) {
        if (gradient->needsGradient())
          return std::nullopt;
        found.tensors.push_back(gradient.get());
        found.gradients.push_back(std::move(gradient));
        found.gradientOwners.push_back(number);
      }
    }
    // Two stand-ins for one leaf would each get a part of its gradient.
    for (auto [number, first] :
         llvm::enumerate(Relations(found.tensors).findFirsts(Relations::Same)))
      if (first != number)
        return std::nullopt;
  }
  if (!llvm::all_of(found.tensors, std::mem_fn(&TensorImpl::isContiguous)))
    return std::nullopt;
  return found;
}

//===----------------------------------------------------------------------===//
// The rehearsal
//===----------------------------------------------------------------------===//

class DirectCall::Rehearsal {
public:
  explicit Rehearsal(DirectCall &call) : call(call) {}
  /// False if history would leave the function, or no one program suffices.
  bool run(const Script &script, const Surroundings &surroundings,
           Frame &frame);

private:
  struct StandIn {
    Ref<TensorImpl> tensor;
    // As they were at the start.
    Ref<Node> node;
    Ref<History> history;
    Ref<TensorImpl> gradient;
  };
  void createStandIns(const Surroundings &surroundings);
  bool findEffects(const std::vector<Tensor> &results);
  bool findProgram();
  int addRoot(const Ref<Node> &node);
  std::optional<int> addTensor(TensorImpl *tensor);

  DirectCall &call;
  std::vector<StandIn> standIns;
  std::vector<std::pair<Ref<Node>, int>> variableNodes;
  llvm::DenseMap<TensorImpl *, int> tensorNumbers;
  std::vector<Ref<Node>> roots;
  llvm::DenseMap<Node *, int> rootNumbers;
};

void DirectCall::Rehearsal::createStandIns(const Surroundings &surroundings) {
  for (auto [number, real] : llvm::enumerate(surroundings.tensors)) {
    // Nothing runs on it, so it needs memory only to say where it is.
    Ref<Node> node = Node::createStored(real->getDesc(),
                                        Memory::allocate(1, real->getDevice()));
    Ref<TensorImpl> tensor = TensorImpl::createBase({node, nullptr});
    tensor->setNeedsGradient(real->needsGradient());
    tensorNumbers[tensor.get()] = static_cast<int>(number);
    standIns.push_back({tensor, node, tensor->getHistory()});
  }
  size_t numOuters = standIns.size() - call.gradientOwners.size();
  for (auto [number, owner] : llvm::enumerate(call.gradientOwners)) {
    standIns[owner].gradient = standIns[numOuters + number].tensor;
    standIns[owner].tensor->replaceGradient(nullptr, standIns[owner].gradient);
  }
}

int DirectCall::Rehearsal::addRoot(const Ref<Node> &node) {
  auto [found, isNew] = rootNumbers.try_emplace(node.get(), roots.size());
  if (isNew)
    roots.push_back(
        node->isStored() ? Node::createOp(OpKind::Copy, node.get(), {}) : node);
  return found->second;
}

/// The number of a tensor that outlives the call; none if it has history that
/// the function made. Its ancestors come without theirs, which it cannot show.
std::optional<int> DirectCall::Rehearsal::addTensor(TensorImpl *tensor) {
  if (!tensor)
    return -1;
  bool isNew = tensorNumbers.lookup_or(tensor, INT_MAX) >= std::ssize(standIns);
  if (isNew && (tensor->needsGradient() || tensor->getGradient()))
    return std::nullopt;
  std::vector<TensorImpl *> path;
  for (TensorImpl *next = tensor; next && !tensorNumbers.contains(next);
       next = next->getParent())
    path.push_back(next);
  for (TensorImpl *next : llvm::reverse(path)) {
    tensorNumbers[next] =
        static_cast<int>(standIns.size() + call.newTensors.size());
    if (TensorImpl *parent = next->getParent())
      call.newTensors.push_back({tensorNumbers[parent], next->getViewStep()});
    else
      call.newTensors.push_back({addRoot(next->getStorage())});
  }
  return tensorNumbers[tensor];
}

bool DirectCall::Rehearsal::findEffects(const std::vector<Tensor> &results) {
  for (const Tensor &result : results) {
    std::optional<int> number = addTensor(result.getHandle());
    if (!number)
      return false;
    call.results.push_back(*number);
  }
  for (auto [index, standIn] : llvm::enumerate(standIns)) {
    auto target = static_cast<int>(index);
    if (standIn.tensor->getHistory() != standIn.history)
      return false;
    if (Ref<Node> node = standIn.tensor->getStorage(); node != standIn.node)
      call.writes.push_back({target, addRoot(node)});
    Ref<TensorImpl> gradient = standIn.tensor->getGradient();
    if (gradient == standIn.gradient)
      continue;
    std::optional<int> number = addTensor(gradient.get());
    if (!number)
      return false;
    call.gradientChanges.push_back({target, *number});
  }
  return true;
}

bool DirectCall::Rehearsal::findProgram() {
  if (roots.empty())
    return true;
  call.device = roots.front()->getDevice();
  std::vector<Node *> pointers;
  for (const Ref<Node> &root : roots) {
    if (root->getDevice() != call.device)
      return false;
    pointers.push_back(root.get());
    call.resultDescs.push_back(root->getDesc());
  }
  llvm::DenseMap<const Node *, Input> sources;
  for (auto [number, standIn] : llvm::enumerate(standIns))
    sources[standIn.node.get()].tensor = static_cast<int>(number);
  for (const auto &[node, slot] : variableNodes)
    sources[node.get()].number = slot;

  // What stays held is live in the program: the inputs that keep their value.
  for (auto [target, source] : call.writes) {
    sources[standIns[target].node.get()].isDonated = true;
    standIns[target].node = nullptr;
  }
  for (StandIn &standIn : standIns)
    standIn = {nullptr, std::move(standIn.node)};
  Program program(pointers);
  call.key = program.getKey();
  call.sites = program.getCheckSites();
  for (auto [number, memory] : llvm::enumerate(program.getInputs())) {
    const Node &node = program.getInputNode(number);
    Input &input = call.inputs.emplace_back(sources.lookup(&node));
    input.dtype = node.getDesc().dtype;
    if (!sources.contains(&node)) {
      input.constant = const_cast<Node *>(&node);
      input.memory = memory;
    }
  }
  return true;
}

bool DirectCall::Rehearsal::run(const Script &script,
                                const Surroundings &surroundings,
                                Frame &frame) {
  TensorImpl::HiddenScope hidden;
  OwedCollectives::Waiver collectives;
  llvm::SaveAndRestore noCuts(cutsEnabled(), false);
  createStandIns(surroundings);
  std::vector<TensorImpl *> outers;
  for (size_t number = 0; number < script.getOuters().size(); ++number)
    outers.push_back(standIns[number].tensor.get());
  frame.variableNodes = &variableNodes;
  std::vector<Tensor> results;
  try {
    results = script.replay(outers, frame);
  } catch (const Error &) {
    // A stand-in is a leaf, which takes no write where a real tensor may.
    return false;
  }
  // Only a replay puts a collective in order with the others.
  if (collectives.hasWaived() || !findEffects(results))
    return false;
  results.clear();
  return findProgram();
}

DirectCall::DirectCall(const Script &script, const Surroundings &surroundings,
                       Frame frame)
    : gradientOwners(surroundings.gradientOwners) {
  isPossible = Rehearsal(*this).run(script, surroundings, frame);
}

//===----------------------------------------------------------------------===//
// A call
//===----------------------------------------------------------------------===//

/// Whether each written tensor is a whole storage that no other one aliases.
bool DirectCall::areWritesSeparate(ArrayRef<TensorImpl *> tensors) const {
  if (writes.empty())
    return true;
  PooledVector<uint8_t> hasAlias(tensors.size());
  for (auto [number, first] :
       llvm::enumerate(Relations(tensors).findFirsts(Relations::Aliases)))
    if (first != number)
      hasAlias[number] = hasAlias[first] = true;
  return llvm::all_of(writes, [&](Assignment write) {
    TensorImpl &tensor = *tensors[write.target];
    return !hasAlias[write.target] &&
           tensor.getDesc() == tensor.getBase().getDesc();
  });
}

/// Leaves out the numbers. False if an input is spoiled, or if one that the
/// program overwrites is still needed.
bool DirectCall::gatherInputs(ArrayRef<TensorImpl *> tensors,
                              PooledVector<Memory> &memories) const {
  PooledVector<Ref<Node>> pending;
  for (const Input &input : inputs)
    if (input.tensor >= 0 && !tensors[input.tensor]->peekStorage().isStored())
      pending.emplace_back(&tensors[input.tensor]->peekStorage());
  evaluate(pending);
  pending.clear();

  memories.reserve(inputs.size());
  for (const Input &input : inputs) {
    if (input.tensor < 0) {
      memories.push_back(input.memory);
      continue;
    }
    TensorImpl &tensor = *tensors[input.tensor];
    Node &node = tensor.peekStorage();
    if (!node.isStored() || node.getFault() ||
        (input.isDonated &&
         (node.isShared() || node.getMemory().buffer->isShared())))
      return false;
    memories.push_back(
        node.getMemory().advance(tensor.getOffset() * sizeOf(input.dtype)));
  }
  return true;
}

std::vector<Tensor>
DirectCall::placeResults(const Surroundings &surroundings,
                         PooledVector<Ref<Node>> nodes) const {
  ArrayRef<TensorImpl *> given = surroundings.tensors;
  PooledVector<Ref<TensorImpl>> made;
  made.reserve(newTensors.size());
  auto get = [&](int number) -> TensorImpl * {
    if (number < 0)
      return nullptr;
    return number < std::ssize(given) ? given[number]
                                      : made[number - given.size()].get();
  };
  for (const auto &[source, view] : newTensors)
    made.push_back(view ? get(source)->createView(*view)
                        : TensorImpl::createBase({nodes[source], nullptr}));
  for (auto [target, source] : writes)
    given[target]->getBase().setStorage(nodes[source]);
  nodes.clear();
  for (auto [target, source] : gradientChanges)
    given[target]->setGradient(get(source));
  std::vector<Tensor> returned;
  returned.reserve(results.size());
  for (int number : results)
    returned.emplace_back(get(number));
  return returned;
}

std::optional<std::vector<Tensor>>
DirectCall::run(const Script &script, const Surroundings &surroundings,
                Frame &frame) const {
  PooledVector<Memory> memories;
  if (!isPossible || !areWritesSeparate(surroundings.tensors) ||
      !gatherInputs(surroundings.tensors, memories))
    return std::nullopt;
  script.advanceStream(frame);
  if (resultDescs.empty())
    return placeResults(surroundings, {});

  PooledVector<uint64_t> bits;
  for (auto [input, memory] : llvm::zip_equal(inputs, memories)) {
    if (input.number < 0)
      continue;
    bits.reserve(inputs.size());
    memory.data = reinterpret_cast<std::byte *>(
        &bits.emplace_back(frame.numbers[input.number].toBits(input.dtype)));
  }
  Plan::Outcome outcome = runProgram(key, memories, device);
  memories.clear();

  std::vector<std::shared_ptr<Fault>> faults;
  ArrayRef<int64_t> resultValues;
  if (!outcome.badIndices.empty()) {
    logFaults(traceFaults(key, sites, outcome, faults));
    resultValues = key.decode().results;
  }
  PooledVector<Ref<Node>> nodes;
  nodes.reserve(resultDescs.size());
  for (auto [number, desc] : llvm::enumerate(resultDescs))
    nodes.push_back(Node::createStored(
        desc, std::move(outcome.results[number]),
        faults.empty() ? nullptr : faults[resultValues[number]]));
  return placeResults(surroundings, std::move(nodes));
}
