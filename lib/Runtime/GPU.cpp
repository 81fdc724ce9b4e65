//===- GPU.cpp - One NVIDIA GPU, its stream and its memory ----------------===//

#include "latten/Runtime/GPU.h"
#include "Driver.h"

#include "latten/Support/Format.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/MathExtras.h"

#include <cstring>

using namespace latten;
using namespace latten::cuda;

//===----------------------------------------------------------------------===//
// Transfers
//===----------------------------------------------------------------------===//

/// Pinned memory, without which a copy is slower and blocks. The host works on
/// one half while the GPU works on the other.
class GPU::Staging {
public:
  explicit Staging(Stream stream) : stream(stream) {
    for (Half &half : halves) {
      LATTEN_CUDA_CALL(cuMemHostAlloc, &half.start, HalfBytes, /*flags=*/0);
      LATTEN_CUDA_CALL(cuEventCreate, &half.done, EventDisableTiming);
    }
  }

  void upload(const Copy &whole) {
    std::lock_guard lock(mutex);
    forEachPiece(whole, [&](const Copy &piece, void *staged) {
      std::memcpy(staged, piece.from, piece.bytes);
      LATTEN_CUDA_CALL(cuMemcpyHtoDAsync_v2, toAddress(piece.to), staged,
                       piece.bytes, stream);
    });
  }

  void download(llvm::ArrayRef<Copy> copies, GPU &gpu) {
    std::lock_guard lock(mutex);
    // After a failure, the destinations may be gone.
    llvm::scope_exit forget([&] {
      for (Half &half : halves)
        half.arriving.clear();
    });
    for (const Copy &whole : copies)
      forEachPiece(whole, [&](const Copy &piece, void *staged) {
        LATTEN_CUDA_CALL(cuMemcpyDtoHAsync_v2, staged, toAddress(piece.from),
                         piece.bytes, stream);
        halves[current].arriving.push_back({piece.to, staged, piece.bytes});
      });
    gpu.synchronize();
    for (Half &half : halves)
      half.deliver();
    used = 0;
  }

private:
  static constexpr size_t HalfBytes = 4 << 20;

  struct Half {
    void deliver() {
      for (const Copy &copy : arriving)
        std::memcpy(copy.to, copy.from, copy.bytes);
      arriving.clear();
    }
    void *start = nullptr;
    Event done = nullptr;
    /// What remains of each download, once the GPU has done its part.
    llvm::SmallVector<Copy, 1> arriving;
  };

  void forEachPiece(const Copy &whole,
                    llvm::function_ref<void(const Copy &, void *)> transfer) {
    for (size_t offset = 0; offset < whole.bytes; offset += HalfBytes) {
      size_t bytes = std::min(HalfBytes, whole.bytes - offset);
      transfer({static_cast<std::byte *>(whole.to) + offset,
                static_cast<const std::byte *>(whole.from) + offset, bytes},
               take(bytes));
    }
  }

  void *take(size_t bytes) {
    if (used + bytes > HalfBytes) {
      LATTEN_CUDA_CALL(cuEventRecord, halves[current].done, stream);
      LATTEN_CUDA_CALL(cuEventSynchronize, halves[1 - current].done);
      current = 1 - current;
      halves[current].deliver();
      used = 0;
    }
    return static_cast<std::byte *>(halves[current].start) +
           std::exchange(used, llvm::alignTo(used + bytes, 64));
  }

  Stream stream;
  std::mutex mutex;
  std::array<Half, 2> halves;
  size_t current = 0, used = 0;
};

void GPU::upload(const Copy &copy) {
  Scope scope(*this);
  uploads->upload(copy);
}

void GPU::download(llvm::ArrayRef<Copy> copies) {
  Scope scope(*this);
  downloads->download(copies, *this);
}

void GPU::copyWithin(const Copy &copy) {
  Scope scope(*this);
  LATTEN_CUDA_CALL(cuMemcpyDtoDAsync_v2, toAddress(copy.to),
                   toAddress(copy.from), copy.bytes, stream);
}

//===----------------------------------------------------------------------===//
// Opening
//===----------------------------------------------------------------------===//

static constexpr int MaxGPUs = 128;
static constinit std::array<std::atomic<GPU *>, MaxGPUs> openGPUs = {};

static void checkNotForked(Device device) {
  if (isForked())
    fail("cannot use ", device,
         ": this process was forked from one that had started CUDA, which "
         "does not survive a fork");
}

GPU &GPU::get(Device device) {
  checkNotForked(device);
  const LoadedDriver &driver = getDriver();
  if (!driver.problem.empty())
    fail("cannot use ", device, ": ", driver.problem);
  if (int count = std::min(driver.numDevices, MaxGPUs);
      device.ordinal() >= count)
    fail("cannot use ", device, ": the last GPU is cuda:", count - 1);

  std::atomic<GPU *> &gpu = openGPUs[device.ordinal()];
  if (!gpu) {
    static constinit std::mutex mutex;
    std::lock_guard lock(mutex);
    if (!gpu)
      gpu = new GPU(device);
  }
  return *gpu;
}

GPU::GPU(Device device) : device(device) {
  int handle = 0;
  LATTEN_CUDA_CALL(cuDeviceGet, &handle, device.ordinal());
  auto query = [&](DeviceAttribute attribute) {
    int value = 0;
    LATTEN_CUDA_CALL(cuDeviceGetAttribute, &value, attribute, handle);
    return value;
  };
  capability = query(DeviceAttribute::ComputeCapabilityMajor) * 10 +
               query(DeviceAttribute::ComputeCapabilityMinor);
  if (capability < MinCapability)
    fail("cannot use ", device, ": it is sm_", capability, ", and sm_",
         MinCapability, " or later is needed");
  if (!query(DeviceAttribute::MemoryPoolsSupported))
    fail("cannot use ", device, ": it has no stream-ordered memory pools");

  LATTEN_CUDA_CALL(cuDevicePrimaryCtxRetain, &context, handle);
  Scope scope(*this);
  LATTEN_CUDA_CALL(cuStreamCreate, &stream, StreamNonBlocking);
  LATTEN_CUDA_CALL(cuStreamCreate, &captureStream, StreamNonBlocking);
  // By default the pool gives back its free memory at every wait. The threshold
  // counts memory in use too, so a finite one would do that to large models.
  uint64_t threshold = std::numeric_limits<uint64_t>::max();
  LATTEN_CUDA_CALL(cuDeviceGetDefaultMemPool, &pool, handle);
  LATTEN_CUDA_CALL(cuMemPoolSetAttribute, pool, PoolAttribute::ReleaseThreshold,
                   &threshold);
  uploads = std::make_unique<Staging>(stream);
  downloads = std::make_unique<Staging>(stream);
}

//===----------------------------------------------------------------------===//
// The context and the stream
//===----------------------------------------------------------------------===//

GPU::Scope::Scope(GPU &gpu) : gpu(gpu) {
  checkNotForked(gpu.device);
  LATTEN_CUDA_CALL(cuCtxPushCurrent_v2, gpu.context);
}

GPU::Scope::~Scope() {
  Context popped = nullptr;
  gpu.defer(getDriver().cuCtxPopCurrent_v2(&popped));
}

void GPU::defer(Result result) noexcept {
  // At exit the driver can shut down before the last tensor is freed.
  Result none = Result::Success;
  if (result != Result::Success && result != Result::Deinitialized)
    deferred.compare_exchange_strong(none, result);
}

void GPU::cleanUp(llvm::function_ref<Result()> call) noexcept {
  if (isForked())
    return;
  if (Result result = getDriver().cuCtxPushCurrent_v2(context);
      result != Result::Success)
    return defer(result);
  defer(call());
  Context popped = nullptr;
  defer(getDriver().cuCtxPopCurrent_v2(&popped));
}

void GPU::synchronize() {
  Scope scope(*this);
  check(getDriver().cuStreamSynchronize(stream), "the work queued on the GPU");
  check(deferred.exchange(Result::Success), "freeing a GPU resource");
}

void GPU::synchronizeAll() {
  for (GPU *gpu : openGPUs)
    if (gpu && !isForked())
      gpu->synchronize();
}

GraphExec GPU::capture(llvm::function_ref<void(Stream)> launch) {
  Scope scope(*this);
  std::lock_guard lock(captureMutex);
  const Driver &driver = getDriver();
  Graph graph = nullptr;
  llvm::scope_exit destroy([&] {
    if (graph)
      defer(driver.cuGraphDestroy(graph));
  });
  // Stricter modes make unrelated calls of other libraries fail meanwhile.
  LATTEN_CUDA_CALL(cuStreamBeginCapture_v2, captureStream,
                   CaptureMode::Relaxed);
  try {
    launch(captureStream);
  } catch (...) {
    // This only repeats the failure, but the stream must leave the capture.
    (void)driver.cuStreamEndCapture(captureStream, &graph);
    throw;
  }
  LATTEN_CUDA_CALL(cuStreamEndCapture, captureStream, &graph);
  GraphExec executable = nullptr;
  Result result = driver.cuGraphInstantiateWithFlags(&executable, graph, 0);
  if (result == Result::OutOfMemory)
    return nullptr;
  check(result, "cuGraphInstantiateWithFlags");
  return executable;
}

//===----------------------------------------------------------------------===//
// Memory and code
//===----------------------------------------------------------------------===//

static constexpr size_t MostSpareBytes = 256 << 20;
static constexpr size_t MostSpareBlocks = 1024;

std::byte *GPU::allocate(size_t bytes) {
  checkNotForked(device);
  {
    std::lock_guard lock(spareMutex);
    auto found =
        std::ranges::find(spare.rbegin(), spare.rend(), bytes, &Block::bytes);
    if (found != spare.rend()) {
      std::byte *start = found->start;
      spare.erase(std::next(found).base());
      spareBytes -= bytes;
      return start;
    }
  }
  Scope scope(*this);
  Address address = 0;
  auto request = [&] {
    return getDriver().cuMemAllocAsync(&address, std::max<size_t>(bytes, 1),
                                       stream);
  };
  Result result = request();
  if (result == Result::OutOfMemory) {
    shrinkSpare(0);
    // Blocks whose frees are still queued cannot be given back.
    synchronize();
    LATTEN_CUDA_CALL(cuMemPoolTrimTo, pool, /*bytesToKeep=*/0);
    result = request();
  }
  if (result == Result::OutOfMemory)
    return nullptr;
  check(result, "cuMemAllocAsync");
  return std::bit_cast<std::byte *>(address);
}

void GPU::free(std::byte *start, size_t bytes) noexcept {
  if (isForked())
    return;
  if (bytes > MostSpareBytes / 4)
    return release(start);
  {
    std::lock_guard lock(spareMutex);
    spare.push_back({start, bytes});
    spareBytes += bytes;
  }
  shrinkSpare(MostSpareBlocks);
}

void GPU::release(std::byte *start) noexcept {
  cleanUp([&] { return getDriver().cuMemFreeAsync(toAddress(start), stream); });
}

void GPU::shrinkSpare(size_t mostBlocks) noexcept {
  std::lock_guard lock(spareMutex);
  while (spare.size() > mostBlocks || spareBytes > MostSpareBytes) {
    release(spare.front().start);
    spareBytes -= spare.front().bytes;
    spare.pop_front();
  }
}

GPUModule::GPUModule(GPU &gpu, const std::string &ptx) : gpu(gpu) {
  GPU::Scope scope(gpu);
  std::array<char, 4096> log = {};
  JITOption options[] = {JITOption::ErrorLogBuffer,
                         JITOption::ErrorLogBufferSize};
  void *values[] = {log.data(), std::bit_cast<void *>(log.size() - 1)};
  Result result = getDriver().cuModuleLoadDataEx(
      &module, ptx.c_str(), std::size(options), options, values);
  check(result, "cuModuleLoadDataEx", log.data());
}

GPUModule::~GPUModule() {
  // Its kernels may still be queued.
  gpu.cleanUp([&] { return getDriver().cuStreamSynchronize(gpu.getStream()); });
  gpu.cleanUp([&] { return getDriver().cuModuleUnload(module); });
}

Function GPUModule::getKernel(const std::string &name) const {
  GPU::Scope scope(gpu);
  Function kernel = nullptr;
  LATTEN_CUDA_CALL(cuModuleGetFunction, &kernel, module, name.c_str());
  return kernel;
}
