//===- Collective.h - An exchange among all ranks ---------------*- C++ -*-===//

#ifndef LATTEN_SUPPORT_COLLECTIVE_H
#define LATTEN_SUPPORT_COLLECTIVE_H

#include "latten/Support/Shape.h"

#include <string>

namespace latten {

/// How the elements of different ranks are combined.
enum class ReduceOp : uint8_t { Sum, Mean, Prod, Max, Min };

/// "sum", "mean", "prod", "max" or "min".
std::string_view nameOf(ReduceOp op);
std::optional<ReduceOp> parseReduceOp(std::string_view name);

/// Sizes that add up to `size`. The first ones are larger by 1 where needed.
std::vector<int64_t> divideEvenly(int64_t size, int64_t count);

/// One rank's part in a collective.
struct Collective {
  enum class Kind : uint8_t { AllReduce, ReduceScatter, AllGather, Broadcast };
  Kind kind;
  /// The tensor that a shard is part of, or else the operand.
  TensorDesc whole;
  int64_t numRanks = 1;
  /// None if the op is the same on every rank.
  std::optional<int64_t> rank;
  /// How much of the first axis each rank has, if there are shards.
  std::vector<int64_t> sections;
  ReduceOp op = ReduceOp::Sum;
  int64_t root = 0;

  /// Where each rank's part of the whole starts, in bytes, and the last ends.
  /// Without shards, the parts are even.
  std::vector<int64_t> getBounds() const;
  // In bytes from the start of the whole.
  int64_t getOperandOffset() const;
  int64_t getResultOffset() const;
  int64_t getOperandBytes() const;
  int64_t getResultBytes() const;
  /// Whether the result is the operand, which is only sent.
  bool onlySends() const { return kind == Kind::Broadcast && rank == root; }

  /// The public function, such as "all_reduce".
  std::string_view getName() const;
  /// All that the ranks must agree on, as a call.
  std::string describe() const;
};

} // namespace latten

#endif // LATTEN_SUPPORT_COLLECTIVE_H
