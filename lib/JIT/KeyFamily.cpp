//===- KeyFamily.cpp - Which keys are one function at other sizes ---------===//

#include "KeyFamily.h"

#include "llvm/ADT/Hashing.h"

using namespace latten;

static bool changesOnlySizes(const ProgramKey::Value &value) {
  return value.kind == OpKind::Reshape ||
         (value.kind == OpKind::Slice &&
          llvm::all_of(
              Attributes(value.kind, value.attributes).getInts("steps"),
              [](int64_t step) { return step == 1; }));
}

static size_t hashOp(const ProgramKey::Value &value) {
  if (value.kind == OpKind::Write || value.kind == OpKind::DynamicWrite)
    return llvm::hash_combine(OpKind::Write, value.dtype);
  OpClass opClass = getOpInfo(value.kind).opClass;
  bool namesAxes = value.kind == OpKind::Permute ||
                   opClass == OpClass::Reduction || opClass == OpClass::Scan;
  return llvm::hash_combine(value.kind, value.dtype, value.attributes.size(),
                            namesAxes ? value.attributes
                                      : llvm::ArrayRef<int64_t>());
}

size_t latten::hashFamily(const ProgramKey::Contents &program) {
  llvm::SmallVector<size_t, 0> ops;
  // Each op with those of its operands, and the op of each result.
  llvm::SmallVector<size_t, 0> links;
  for (const ProgramKey::Value &value : program.values) {
    if (changesOnlySizes(value)) {
      ops.push_back(ops[value.operands[0]]);
      continue;
    }
    ops.push_back(hashOp(value));
    size_t &link = links.emplace_back(ops.back());
    for (int64_t operand : value.operands)
      link = llvm::hash_combine(link, ops[operand]);
  }
  for (int64_t result : program.results)
    links.push_back(~ops[result]);
  llvm::sort(links);
  return llvm::hash_combine_range(links.begin(), llvm::unique(links));
}
