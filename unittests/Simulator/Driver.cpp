//===- Driver.cpp - The entry points of the CUDA driver -------------------===//

#include "Context.h"
#include "Module.h"
#include "Simulator.h"

#include <cstring>
#include <filesystem>
#include <fstream>

using namespace latten;
using namespace latten::sim;
using cuda::Result;

struct cuda::OpaqueEvent {
  cuda::Stream stream = nullptr;
  uint64_t position = 0;
};

struct cuda::OpaqueModule {
  Context context;
  std::shared_ptr<sim::Module> code;
};

/// Outlives its module, so that a late launch is a fault and not a crash.
struct cuda::OpaqueFunction {
  Context context;
  std::weak_ptr<sim::Module> code;
  Kernel *kernel;
};

struct cuda::OpaqueGraph {
  std::vector<Work> work;
};

struct cuda::OpaqueGraphExec {
  std::shared_ptr<const std::vector<Work>> work;
};

static bool isInitialized = false;
static auto &contexts = *new std::deque<cuda::OpaqueContext>;
static auto &functions = *new std::deque<cuda::OpaqueFunction>;
static auto &moduleEditor = *new std::function<void(std::string &)>;

void sim::setModuleEditor(std::function<void(std::string &)> edit) {
  moduleEditor = std::move(edit);
}

static int64_t getCapability() {
  return getSetting("LATTEN_SIM_CAPABILITY", 90);
}

static int countDevices() {
  if (!isInitialized)
    reject(Status::NotInitialized, "cuInit has not succeeded");
  return static_cast<int>(contexts.size());
}

static int checkDevice(int device) {
  if (device < 0 || device >= countDevices())
    reject(Status::InvalidDevice, "invalid device ordinal");
  return device;
}

#define LATTEN_ENTER(...) return Result(enter(__func__, [&] __VA_ARGS__))

// NOLINTBEGIN(readability-identifier-naming): the names are the driver's.

//===----------------------------------------------------------------------===//
// Devices and contexts
//===----------------------------------------------------------------------===//

Result cuda::cuInit(unsigned flags) {
  LATTEN_ENTER({
    if (flags != 0)
      reject(Status::InvalidValue, "the flags must be 0");
    if (contexts.empty())
      contexts.resize(getSetting("LATTEN_SIM_DEVICES", 1));
    if (contexts.empty())
      reject(Status::NoDevice, "no CUDA-capable device is detected");
    isInitialized = true;
  });
}

Result cuda::cuDriverGetVersion(int *version) {
  *version = static_cast<int>(getSetting("LATTEN_SIM_DRIVER_VERSION", 13000));
  return Result::Success;
}

Result cuda::cuGetErrorString(Result result, const char **text) {
  LATTEN_ENTER({ *text = explain(Status(result)); });
}

Result cuda::cuDeviceGetCount(int *count) {
  LATTEN_ENTER({ *count = countDevices(); });
}

Result cuda::cuDeviceGet(int *device, int ordinal) {
  LATTEN_ENTER({ *device = checkDevice(ordinal); });
}

Result cuda::cuDeviceGetAttribute(int *value, DeviceAttribute attribute,
                                  int device) {
  LATTEN_ENTER({
    checkDevice(device);
    if (attribute == DeviceAttribute::ComputeCapabilityMajor)
      *value = static_cast<int>(getCapability() / 10);
    else if (attribute == DeviceAttribute::ComputeCapabilityMinor)
      *value = static_cast<int>(getCapability() % 10);
    else if (attribute == DeviceAttribute::MemoryPoolsSupported)
      *value = 1;
    else
      reject(Status::InvalidValue, "the attribute is not simulated");
  });
}

Result cuda::cuDevicePrimaryCtxRetain(Context *context, int device) {
  LATTEN_ENTER({ *context = &contexts[checkDevice(device)]; });
}

Result cuda::cuCtxPushCurrent_v2(Context context) {
  LATTEN_ENTER({ pushContext(context); });
}

Result cuda::cuCtxPopCurrent_v2(Context *context) {
  LATTEN_ENTER({
    Context popped = popContext();
    if (context)
      *context = popped;
  });
}

//===----------------------------------------------------------------------===//
// Streams, events and graphs
//===----------------------------------------------------------------------===//

Result cuda::cuStreamCreate(Stream *stream, unsigned) {
  LATTEN_ENTER({
    Context context = currentContext();
    *stream = new OpaqueStream;
    (*stream)->context = context;
  });
}

Result cuda::cuStreamSynchronize(Stream stream) {
  LATTEN_ENTER({
    use(stream).forbidCapture();
    synchronize(stream, stream->position());
  });
}

Result cuda::cuEventCreate(Event *event, unsigned) {
  LATTEN_ENTER({
    currentContext();
    *event = new OpaqueEvent;
  });
}

Result cuda::cuEventRecord(Event event, Stream stream) {
  LATTEN_ENTER({
    // The host could never wait for an event that a capture recorded.
    use(stream).forbidCapture();
    *event = {stream, stream->position()};
  });
}

Result cuda::cuEventSynchronize(Event event) {
  LATTEN_ENTER({
    if (event->stream)
      synchronize(event->stream, event->position);
  });
}

Result cuda::cuStreamBeginCapture_v2(Stream stream, CaptureMode) {
  LATTEN_ENTER({ use(stream).beginCapture(); });
}

Result cuda::cuStreamEndCapture(Stream stream, Graph *graph) {
  *graph = nullptr;
  LATTEN_ENTER({ *graph = new OpaqueGraph{use(stream).endCapture()}; });
}

Result cuda::cuGraphInstantiateWithFlags(GraphExec *executable, Graph graph,
                                         unsigned long long) {
  LATTEN_ENTER({
    currentContext();
    *executable =
        new OpaqueGraphExec{std::make_shared<std::vector<Work>>(graph->work)};
  });
}

Result cuda::cuGraphDestroy(Graph graph) {
  LATTEN_ENTER({ delete graph; });
}

Result cuda::cuGraphLaunch(GraphExec executable, Stream stream) {
  LATTEN_ENTER({
    use(stream).forbidCapture();
    stream->enqueue([steps = executable->work] {
      for (const Work &step : *steps)
        step();
    });
    ++counts().graphLaunches;
  });
}

Result cuda::cuGraphExecDestroy(GraphExec executable) {
  LATTEN_ENTER({ delete executable; });
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

Result cuda::cuDeviceGetDefaultMemPool(MemoryPool *pool, int device) {
  LATTEN_ENTER({
    *pool = reinterpret_cast<MemoryPool>(&contexts[checkDevice(device)]);
  });
}

// The simulated pool keeps nothing.
Result cuda::cuMemPoolSetAttribute(MemoryPool pool, PoolAttribute,
                                   void *value) {
  return Result(pool && value ? Status::Success : Status::InvalidValue);
}

Result cuda::cuMemPoolTrimTo(MemoryPool pool, size_t) {
  return Result(pool ? Status::Success : Status::InvalidValue);
}

Result cuda::cuMemAllocAsync(Address *address, size_t bytes, Stream stream) {
  LATTEN_ENTER({
    // A real graph would own the buffer, which Latten never means.
    use(stream).forbidCapture();
    size_t limit = getSetting("LATTEN_SIM_MEMORY_MB", 4096) << 20;
    if (bytes > limit || reservedBytes() > limit - bytes)
      reject(Status::OutOfMemory, "out of memory");
    *address = bytes == 0 ? 0 : reserve(bytes);
    if (*address)
      stream->enqueue([buffer = *address] { commit(buffer); });
  });
}

Result cuda::cuMemFreeAsync(Address address, Stream stream) {
  LATTEN_ENTER({
    use(stream).forbidCapture();
    if (!address)
      return;
    unreserve(address);
    stream->enqueue([=] { release(address); });
  });
}

Result cuda::cuMemHostAlloc(void **pointer, size_t bytes, unsigned) {
  LATTEN_ENTER({
    currentContext();
    *pointer = allocatePinned(bytes);
  });
}

Result cuda::cuMemcpyHtoDAsync_v2(Address to, const void *from, size_t bytes,
                                  Stream stream) {
  LATTEN_ENTER({
    if (use(stream).isCapturing() || isPinned(from, bytes))
      return stream->enqueue(
          [=] { std::memcpy(getBytes(to, bytes), from, bytes); });
    // Pageable memory is staged before the call returns.
    stream->enqueue([to, staged = std::string(static_cast<const char *>(from),
                                              bytes)] {
      std::memcpy(getBytes(to, staged.size()), staged.data(), staged.size());
    });
  });
}

Result cuda::cuMemcpyDtoHAsync_v2(void *to, Address from, size_t bytes,
                                  Stream stream) {
  LATTEN_ENTER({
    use(stream).enqueue([=] {
      std::memcpy(to, getBytes(from, bytes), bytes);
      // A skipped check of indices must still report that it found nothing.
      constexpr int64_t noBadIndex = INT64_MIN;
      if (bytes == sizeof(noBadIndex) && skipsKernels())
        std::memcpy(to, &noBadIndex, bytes);
    });
  });
}

Result cuda::cuMemcpyDtoDAsync_v2(Address to, Address from, size_t bytes,
                                  Stream stream) {
  LATTEN_ENTER({
    if (to < from + bytes && from < to + bytes)
      reject(Status::InvalidValue, "the two ranges overlap");
    use(stream).enqueue([=] {
      std::memcpy(getBytes(to, bytes), getBytes(from, bytes), bytes);
    });
  });
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

static void checkTarget(std::string_view ptx) {
  constexpr std::string_view directive = ".target sm_";
  size_t start = ptx.find(directive);
  if (start == ptx.npos ||
      std::atoi(&ptx[start + directive.size()]) > getCapability())
    reject(Status::InvalidPtx, "the PTX is not for sm_", getCapability());
}

static void saveForAssembler(const std::string &ptx) {
  const char *folder = std::getenv("LATTEN_SIM_PTX_DIR");
  if (!folder)
    return;
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  std::ofstream(toText(folder, '/', std::hash<std::string>()(ptx), ".ptx"))
      << std::string_view(ptx).substr(0, ptx.find("//llvm "));
}

Result cuda::cuModuleLoadDataEx(Module *module, const void *image, unsigned,
                                JITOption *, void **) {
  LATTEN_ENTER({
    Context context = currentContext();
    std::string ptx = static_cast<const char *>(image);
    if (moduleEditor)
      moduleEditor(ptx);
    checkTarget(ptx);
    saveForAssembler(ptx);
    auto code = std::make_shared<sim::Module>(ptx);
    if (!skipsKernels())
      code->compile();
    *module = new OpaqueModule{context, std::move(code)};
  });
}

Result cuda::cuModuleGetFunction(Function *function, Module module,
                                 const char *name) {
  LATTEN_ENTER({
    requireCurrent(module->context);
    functions.push_back(
        {module->context, module->code, &module->code->getKernel(name)});
    *function = &functions.back();
  });
}

Result cuda::cuModuleUnload(Module module) {
  LATTEN_ENTER({
    requireCurrent(module->context);
    delete module;
  });
}

static Kernel &getKernel(cuda::Function function) {
  if (function->code.expired())
    reject(Status::InvalidHandle, "the kernel's module has been unloaded");
  return *function->kernel;
}

Result cuda::cuLaunchKernel(Function function, unsigned gridX, unsigned gridY,
                            unsigned gridZ, unsigned blockX, unsigned blockY,
                            unsigned blockZ, unsigned sharedBytes,
                            Stream stream, void **parameters, void **extra) {
  LATTEN_ENTER({
    requireCurrent(function->context);
    const Kernel &kernel = getKernel(function);
    if (gridY != 1 || gridZ != 1 || blockY != 1 || blockZ != 1 ||
        sharedBytes != 0 || !parameters || extra)
      reject(Status::InvalidValue, "this kind of launch is not simulated");
    if (gridX == 0 || gridX > INT32_MAX || blockX < kernel.minThreads ||
        blockX > std::min(kernel.maxThreads, MaxThreads))
      reject(Status::InvalidValue, kernel.name, " cannot run as ", gridX,
             " blocks of ", blockX, " threads");
    use(stream).enqueue([=, argument = *static_cast<Address *>(parameters[0])] {
      if (Kernel &current = getKernel(function); current.function)
        runGrid(current, gridX, blockX, argument);
    });
    ++counts().launches;
  });
}

// NOLINTEND(readability-identifier-naming)
