//===- KernelName.cpp - What people call a kernel -------------------------===//

#include "latten/Conversion/KernelName.h"
#include "latten/Support/Format.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace latten;
using namespace latten::lazy;

static constexpr int64_t MaxNamedOps = 6;

std::string latten::getKernelName(KernelOp kernel) {
  llvm::SmallSetVector<const OpInfo *, 8> ops;
  for (PrimitiveOp op : kernel.getBody()->getOps<PrimitiveOp>())
    if (!hasClass(op, OpClass::View) && op.getKind() != OpKind::Constant)
      ops.insert(&getOpInfo(op.getKind()));

  // The other ops say the most about a kernel, so pointwise ones give way.
  auto isPointwise = [](const OpInfo *op) {
    return op->opClass == OpClass::Pointwise;
  };
  int64_t room = MaxNamedOps - llvm::count_if(ops, std::not_fn(isPointwise));
  llvm::SmallVector<llvm::StringRef> names;
  for (const OpInfo *op : ops)
    if (!isPointwise(op) || room-- > 0)
      names.push_back(op->name);
  if (names.size() < ops.size())
    names.push_back("...");
  return toText(names.empty() ? "copy" : llvm::join(names, "+"), ' ',
                getDesc(kernel.getResult(0)));
}
