//===- Explain.cpp - A pending program as text and as a drawing -----------===//

#include "Outlining.h"

#include "latten/API/Inspection.h"
#include "latten/Support/Format.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace latten;

static std::string describeBytes(int64_t bytes) {
  if (bytes < 1000)
    return toText(bytes, " B");
  auto amount = static_cast<double>(bytes) / 1000;
  const char *prefix = "kMGTPE";
  for (; amount >= 999.95; amount /= 1000)
    ++prefix;
  return llvm::formatv("{0:f1} {1}B", amount, *prefix);
}

//===----------------------------------------------------------------------===//
// Text
//===----------------------------------------------------------------------===//

static void printKernel(std::ostream &text, const Outline &outline,
                        const Outline::Kernel &kernel) {
  auto describe = [&](size_t number) {
    return toText('%', number, ' ', outline.values[number].desc);
  };
  llvm::SmallMapVector<llvm::StringRef, int, 8> counts;
  llvm::SmallVector<std::string> ops, reads, writes;
  for (size_t number : kernel.inputs) {
    // A view between kernels is no more than an address in its base.
    while (!outline.values[number].isWritten &&
           !outline.values[number].operands.empty())
      number = outline.values[number].operands[0];
    reads.push_back(describe(number));
  }
  for (size_t number : llvm::seq(kernel.firstValue, kernel.endValue)) {
    const Outline::Value &value = outline.values[number];
    ++counts[value.op];
    if (value.isWritten)
      writes.push_back(toText(describe(number), value.isKept ? " (kept)" : "",
                              value.isInPlace ? " (in place)" : ""));
  }
  for (auto [op, count] : counts)
    ops.push_back(count == 1 ? op.str() : toText(count, ' ', op.str()));

  text << "  fuses  " << llvm::join(ops, ", ") << '\n';
  if (!reads.empty())
    text << "  reads  " << describeBytes(kernel.bytesRead) << " of "
         << llvm::join(reads, ", ") << '\n';
  text << "  writes " << describeBytes(kernel.bytesWritten) << " of "
       << llvm::join(writes, ", ") << '\n';
}

std::string latten::explain(std::span<const Tensor> tensors) {
  Outline outline = outlinePending(tensors);
  std::ostringstream text;
  text.imbue(std::locale::classic());
  int64_t read = 0, written = 0, kept = 0;
  for (auto [number, kernel] : llvm::enumerate(outline.kernels)) {
    text << "kernel " << number + 1 << ": " << kernel.name << '\n';
    printKernel(text, outline, kernel);
    read += kernel.bytesRead;
    written += kernel.bytesWritten;
  }
  for (const Outline::Value &value : outline.values)
    kept += value.isKept ? value.desc.numBytes() : 0;
  size_t count = outline.kernels.size();
  text << count << (count == 1 ? " kernel: " : " kernels: ")
       << describeBytes(read) << " read, " << describeBytes(written)
       << " written, " << describeBytes(outline.bytesAllocated)
       << " allocated, " << describeBytes(kept) << " kept\n";
  return text.str();
}

//===----------------------------------------------------------------------===//
// Graphviz
//===----------------------------------------------------------------------===//

/// What is in memory is filled, and what outlasts the program has two borders.
static std::string drawValue(size_t number, const Outline::Value &value) {
  bool isInMemory = value.isWritten || value.op == "input";
  std::string text =
      toText("  v", number, " [label=\"",
             isInMemory ? toText('%', number, ' ') : "", value.op, "\\n",
             value.desc, '"', isInMemory ? ", fillcolor=lightblue" : "",
             value.isKept ? ", peripheries=2" : "", "];\n");
  for (size_t operand : value.operands)
    text += toText("  v", operand, " -> v", number, ";\n");
  return text;
}

std::string latten::toGraphviz(std::span<const Tensor> tensors) {
  Outline outline = outlinePending(tensors);
  std::string text =
      "digraph program {\n"
      "  graph [fontname=sans, labeljust=l, style=filled, color=gray, "
      "fillcolor=whitesmoke];\n"
      "  node [fontname=sans, shape=box, style=filled, fillcolor=white];\n";
  for (auto [number, value] : llvm::enumerate(outline.values))
    text += drawValue(number, value);
  for (auto [number, kernel] : llvm::enumerate(outline.kernels)) {
    text +=
        toText("  subgraph cluster_", number + 1, " {\n    label=\"kernel ",
               number + 1, "\\lreads ", describeBytes(kernel.bytesRead),
               "\\lwrites ", describeBytes(kernel.bytesWritten), "\\l\";\n   ");
    for (size_t value : llvm::seq(kernel.firstValue, kernel.endValue))
      text += toText(" v", value, ';');
    text += "\n  }\n";
  }
  return text + "}\n";
}
