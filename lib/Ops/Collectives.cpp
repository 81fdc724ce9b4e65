//===- Collectives.cpp - From a collective op to what it does -------------===//

#include "latten/Ops/Collectives.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/ErrorHandling.h"

using namespace latten;

Collective latten::decodeCollective(OpKind kind,
                                    llvm::ArrayRef<int64_t> attributes,
                                    const TensorDesc &operand) {
  using enum Collective::Kind;
  Attributes attrs(kind, attributes);
  auto withShards = [&](Collective collective) {
    collective.sections = attrs.getInts("sections").vec();
    collective.numRanks = std::ssize(collective.sections);
    collective.rank = attrs.getInt("rank");
    collective.whole.shape[0] = llvm::sum_of(collective.sections);
    return collective;
  };
  switch (kind) {
  case OpKind::AllReduce:
    return {.kind = AllReduce,
            .whole = operand,
            .numRanks = attrs.getInt("ranks"),
            .op = attrs.getReduceOp("op")};
  case OpKind::ReduceScatter:
    return withShards({.kind = ReduceScatter,
                       .whole = operand,
                       .op = attrs.getReduceOp("op")});
  case OpKind::AllGather:
    return withShards({.kind = AllGather, .whole = operand});
  case OpKind::CollectiveBroadcast:
    return {.kind = Broadcast,
            .whole = operand,
            .numRanks = attrs.getInt("ranks"),
            .rank = attrs.getInt("rank"),
            .root = attrs.getInt("root")};
  default:
    llvm_unreachable("not a collective");
  }
}
