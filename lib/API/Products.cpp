//===- Products.cpp - Sums of products over named axes --------------------===//

#include "Recording.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>
#include <map>

using namespace latten;

/// Finding the best pair takes time that grows with the cube of this.
static constexpr size_t MaxOperands = 64;

namespace {

/// A tensor with a distinct character for each axis.
struct Labelled {
  Tensor tensor;
  std::string labels;

  bool has(char label) const { return llvm::is_contained(labels, label); }
  int64_t sizeOf(char label) const {
    return tensor.shape()[labels.find(label)];
  }
  Shape sizesOf(std::string_view some) const {
    Shape shape;
    for (char label : some)
      shape.append(sizeOf(label));
    return shape;
  }

  /// The tensor with its axes in the order of `wanted`, summed over the others.
  Tensor arrange(std::string_view wanted) const {
    Dims order, dropped;
    for (char label : wanted)
      order.append(static_cast<int64_t>(labels.find(label)));
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      if (!order.contains(axis)) {
        dropped.append(order.size());
        order.append(axis);
      }
    }
    Tensor permuted = permuteDims(tensor, order);
    return dropped.empty()
               ? permuted
               : reduce(OpKind::Sum, permuted, dropped, /*keepDims=*/false);
  }
};

} // namespace

/// Multiplies the two, and sums over every label that is not in `kept`.
static Labelled contract(const Labelled &lhs, const Labelled &rhs,
                         std::string_view kept) {
  std::string batch, rows, depth, columns;
  for (char label : lhs.labels) {
    if (llvm::is_contained(kept, label))
      (rhs.has(label) ? batch : rows) += label;
    else if (rhs.has(label))
      depth += label;
  }
  for (char label : rhs.labels)
    if (llvm::is_contained(kept, label) && !lhs.has(label))
      columns += label;

  auto toMatrices = [&](const Labelled &x, const std::string &down,
                        const std::string &across) {
    return reshape(x.arrange(batch + down + across),
                   {x.sizesOf(batch).product(), x.sizesOf(down).product(),
                    x.sizesOf(across).product()});
  };
  Shape shape = lhs.sizesOf(batch + rows);
  for (int64_t size : rhs.sizesOf(columns))
    shape.append(size);
  return {reshape(matmul(toMatrices(lhs, rows, depth),
                         toMatrices(rhs, depth, columns)),
                  shape),
          batch + rows + columns};
}

static DType promoteNumbers(const Call &call) {
  DType type = call.promote();
  if (type == DType::Bool)
    call.reject<Error::Kind::Type>("takes numbers, not bool");
  return type;
}

Tensor latten::tensordot(const Tensor &lhs, const Tensor &rhs,
                         const Dims &lhsAxes, const Dims &rhsAxes) {
  Call call("tensordot", {lhs, rhs});
  promoteNumbers(call);
  if (call.axes(lhsAxes, lhs.rank()).size() !=
      call.axes(rhsAxes, rhs.rank()).size())
    call.reject("the axes ", lhsAxes, " and ", rhsAxes, " differ in number");
  Labelled left{lhs, std::string("abcdefgh", lhs.rank())};
  Labelled right{rhs, std::string("ABCDEFGH", rhs.rank())};
  std::string kept = left.labels + right.labels;
  for (auto [one, other] : llvm::zip(lhsAxes, rhsAxes)) {
    char label = left.labels[call.axis(one, lhs.rank())];
    if (lhs.shape()[call.axis(one, lhs.rank())] !=
        rhs.shape()[call.axis(other, rhs.rank())])
      call.reject("axes ", one, " and ", other, " differ in size");
    std::erase(kept, label);
    right.labels[call.axis(other, rhs.rank())] = label;
  }
  return contract(left, right, kept).tensor;
}

Tensor latten::tensordot(const Tensor &lhs, const Tensor &rhs, int64_t count) {
  if (count < 0 || count > std::min(lhs.rank(), rhs.rank()))
    Call("tensordot", {lhs, rhs}).reject("cannot contract ", count, " axes");
  Dims last, first;
  for (int64_t axis = 0; axis < count; ++axis) {
    last.append(axis - count);
    first.append(axis);
  }
  return tensordot(lhs, rhs, last, first);
}

Tensor latten::vecdot(const Tensor &lhs, const Tensor &rhs, int64_t axis) {
  Call call("vecdot", {lhs, rhs});
  DType type = promoteNumbers(call);
  int rank = call.broadcast().size();
  int64_t fromEnd = call.axis(axis, rank) - rank;
  if (-fromEnd > std::min(lhs.rank(), rhs.rank()) ||
      lhs.size(fromEnd) != rhs.size(fromEnd))
    call.reject("axis ", axis, " must have the same size in both");
  Tensor terms =
      castTo(lhs, computeType(type)) * castTo(rhs, computeType(type));
  return castTo(
      reduce(OpKind::Sum, terms, {rank + fromEnd}, /*keepDims=*/false), type);
}

//===----------------------------------------------------------------------===//
// einsum
//===----------------------------------------------------------------------===//

/// The axes of `...` are labelled by digits, from the last.
static std::string labelEllipsis(int64_t count) {
  return std::string("76543210").substr(MaxRank - count);
}

/// A label for each axis. `...` stands for the axes that `count` gives it, from
/// the number of letters.
static std::string parseLabels(const Call &call, llvm::StringRef text,
                               llvm::function_ref<int64_t(size_t)> count) {
  auto [before, after] = text.split("...");
  if (!llvm::all_of(before, llvm::isAlpha) ||
      !llvm::all_of(after, llvm::isAlpha))
    call.reject("'", text.str(), "' may hold only letters and one '...'");
  if (!text.contains("..."))
    return text.str();
  int64_t hidden = count(before.size() + after.size());
  if (hidden < 0)
    call.reject("'", text.str(), "' names more axes than its operand has");
  return before.str() + labelEllipsis(hidden) + after.str();
}

/// Takes the diagonal of the axes that share a label, and broadcasts to
/// `sizes`.
static Labelled takeDiagonals(const Call &call, const Labelled &x,
                              const std::map<char, int64_t> &sizes) {
  std::string labels;
  Layout window;
  Dims strides = rowMajorStrides(x.tensor.shape());
  for (auto [label, size, stride] :
       llvm::zip(x.labels, x.tensor.shape(), strides)) {
    if (size != x.sizeOf(label))
      call.reject("the axes '", label, "' of one operand differ in size");
    if (!llvm::is_contained(labels, label)) {
      labels += label;
      window.shape.append(size);
      window.strides.append(0);
    }
    window.strides[labels.find(label)] += stride;
  }
  Tensor tensor = labels == x.labels
                      ? x.tensor
                      : record(OpKind::Window, x.tensor,
                               PackedAttrs(0, window.shape, window.strides));
  for (auto [label, size] : llvm::zip(labels, window.shape))
    size = sizes.at(label);
  return {expandTo(tensor, window.shape), labels};
}

static Labelled contractAll(std::vector<Labelled> terms,
                            const std::string &output) {
  while (terms.size() > 1) {
    struct Pair {
      double size = INFINITY;
      size_t first = 0, second = 0;
      std::string kept;
    } best;
    for (size_t second = 1; second < terms.size(); ++second) {
      for (size_t first = 0; first < second; ++first) {
        Pair pair{1, first, second, output};
        for (auto [number, term] : llvm::enumerate(terms))
          pair.kept += number == first || number == second ? "" : term.labels;
        for (size_t number : {first, second})
          for (char label : terms[number].labels)
            if (llvm::is_contained(pair.kept, label) &&
                (number == first || !terms[first].has(label)))
              pair.size *= static_cast<double>(terms[number].sizeOf(label));
        if (pair.size < best.size)
          best = pair;
      }
    }
    terms[best.first] =
        contract(terms[best.first], terms[best.second], best.kept);
    terms.erase(terms.begin() + static_cast<ptrdiff_t>(best.second));
  }
  return terms.front();
}

Tensor latten::einsum(std::string_view equation,
                      const std::vector<Tensor> &operands) {
  Call call("einsum", operands);
  std::string text(equation);
  std::erase(text, ' ');
  auto [inputs, given] = llvm::StringRef(text).split("->");
  if (inputs.count(',') + 1 != operands.size() || operands.size() > MaxOperands)
    call.reject("'", equation, "' needs ", inputs.count(',') + 1,
                " operands, and at most ", MaxOperands);
  DType type = promoteNumbers(call);

  std::vector<Labelled> terms;
  std::map<char, int64_t> sizes, uses;
  llvm::StringRef rest = inputs;
  for (const Tensor &x : operands) {
    llvm::StringRef part;
    std::tie(part, rest) = rest.split(',');
    std::string labels = parseLabels(call, part, [&](size_t letters) {
      return x.rank() - static_cast<int64_t>(letters);
    });
    if (std::ssize(labels) != x.rank())
      call.reject("'", part.str(), "' does not name the ", x.rank(),
                  " axes of its operand");
    for (auto [label, size] : llvm::zip(labels, x.shape())) {
      int64_t &known = sizes.try_emplace(label, 1).first->second;
      if (size != 1 && known != 1 && size != known)
        call.reject("an axis has both the sizes ", known, " and ", size);
      known = size == 1 ? known : size;
      ++uses[label];
    }
    terms.push_back({castTo(x, computeType(type)), labels});
  }
  for (Labelled &term : terms)
    term = takeDiagonals(call, term, sizes);

  int64_t hidden = llvm::count_if(llvm::make_first_range(sizes), llvm::isDigit);
  std::string output = labelEllipsis(hidden);
  if (llvm::StringRef(text).contains("->")) {
    output = parseLabels(call, given, [&](size_t) { return hidden; });
  } else {
    for (auto [label, count] : uses)
      if (count == 1 && !llvm::isDigit(label))
        output += label;
  }
  for (char label : output)
    if (!sizes.contains(label) || llvm::count(output, label) > 1)
      call.reject("the output's '", label, "' is repeated, or in no operand");
  return astype(contractAll(std::move(terms), output).arrange(output), type);
}
