//===- Warp.cpp - Instructions that a whole warp executes -----------------===//
//
// These follow the PTX ISA's sections on `shfl.sync`, `ldmatrix`, and "Matrix
// Fragments for mma.m16n8k16 with floating point type".
//
//===----------------------------------------------------------------------===//

#include "Warp.h"
#include "Fault.h"
#include "Half.h"

#include <cstring>

using namespace latten::sim;

static void requireFullMask(const Lanes &lanes) {
  for (const Exchange *lane : lanes)
    if (static_cast<uint32_t>(lane->operands[0]) != UINT32_MAX)
      reject(Status::IllegalInstruction, "only full masks are simulated");
}

/// The operands are the mask, the value, the lane or distance, and the limits.
static void shuffle(Collective kind, const Lanes &lanes) {
  for (int lane = 0; lane < int(WarpSize); ++lane) {
    const uint64_t *operands = lanes[lane]->operands;
    int distance = operands[2] & 31, clamp = operands[3] & 31;
    int segment = operands[3] >> 8 & 31;
    int lowest = lane & segment, limit = lowest | (clamp & ~segment);
    int source = kind == Collective::ShuffleUp     ? lane - distance
                 : kind == Collective::ShuffleDown ? lane + distance
                 : kind == Collective::ShuffleButterfly
                     ? lane ^ distance
                     : lowest | (distance & ~segment);
    bool isValid =
        kind == Collective::ShuffleUp ? source >= limit : source <= limit;
    lanes[lane]->results[0] = lanes[isValid ? source : lane]->operands[1];
    lanes[lane]->results[1] = isValid;
  }
}

/// The operands are four pairs of A, two pairs of B, and four elements of C.
static void multiply(float (*decode)(uint16_t), const Lanes &lanes) {
  float a[16][16], b[16][8];
  for (unsigned lane = 0; lane < WarpSize; ++lane) {
    unsigned group = lane / 4, pair = lane % 4 * 2;
    auto element = [&](unsigned i) {
      return decode(lanes[lane]->operands[i / 2] >> (i % 2 * 16));
    };
    for (unsigned i = 0; i < 8; ++i)
      a[group + (i % 4 < 2 ? 0 : 8)][pair + i % 2 + (i < 4 ? 0 : 8)] =
          element(i);
    for (unsigned i = 0; i < 4; ++i)
      b[pair + i % 2 + (i < 2 ? 0 : 8)][group] = element(8 + i);
  }
  for (unsigned lane = 0; lane < WarpSize; ++lane) {
    for (unsigned i = 0; i < 4; ++i) {
      unsigned row = lane / 4 + (i < 2 ? 0 : 8), column = lane % 4 * 2 + i % 2;
      double sum = std::bit_cast<float>(uint32_t(lanes[lane]->operands[6 + i]));
      for (unsigned k = 0; k < 16; ++k)
        sum += double(a[row][k]) * b[k][column];
      lanes[lane]->results[i] = std::bit_cast<uint32_t>(float(sum));
    }
  }
}

/// Lane `8 * m + r` gives the address of row `r` of matrix `m`.
static void loadMatrices(unsigned count, bool transposed, const Lanes &lanes,
                         unsigned warp, SharedMemory &shared) {
  for (unsigned matrix = 0; matrix < count; ++matrix) {
    uint16_t rows[8][8];
    for (unsigned row = 0; row < 8; ++row) {
      unsigned lane = 8 * matrix + row;
      Address address = lanes[lane]->operands[0];
      if (address % 16 != 0)
        reject(Status::MisalignedAddress, "a row of ldmatrix is misaligned");
      std::memcpy(
          rows[row],
          shared.access(warp * WarpSize + lane, address, 16, 2, Effect::Read),
          16);
    }
    for (unsigned lane = 0; lane < WarpSize; ++lane) {
      auto element = [&](unsigned i) -> uint32_t {
        unsigned row = lane / 4, column = lane % 4 * 2 + i;
        return transposed ? rows[column][row] : rows[row][column];
      };
      lanes[lane]->results[matrix] = element(0) | element(1) << 16;
    }
  }
}

void latten::sim::executeInWarp(Collective kind, unsigned numResults,
                                const Lanes &lanes, unsigned warp,
                                SharedMemory &shared) {
  switch (kind) {
  case Collective::WarpBarrier:
    requireFullMask(lanes);
    return shared.passWarpBarrier(warp);
  case Collective::MmaFloat16:
    return multiply(fromFloat16, lanes);
  case Collective::MmaBFloat16:
    return multiply(fromBFloat16, lanes);
  case Collective::LoadMatrix:
  case Collective::LoadMatrixTransposed:
    return loadMatrices(numResults, kind == Collective::LoadMatrixTransposed,
                        lanes, warp, shared);
  default:
    requireFullMask(lanes);
    return shuffle(kind, lanes);
  }
}
