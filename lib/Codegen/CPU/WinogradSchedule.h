//===- WinogradSchedule.h - Products over 3 x 3 patches ---------*- C++ -*-===//
//
// Winograd's F(4 x 4, 3 x 3) takes a quarter of the multiplications (Lavin and
// Gray, "Fast algorithms for convolutional neural networks"). A first stage
// transforms the filters. In the second, a unit transforms some squares of the
// image, does a small product for each of their 36 points, and transforms the
// sums back, all within the level 2 cache. A result that is not finite is
// computed again directly, since the transforms spread infinities.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_LIB_CODEGEN_CPU_WINOGRADSCHEDULE_H
#define LATTEN_LIB_CODEGEN_CPU_WINOGRADSCHEDULE_H

#include "RegisterTile.h"
#include "latten/Conversion/Loops/LoopSchedule.h"

namespace latten::cpu {

struct WinogradSchedule {
  /// The sides of a filter, of a square of results, and of its inputs.
  static constexpr int64_t Taps = 3, Outputs = 4, Inputs = Outputs + Taps - 1;
  static constexpr int64_t NumPoints = Inputs * Inputs;

  LoopGraph graph;
  NodeId product;
  RegisterTile tile;
  /// The argument that holds the transformed filters.
  unsigned workspace;
  bool isFirstStage = false;

  // The numbers from here to `sumsStart` may be parameters of the graph.

  /// Of the results of one image.
  int64_t height, width;
  int64_t channels;
  /// In elements of the left operand, whose channels are consecutive.
  int64_t imageStride, rowStride, columnStride;
  /// A unit has this many squares, a multiple of the tile's rows.
  int64_t unitSquares;
  /// Scratch memory holds one square of results, the transformed inputs and the
  /// sums. These count elements; a stride leads to the next of the points.
  int64_t filterStride, inputStride, sumStride, sumsStart;

  int64_t units, scratchBytes;
  double work;

  int64_t countUnits() const { return units; }
  int64_t getInputsStart() const { return Outputs * Outputs * tile.columns(); }
  std::string print() const;
};

/// Both stages, if the product is such a convolution and they are faster.
llvm::SmallVector<WinogradSchedule, 0> scheduleWinograd(const LoopGraph &graph,
                                                        const CPUTarget &target,
                                                        int numThreads,
                                                        Workspace &workspace);

} // namespace latten::cpu

#endif // LATTEN_LIB_CODEGEN_CPU_WINOGRADSCHEDULE_H
