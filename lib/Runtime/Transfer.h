//===- Transfer.h - One collective on host memory ---------------*- C++ -*-===//
//
// The ranks first compare what each is about to do. A reduction then sends
// every piece of its operand straight to the rank that owns it, which combines
// them. An all-reduce gathers those results. Each step is one nonblocking call
// of MPI.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_LIB_RUNTIME_TRANSFER_H
#define LATTEN_LIB_RUNTIME_TRANSFER_H

#include "Transport.h"

#include "latten/Support/Collective.h"

#include <deque>
#include <functional>

namespace latten {

class Transfer {
public:
  struct Operands {
    const std::byte *input;
    /// It may hold the input, at the input's place in the whole.
    std::byte *output;
    /// `countScratchBytes` of memory.
    std::byte *scratch;
    bool isSpoiled;
  };
  Transfer(Transport &transport, const Collective &collective,
           const Operands &operands);
  Transfer(const Transfer &) = delete;

  static int64_t countScratchBytes(const Collective &collective);

  /// Does what needs no waiting, and says whether the transfer is over.
  bool advance();
  void finish();
  /// Why no data was moved. It is empty on every rank or on none.
  const std::string &getFailure() const { return failure; }

  /// Takes part in the others' next collective, which fails. True if they have
  /// all come to leave instead.
  static bool announceExit(Transport &transport);

private:
  Transfer(Transport &transport, std::string description,
           const Collective *collective, const Operands &operands);
  void readHeader();
  void explainDisagreement();
  void addRounds();
  void addRound(int64_t start, Transport::Ranges ranges);

  /// Each rank has its own, and then the largest of each word.
  struct Header {
    /// Of the description. They are still opposite if all ranks agree.
    int64_t hash, invertedHash;
    /// -1 if the operand is sound.
    int64_t spoiledRank;
    int64_t isInPlace;
  };

  Transport &transport;
  std::string description;
  /// Null for an exit.
  const Collective *collective;
  Operands operands;
  Header header;
  bool haveAllArrived = false;
  /// Each runs once MPI has finished what the one before has started.
  std::deque<std::function<void()>> steps;
  /// What MPI is working with.
  Transport::Ranges sent, received;
  std::string descriptions, failure;
};

} // namespace latten

#endif // LATTEN_LIB_RUNTIME_TRANSFER_H
