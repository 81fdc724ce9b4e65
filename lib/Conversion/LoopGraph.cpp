//===- LoopGraph.cpp - A kernel as scalar expressions ---------------------===//

#include "latten/Conversion/LoopGraph.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/raw_ostream.h"

#include <numeric>

using namespace latten;
using llvm::ArrayRef;
using llvm::SmallVector;

static void printOperands(llvm::raw_ostream &os, ArrayRef<NodeId> operands) {
  for (NodeId operand : operands)
    os << " %" << operand;
}

static void printNode(llvm::raw_ostream &os, const LoopNode &node) {
  os << nameOf(node.type) << ' ';
  switch (node.kind) {
  case LoopNode::Constant:
    os << "bits " << node.payload;
    break;
  case LoopNode::Position:
    os << node.index;
    break;
  case LoopNode::Load:
    os << "arg" << node.payload << '[' << node.index << ']';
    break;
  case LoopNode::Apply:
    os << getOpInfo(node.op).name;
    break;
  case LoopNode::Reduce:
  case LoopNode::Product:
  case LoopNode::Attend:
    os << (node.kind == LoopNode::Reduce ? "" : "tiled ")
       << (node.kind == LoopNode::Attend ? "softmax " : "")
       << getOpInfo(node.op).name << node.reduced << " in " << node.axes;
    break;
  }
  printOperands(os, node.operands);
}

std::string LoopGraph::print() const {
  std::string text;
  llvm::raw_string_ostream os(text);
  os << "loops";
  for (int64_t extent : extents)
    printNumber(os << ' ', extent);
  if (!parameters.empty())
    os << " with " << parameters.size() << " in arg" << parameterArgument
       << (hasNarrowIndices ? " narrow" : "");
  os << " serial " << serial;
  for (int64_t alignment : alignments)
    os << " align " << alignment;
  if (product)
    os << " row " << product->row << " column " << product->column;
  for (auto [id, node] : llvm::enumerate(nodes)) {
    os << "; %" << id << " = ";
    printNode(os, node);
  }
  constexpr const char *modes[] = {"=", "+=", "= running sum of"};
  for (const LoopStore &store : stores) {
    os << "; arg" << store.argument << '[' << store.index << "] in "
       << store.axes << ' ' << modes[store.mode];
    printOperands(os, store.operands);
  }
  return text;
}

NodeId LoopGraph::add(LoopNode node) {
  if (node.kind < LoopNode::Reduce) {
    node.axes = node.index.axes() - AxisSet::of(IndirectAxis);
    for (NodeId operand : node.operands)
      node.axes |= nodes[operand].axes;
  }
  uint64_t fields = node.payload * 1021 + static_cast<unsigned>(node.op);
  for (NodeId operand : node.operands)
    fields = fields * 1000003 + operand;
  size_t mixed = hashExpr(node.index) + llvm::hash_value(fields);
  // 30 bits stay clear of the map's reserved keys.
  for (uint32_t hash = mixed % (1 << 30);; ++hash) {
    auto [entry, isNew] = known.try_emplace(hash, nodes.size());
    if (isNew) {
      nodes.push_back(std::move(node));
      return entry->second;
    }
    if (nodes[entry->second] == node)
      return entry->second;
  }
}

NodeId LoopGraph::apply(OpKind op, DType type, ArrayRef<NodeId> operands) {
  return add({LoopNode::Apply, type, op, SmallVector<NodeId, 3>(operands)});
}

NodeId LoopGraph::load(DType type, unsigned argument, const IndexExpr &index) {
  return add({.kind = LoopNode::Load,
              .type = type,
              .index = index,
              .payload = argument});
}

SmallVector<NodeId> LoopGraph::addNodesOf(
    const LoopGraph &other,
    llvm::function_ref<std::optional<NodeId>(NodeId, LoopNode &)> replace) {
  SmallVector<NodeId> newIds;
  for (LoopNode node : other.nodes) {
    for (NodeId &operand : node.operands)
      operand = newIds[operand];
    std::optional<NodeId> substitute = replace(newIds.size(), node);
    newIds.push_back(substitute ? *substitute : add(std::move(node)));
  }
  return newIds;
}

int latten::getCost(const LoopNode &node) {
  switch (node.kind) {
  case LoopNode::Constant:
    return 0;
  case LoopNode::Apply:
    // A half type is widened and rounded around each op.
    return getOpInfo(node.op).cost + (isHalf(node.type) ? 4 : 0);
  default:
    return 2;
  }
}

double LoopGraph::count(AxisSet axes) const {
  double points = 1;
  for (Axis axis : axes.list())
    points *= static_cast<double>(getExtent(axis));
  return points;
}

SmallVector<AxisSet> LoopGraph::getLevels() const {
  SmallVector<AxisSet> levels;
  for (const LoopStore &store : stores)
    levels.push_back(store.axes);
  for (const LoopNode &node : nodes)
    if (!node.reduced.empty())
      levels.append({node.axes, node.axes | node.reduced});
  return levels;
}

AxisSet LoopGraph::usedAxes() const {
  AxisSet used;
  for (AxisSet level : getLevels())
    used |= level;
  return used;
}

void LoopGraph::forEachIndex(
    llvm::function_ref<void(const IndexExpr &)> visit) const {
  for (const LoopNode &node : nodes)
    if (node.kind == LoopNode::Load || node.kind == LoopNode::Position)
      visit(node.index);
  for (const LoopStore &store : stores)
    visit(store.index);
}

std::optional<NodeId> LoopGraph::find(LoopNode::Kind kind) const {
  for (auto [id, node] : llvm::enumerate(nodes))
    if (node.kind == kind)
      return id;
  return std::nullopt;
}

namespace {
/// An index over `lanes` steps of an axis, from a multiple of `lanes`.
struct Run {
  int64_t stride;
  /// A factor of `lanes` that the first index is a multiple of.
  int64_t multiple;
};
} // namespace

static std::optional<Run> findRun(const IndexExpr &index, AxisSet axis,
                                  int64_t lanes) {
  Run run{0, std::gcd(lanes, index.getConstant())};
  for (const auto &[atom, weight] : index.getTerms()) {
    bool steps = !(atom.axes() & axis).empty();
    if (steps && atom.dividend) {
      std::optional<Run> inner = findRun(*atom.dividend, axis, lanes);
      if (!inner || (inner->stride != 0 &&
                     (inner->stride != 1 || inner->multiple != lanes ||
                      atom.size % lanes != 0)))
        return std::nullopt;
      steps = inner->stride != 0 && atom.kind == IndexExpr::Atom::Remainder;
    }
    if (steps)
      run.stride += weight;
    else
      run.multiple = std::gcd(run.multiple, weight);
  }
  return run;
}

std::optional<int64_t> LoopGraph::getStride(const IndexExpr &index, Axis axis,
                                            int64_t lanes) const {
  if (alignments.empty() || lanes < 2)
    return index.stride(axis);
  std::optional<Run> run = findRun(index, AxisSet::of(axis), lanes);
  return run ? std::optional(run->stride) : std::nullopt;
}

int64_t LoopGraph::getLargestStride(NodeId id, Axis axis, int64_t lanes) const {
  int64_t largest =
      std::abs(getStride(nodes[id].index, axis, lanes).value_or(MaxElements));
  for (NodeId operand : nodes[id].operands)
    largest = std::max(largest, getLargestStride(operand, axis, lanes));
  return largest;
}

int64_t LoopGraph::getAlignment(unsigned argument, const IndexExpr &index,
                                DType type, AxisSet axis, int64_t lanes) const {
  std::optional<Run> run =
      alignments.empty() ? std::nullopt : findRun(index, axis, lanes);
  return run ? std::min(run->multiple * sizeOf(type), alignments[argument]) : 0;
}

int LoopGraph::getTotalCost() const {
  return llvm::sum_of(llvm::map_range(nodes, getCost));
}

LoopGraph LoopGraph::withoutNodes() const {
  LoopGraph result;
  result.extents = extents;
  result.serial = serial;
  result.product = product;
  result.alignments = alignments;
  result.parameters = parameters;
  result.parameterArgument = parameterArgument;
  result.hasNarrowIndices = hasNarrowIndices;
  return result;
}

LoopGraph
LoopGraph::rebuild(llvm::function_ref<void(NodeId, LoopNode &)> edit) const {
  std::vector<LoopNode> edited = nodes;
  llvm::BitVector needed(nodes.size());
  for (const LoopStore &store : stores)
    for (NodeId operand : store.operands)
      needed.set(operand);
  for (NodeId id = nodes.size(); id-- > 0;) {
    if (!needed[id])
      continue;
    if (edit)
      edit(id, edited[id]);
    for (NodeId operand : edited[id].operands)
      needed.set(operand);
  }

  LoopGraph result = withoutNodes();
  result.nodes.reserve(needed.count());
  result.known.reserve(needed.count());
  SmallVector<NodeId> newIds(nodes.size());
  for (NodeId id : needed.set_bits()) {
    for (NodeId &operand : edited[id].operands)
      operand = newIds[operand];
    newIds[id] = result.add(std::move(edited[id]));
  }
  result.stores = stores;
  for (LoopStore &store : result.stores)
    for (NodeId &operand : store.operands)
      operand = newIds[operand];
  return result;
}

LoopGraph LoopGraph::substitute(ArrayRef<int64_t> newExtents,
                                ArrayRef<IndexExpr> replacements) const {
  auto mapIndex = [&](IndexExpr &index) {
    index = index.substitute([&](const IndexExpr::Atom &atom) {
      return atom.axis == IndirectAxis
                 ? IndexExpr::variable(atom.axis, atom.size)
                 : replacements[atom.axis];
    });
  };
  auto mapAxes = [&](AxisSet &axes) {
    for (Axis axis : std::exchange(axes, {}).list())
      axes |= replacements[axis].axes();
  };
  LoopGraph result = rebuild([&](NodeId, LoopNode &node) {
    mapIndex(node.index);
    mapAxes(node.axes);
    mapAxes(node.reduced);
  });
  result.extents.assign(newExtents);
  mapAxes(result.serial);
  for (LoopStore &store : result.stores) {
    mapIndex(store.index);
    mapAxes(store.axes);
  }
  return result;
}

bool LoopGraph::canUnroll(Axis axis) const {
  bool can = !varies(axis);
  forEachIndex([&](const IndexExpr &index) {
    if (index.hasParameters() && index.axes().contains(axis))
      can &= !isParameter(index.getConstant()) &&
             !isParameter(index.stride(axis).value_or(FirstParameter));
  });
  return can;
}

LoopGraph LoopGraph::unroll(Axis axis) const {
  AxisSet gone = AxisSet::of(axis);
  LoopGraph result = withoutNodes();
  // A node that does not depend on the axis has one copy for all steps.
  std::vector<SmallVector<NodeId, 4>> copies(nodes.size());
  auto atStep = [&](auto item, int64_t step) {
    item.index = item.index.substitute([&](const IndexExpr::Atom &atom) {
      return atom.axis == axis ? step
                               : IndexExpr::variable(atom.axis, atom.size);
    });
    item.axes = item.axes - gone;
    for (NodeId &operand : item.operands)
      operand =
          copies[operand][std::min<size_t>(step, copies[operand].size() - 1)];
    return item;
  };
  auto stepsOf = [&](AxisSet axes) {
    return axes.contains(axis) ? extents[axis] : 1;
  };

  for (auto [id, node] : llvm::enumerate(nodes)) {
    if (!node.reduced.contains(axis)) {
      for (int64_t step = 0; step < stepsOf(node.axes); ++step)
        copies[id].push_back(result.add(atStep(node, step)));
      continue;
    }
    bool isWeighted = node.operands.size() == 2;
    LoopNode rest = atStep(node, 0);
    NodeId total = isWeighted
                       ? result.apply(OpKind::Mul, node.type, rest.operands)
                       : rest.operands[0];
    for (int64_t step = 1; step < extents[axis]; ++step) {
      SmallVector<NodeId, 3> operands = atStep(node, step).operands;
      operands.push_back(total);
      total =
          result.apply(isWeighted ? OpKind::Fma : node.op, node.type, operands);
    }
    rest.operands = {total};
    rest.reduced = rest.reduced - gone;
    copies[id].push_back(rest.reduced.empty() ? total : result.add(rest));
  }
  for (const LoopStore &store : stores)
    for (int64_t step = 0; step < stepsOf(store.axes); ++step)
      result.stores.push_back(atStep(store, step));
  return result;
}

/// An axis and a factor to split off it, so that some division gets simpler.
static std::optional<std::pair<Axis, int64_t>>
findSplit(const LoopGraph &graph) {
  std::optional<std::pair<Axis, int64_t>> split;
  auto inspect = [&](const IndexExpr::Atom &division) {
    for (const auto &[atom, weight] : division.dividend->getTerms()) {
      int64_t factor = division.size / std::abs(weight);
      if (!atom.dividend && atom.axis != IndirectAxis &&
          !graph.serial.contains(atom.axis) && division.size % weight == 0 &&
          factor > 1 && factor < atom.size && atom.size % factor == 0)
        split = {atom.axis, factor};
    }
  };
  graph.forEachIndex([&](const IndexExpr &index) {
    index.walk([&](const IndexExpr &expr) {
      for (const IndexExpr::Term &term : expr.getTerms())
        if (term.atom.dividend)
          inspect(term.atom);
    });
  });
  return split;
}

/// Whether one step of `outer` always equals a whole run of `inner`.
static bool canMerge(const LoopGraph &graph, ArrayRef<AxisSet> levels,
                     Axis outer, Axis inner) {
  bool can = outer != inner && !graph.serial.contains(outer) &&
             !graph.serial.contains(inner) &&
             llvm::all_of(levels, [&](AxisSet level) {
               return level.contains(outer) == level.contains(inner);
             });
  auto inspect = [&](const IndexExpr &expr) {
    int64_t difference = 0;
    for (const auto &[atom, weight] : expr.getTerms())
      if (!atom.dividend && (atom.axis == outer || atom.axis == inner))
        difference += atom.axis == outer ? weight : -weight * atom.size;
    can &= difference == 0;
  };
  graph.forEachIndex([&](const IndexExpr &index) {
    if (can)
      index.walk(inspect);
  });
  return can;
}

LoopGraph LoopGraph::simplifyAxes() const {
  LoopGraph graph = *this;
  auto identity = [&] {
    return llvm::map_to_vector(llvm::seq<Axis>(graph.extents.size()),
                               [&](Axis axis) { return graph.variable(axis); });
  };
  while (std::optional<std::pair<Axis, int64_t>> split = findSplit(graph)) {
    if (graph.extents.size() == IndirectAxis)
      break;
    auto [axis, factor] = *split;
    SmallVector<IndexExpr> replacements = identity();
    graph.extents[axis] /= factor;
    graph.extents.push_back(factor);
    replacements[axis] = graph.variable(axis) * factor +
                         graph.variable(graph.extents.size() - 1);
    graph = graph.substitute(graph.extents, replacements);
  }

  auto mergeOnePair = [&] {
    SmallVector<AxisSet> levels = graph.getLevels();
    SmallVector<Axis, 8> axes = graph.usedAxes().list();
    for (Axis outer : axes) {
      for (Axis inner : axes) {
        if (!canMerge(graph, levels, outer, inner))
          continue;
        SmallVector<IndexExpr> replacements = identity();
        graph.extents[inner] *= graph.extents[outer];
        replacements[outer] = 0;
        replacements[inner] = graph.variable(inner);
        graph = graph.substitute(graph.extents, replacements);
        return true;
      }
    }
    return false;
  };
  while (mergeOnePair()) {
  }

  SmallVector<int64_t> usedExtents;
  SmallVector<IndexExpr> replacements(graph.extents.size());
  for (Axis axis : graph.usedAxes().list()) {
    replacements[axis] =
        IndexExpr::variable(usedExtents.size(), graph.extents[axis]);
    usedExtents.push_back(graph.extents[axis]);
  }
  return graph.substitute(usedExtents, replacements);
}
