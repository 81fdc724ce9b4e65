//===- Block.h - What the threads of one block do together ------*- C++ -*-===//

#ifndef LATTEN_LIB_CODEGEN_GPU_BLOCK_H
#define LATTEN_LIB_CODEGEN_GPU_BLOCK_H

#include "latten/Conversion/Loops/CodeBuilder.h"

namespace latten::gpu {

inline constexpr int64_t WarpSize = 32;
inline constexpr int64_t BlockSize = 256;
/// About as many as a large GPU has. Schedules do not ask the device, so that
/// all GPUs give the same bits.
inline constexpr int64_t Multiprocessors = 128;
/// The widest access of one thread, and the alignment of every buffer.
inline constexpr int64_t AccessBytes = 16;

/// Emits the parts of a kernel that name or join its threads.
class Block {
public:
  /// Marks the function that `builder` is at the start of as a kernel.
  Block(CodeBuilder &builder, int64_t numThreads);

  CodeBuilder &getBuilder() const { return builder; }
  Value getAddresses() const { return addresses; }
  Int getNumber() const { return number; }
  Int getThread() const { return thread; }
  Int getLane() const { return builder.rem(thread, WarpSize); }

  void synchronize();
  /// The start of the block's shared memory, which grows to at least `bytes`.
  Value getSharedMemory(int64_t bytes);
  /// `value`, of any type and lanes, as lane `source` of this warp has it.
  Value readLane(Value value, DType type, Int source);
  /// What each of `threads` has for `own`. It overwrites shared memory.
  Values exchange(Value own, DType type, llvm::ArrayRef<Int> threads);
  /// Gives the threads whose numbers differ only in `bits` their one total of
  /// `own`. Beyond a warp, it overwrites shared memory.
  Value combine(OpKind combiner, DType type, Value own, int64_t bits);
  /// Adds a 16 x 16 by 16 x 8 product of `type`, a half type, to four float32
  /// `sums`. Each word holds two elements, as the PTX ISA lays them out.
  void multiplyMatrices(DType type, llvm::ArrayRef<Value> lhsWords,
                        llvm::ArrayRef<Value> rhsWords,
                        llvm::MutableArrayRef<Value> sums);

private:
  CodeBuilder &builder;
  int64_t numThreads;
  mlir::Operation *function;
  mlir::Operation *sharedMemory = nullptr;
  Value addresses, number, thread;
};

} // namespace latten::gpu

#endif // LATTEN_LIB_CODEGEN_GPU_BLOCK_H
