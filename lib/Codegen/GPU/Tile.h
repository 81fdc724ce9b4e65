//===- Tile.h - A block's rectangle of a matrix product ---------*- C++ -*-===//
//
// A block brings slabs of both factors into shared memory, fetching the next
// while it multiplies the current one: by multiply-adds, or on tensor cores if
// the factors have a half type.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_LIB_CODEGEN_GPU_TILE_H
#define LATTEN_LIB_CODEGEN_GPU_TILE_H

#include "Block.h"
#include "latten/Conversion/Loops/NodeEmitter.h"

namespace latten::gpu {

/// For multiply-adds, a thread's sums lie in square patches of this side.
inline constexpr int64_t Patch = 4;

struct Tile {
  /// That of the factors.
  DType type;
  int64_t rows, columns;
  /// The rectangle is cut into this many bands each way. For multiply-adds, a
  /// thread has a patch wherever two bands cross.
  int64_t rowBands = 1, columnBands = 1;
  /// Groups of threads that each sum their own part of a slab. They keep a
  /// small rectangle with a long inner axis from being one long wait.
  int64_t layers = 1;

  bool usesTensorCores() const { return isHalf(type); }
  /// How much of the inner axis one slab holds.
  int64_t getSlabDepth() const { return usesTensorCores() ? 32 : 16 * layers; }
  int64_t countThreadsAcross() const { return columns / columnBands / Patch; }
  int64_t countThreads() const {
    return usesTensorCores()
               ? BlockSize
               : rows / rowBands / Patch * countThreadsAcross() * layers;
  }
  std::string print() const;
};

class TileEmitter {
public:
  TileEmitter(Block &block, NodeEmitter &nodes, const LoopGraph &graph,
              const Tile &tile);

  enum Side : uint8_t { Left, Right };
  /// The steps of an axis from `first` on.
  struct Span {
    Axis axis;
    Int first;
  };
  /// `outer` is the row axis on the left, and the column axis on the right. A
  /// left factor with no node is the one that `keep` stored.
  struct Factor {
    std::optional<NodeId> node;
    Span outer;
  };

  /// For multiply-adds, sums are a vector for each row of each patch, in
  /// row-major order. For tensor cores they are four scalars for each fragment.
  Values getZeroSums();
  /// Adds the product over `inner`, up to `end`, to `sums`.
  void multiply(const std::array<Factor, 2> &factors, Span inner, Int end,
                llvm::MutableArrayRef<Value> sums);
  /// Appends this thread's share of the slab that starts at `inner`.
  void fetch(Side side, const Factor &factor, Span inner, Values &fetched);
  /// Stores `sums` as the left factor of the next product.
  void keep(llvm::ArrayRef<Value> sums);
  /// Runs the graph's stores, with `sums` for the node `id`.
  void emitEpilogue(llvm::ArrayRef<Value> sums, NodeId id, Span rows,
                    Span columns);

  /// Where this thread's patch in `band` starts: its row on the left, and its
  /// column on the right.
  Int getPatchStart(Side side, int64_t band);

private:
  /// Threads fetch `lanes` consecutive elements, along the inner axis or not.
  struct Fetching {
    bool isAlongDepth;
    int64_t lanes, count;
  };
  struct Place {
    Int outer, depth;
  };
  /// Where a factor lies in shared memory, in elements.
  struct Slab {
    Int start;
    int64_t pitch;
  };

  int64_t getSize(Side side) const {
    return side == Left ? tile.rows : tile.columns;
  }
  int64_t getPitch(Side side) const;
  int64_t countSlabElements(Side side) const;
  Slab getSlab(Side side) const;
  Slab getKeptSlab(Int firstStep);
  Value locate(const Slab &slab, Int outer, Int step);
  int64_t chooseLanes(Axis axis, DType of) const;
  Fetching planFetching(Side side, const Factor &factor, Axis inner) const;
  Place getFetchPlace(Side side, const Fetching &fetching, int64_t number);
  void storeSlab(Side side, const Fetching &fetching,
                 llvm::ArrayRef<Value> &fetched);
  Int getLayer();
  void multiplyPatches(const std::array<Slab, 2> &slabs,
                       llvm::MutableArrayRef<Value> sums);
  void multiplyFragments(llvm::MutableArrayRef<Value> sums);
  Value locateSum(Int layer, Int row, Int column);
  void storeBand(llvm::ArrayRef<Value> sums, int64_t band);

  Block &block;
  CodeBuilder &builder;
  NodeEmitter &nodes;
  const LoopGraph &graph;
  Tile tile;
  DType type, sumType;
  int64_t slabDepth, numThreads;
};

} // namespace latten::gpu

#endif // LATTEN_LIB_CODEGEN_GPU_TILE_H
