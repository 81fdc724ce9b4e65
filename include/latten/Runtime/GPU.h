//===- GPU.h - One NVIDIA GPU, its stream and its memory --------*- C++ -*-===//
//
// All work on a GPU goes through one stream, in the order of the calls. So
// memory can be freed while queued kernels still use it, and only a download
// has to wait.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_RUNTIME_GPU_H
#define LATTEN_RUNTIME_GPU_H

#include "latten/Runtime/CUDADriver.h"
#include "latten/Support/Device.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>

namespace latten {

/// Any number of threads can use it. It is never destroyed, since tensors in
/// globals are freed late.
class GPU {
public:
  /// The oldest compute capability that the generated code runs on.
  static constexpr int MinCapability = 80;

  /// Opens `device` at its first use. Throws an `Error` that says why, if it
  /// cannot be used.
  static GPU &get(Device device);
  /// Waits for the work queued on every GPU that is open.
  static void synchronizeAll();

  Device getDevice() const { return device; }
  /// 90 for sm_90.
  int getCapability() const { return capability; }
  cuda::Stream getStream() const { return stream; }

  /// Aligned to 256 bytes. Null if there is no room.
  std::byte *allocate(size_t bytes);
  void free(std::byte *start, size_t bytes) noexcept;

  struct Copy {
    void *to;
    const void *from;
    size_t bytes;
  };
  /// The source may change as soon as this returns.
  void upload(const Copy &copy);
  /// Waits for the queued work, once for all of `copies`.
  void download(llvm::ArrayRef<Copy> copies);
  void copyWithin(const Copy &copy);
  void synchronize();

  /// A graph of the kernels that `launch` puts on the stream that it is given.
  /// They do not run. Null if there is no room for it.
  cuda::GraphExec capture(llvm::function_ref<void(cuda::Stream)> launch);

  /// Makes a driver call for a destructor. The next wait throws its failure.
  /// After a fork there is nothing to clean up, so it is not called.
  void cleanUp(llvm::function_ref<cuda::Result()> call) noexcept;

  /// Makes the GPU's primary context current, and then restores the thread's
  /// own, which another library may rely on.
  class Scope {
  public:
    explicit Scope(GPU &gpu);
    ~Scope();
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;

  private:
    GPU &gpu;
  };

private:
  class Staging;
  explicit GPU(Device device);
  void defer(cuda::Result result) noexcept;
  void release(std::byte *start) noexcept;
  void shrinkSpare(size_t mostBlocks) noexcept;

  Device device;
  int capability = 0;
  cuda::Context context = nullptr;
  cuda::Stream stream = nullptr;
  cuda::MemoryPool pool = nullptr;
  /// Freed blocks, the oldest first. The driver's pool takes microseconds for
  /// each call, which is more than a small kernel does.
  struct Block {
    std::byte *start;
    size_t bytes;
  };
  std::deque<Block> spare;
  size_t spareBytes = 0;
  std::mutex spareMutex;
  /// Apart, so that a thread that waits for a result holds up no launch.
  std::unique_ptr<Staging> uploads, downloads;
  /// A capture on `stream` would take in the calls of other threads.
  cuda::Stream captureStream = nullptr;
  std::mutex captureMutex;
  std::atomic<cuda::Result> deferred = cuda::Result::Success;
};

/// PTX that the driver has compiled and loaded.
class GPUModule {
public:
  GPUModule(GPU &gpu, const std::string &ptx);
  ~GPUModule();
  GPUModule(const GPUModule &) = delete;
  GPUModule &operator=(const GPUModule &) = delete;

  cuda::Function getKernel(const std::string &name) const;

private:
  GPU &gpu;
  cuda::Module module = nullptr;
};

} // namespace latten

#endif // LATTEN_RUNTIME_GPU_H
