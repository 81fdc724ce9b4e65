//===- MPITransport.cpp - The library that links MPI ----------------------===//

#include "Transport.h"

#include <mpi.h>
#include <stdexcept>
#include <string>

using namespace latten;

static void check(int code, const std::string &call) {
  if (code == MPI_SUCCESS)
    return;
  char text[MPI_MAX_ERROR_STRING] = {};
  int length = 0;
  MPI_Error_string(code, text, &length);
  throw std::runtime_error(call + " failed: " + text);
}

#define LATTEN_MPI_CALL(function, ...) check(function(__VA_ARGS__), #function)

namespace {

class MPITransport final : public Transport {
public:
  explicit MPITransport(void (*leave)());

  void startMaximum(int64_t *words, int count) override {
    LATTEN_MPI_CALL(MPI_Iallreduce, MPI_IN_PLACE, words, count, MPI_INT64_T,
                    MPI_MAX, world, &request);
  }
  void startAllToAll(const std::byte *source, const Ranges &sent,
                     std::byte *destination, const Ranges &received) override {
    LATTEN_MPI_CALL(MPI_Ialltoallv, source, sent.sizes.data(),
                    sent.offsets.data(), MPI_BYTE, destination,
                    received.sizes.data(), received.offsets.data(), MPI_BYTE,
                    world, &request);
  }
  void startAllGather(const std::byte *own, std::byte *whole,
                      const Ranges &ranges) override {
    LATTEN_MPI_CALL(MPI_Iallgatherv, own ? own : MPI_IN_PLACE,
                    ranges.sizes[rank], MPI_BYTE, whole, ranges.sizes.data(),
                    ranges.offsets.data(), MPI_BYTE, world, &request);
  }
  void startBroadcast(std::byte *data, int size, int root) override {
    LATTEN_MPI_CALL(MPI_Ibcast, data, size, MPI_BYTE, root, world, &request);
  }
  bool isDone() override {
    int done = 0;
    LATTEN_MPI_CALL(MPI_Test, &request, &done, MPI_STATUS_IGNORE);
    return done;
  }
  void gatherLocally(const void *own, void *all, int size) override {
    LATTEN_MPI_CALL(MPI_Allgather, own, size, MPI_BYTE, all, size, MPI_BYTE,
                    machine);
  }
  void finalize() override {
    int hasEnded = 0;
    MPI_Finalized(&hasEnded);
    if (!wasRunning && !hasEnded)
      MPI_Finalize();
  }

private:
  void (*leave)();
  int wasRunning = 0;
  /// A copy of the world, so that the program's own messages stay apart.
  MPI_Comm world = MPI_COMM_NULL;
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
};

} // namespace

MPITransport::MPITransport(void (*leave)()) : leave(leave) {
  int hasEnded = 0;
  MPI_Finalized(&hasEnded);
  if (hasEnded)
    throw std::runtime_error("the program has already finalized MPI");
  MPI_Initialized(&wasRunning);
  // Any thread may read a tensor, but only one at a time runs collectives.
  if (int provided = 0; !wasRunning)
    LATTEN_MPI_CALL(MPI_Init_thread, nullptr, nullptr, MPI_THREAD_SERIALIZED,
                    &provided);
  LATTEN_MPI_CALL(MPI_Comm_dup, MPI_COMM_WORLD, &world);
  LATTEN_MPI_CALL(MPI_Comm_set_errhandler, world, MPI_ERRORS_RETURN);
  LATTEN_MPI_CALL(MPI_Comm_rank, world, &rank);
  LATTEN_MPI_CALL(MPI_Comm_size, world, &numRanks);
  LATTEN_MPI_CALL(MPI_Comm_split_type, world, MPI_COMM_TYPE_SHARED, rank,
                  MPI_INFO_NULL, &machine);
  LATTEN_MPI_CALL(MPI_Comm_rank, machine, &localRank);
  LATTEN_MPI_CALL(MPI_Comm_size, machine, &numLocalRanks);

  // MPI_Finalize first deletes the attributes of MPI_COMM_SELF, while every
  // call still works.
  auto onDelete = [](MPI_Comm, int, void *self, void *) {
    static_cast<MPITransport *>(self)->leave();
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  LATTEN_MPI_CALL(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, onDelete, &key,
                  nullptr);
  LATTEN_MPI_CALL(MPI_Comm_set_attr, MPI_COMM_SELF, key, this);
}

Transport *latten::lattenStartMPI1(void (*leave)()) {
  return new MPITransport(leave);
}
