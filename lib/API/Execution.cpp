//===- Execution.cpp - Running recorded work, and watching it -------------===//

#include "Outlining.h"
#include "Recording.h"

#include "latten/JIT/Engine.h"
#include "latten/Runtime/Counters.h"
#include "latten/Runtime/Fork.h"
#include "latten/Runtime/GPU.h"
#include "latten/Runtime/Threads.h"
#include "latten/Support/SpinLock.h"
#include "latten/Trace/Cuts.h"
#include "latten/Trace/OwedCollectives.h"

#include "llvm/ADT/StringExtras.h"

#include <map>
#include <thread>

using namespace latten;
using llvm::ArrayRef;
using llvm::SmallVector;

//===----------------------------------------------------------------------===//
// Options
//===----------------------------------------------------------------------===//

static Options readEnvironment() {
  auto text = [](const char *name, std::string &value) {
    if (const char *set = std::getenv(name); set && *set)
      value = set;
  };
  auto reject = [](const char *name) {
    fail(name, " must be an integer, not '", std::getenv(name), "'");
  };
  auto number = [&](const char *name) {
    std::string digits = "0";
    text(name, digits);
    int value = 0;
    if (!llvm::to_integer(digits, value, 10))
      reject(name);
    return value;
  };
  Options options;
  std::optional<int> numThreads = readNumThreadsVariable();
  if (!numThreads)
    reject("LATTEN_NUM_THREADS");
  options.numThreads = *numThreads;
  options.eager = number("LATTEN_EAGER");
  options.verify = number("LATTEN_VERIFY");
  text("LATTEN_CPU", options.cpu);
  text("LATTEN_DUMP", options.dumpDirectory);
  text("LATTEN_CACHE_DIR", options.cacheDirectory);
  options.logCompiles = number("LATTEN_LOG_COMPILES");
  text("LATTEN_SKIP_PASSES", options.skippedPasses);
  options.allowTF32 = number("LATTEN_TF32");
  std::string device = "cpu";
  text("LATTEN_DEVICE", device);
  std::optional<Device> parsed = Device::parse(device);
  if (!parsed)
    fail("LATTEN_DEVICE must be like 'cpu' or 'cuda:0', not '", device, "'");
  options.device = *parsed;
  return options;
}

namespace {

class Settings {
public:
  /// Never destroyed, so that static destructors can still use tensors.
  static Settings &get() {
    static constinit std::atomic<Settings *> made = nullptr;
    if (Settings *settings = made) [[likely]]
      return *settings;
    // A fork must not catch another thread within this static's guard.
    RunScope forksWait;
    static auto *settings = new Settings(readEnvironment());
    return *(made = settings);
  }

  void set(const Options &next) {
    CompilerOptions compiler{
        {next.cpu, next.numThreads}, next.verify, next.dumpDirectory};
    compiler.allowTF32 = next.allowTF32;
    compiler.cacheDirectory = next.cacheDirectory;
    compiler.logCompiles = next.logCompiles;
    if (next.device.isCUDA())
      GPU::get(next.device);
    for (llvm::StringRef pass : llvm::split(next.skippedPasses, ','))
      if (!pass.trim().empty())
        compiler.pipeline.skippedPasses.push_back(pass.trim().str());
    auto state = std::make_shared<State>(next, std::move(compiler));
    // The old state is freed after the lock is.
    std::lock_guard lock(stateLock);
    current.swap(state);
    isEager = next.eager;
    device = next.device;
  }

  struct State {
    State(Options options, CompilerOptions compiler)
        : options(std::move(options)), compiler(compiler),
          engine(std::move(compiler)) {}

    Engine &getEngine(Device device) {
      if (device.isCPU())
        return engine;
      std::lock_guard lock(mutex);
      if (auto found = gpuEngines.find(device.ordinal());
          found != gpuEngines.end())
        return found->second;
      CompilerOptions forGPU = compiler;
      forGPU.device = device;
      return gpuEngines.try_emplace(device.ordinal(), std::move(forGPU))
          .first->second;
    }

    Options options;
    CompilerOptions compiler;
    Engine engine;
    std::mutex mutex;
    std::map<int, Engine> gpuEngines;
  };
  /// A running program keeps its engine when another thread replaces it.
  std::shared_ptr<State> getState() const {
    std::lock_guard lock(stateLock);
    return current;
  }

  /// An atomic `shared_ptr` would have a lock that a fork cannot take.
  static inline constinit SpinLock stateLock;
  std::atomic<bool> isEager;
  std::atomic<Device> device;

private:
  explicit Settings(const Options &options) { set(options); }

  std::shared_ptr<State> current;
};

} // namespace

Options latten::getOptions() { return Settings::get().getState()->options; }
void latten::setOptions(const Options &options) {
  Settings::get().set(options);
}
int latten::numThreads() {
  return Settings::get().getState()->engine.getNumThreads();
}

static constinit thread_local std::optional<Device> scopedDevice;

Device latten::getDefaultDevice() {
  return scopedDevice ? *scopedDevice : Settings::get().device.load();
}

DeviceScope::DeviceScope(std::optional<Device> device) : outer(scopedDevice) {
  if (device && device->isCUDA())
    GPU::get(*device);
  if (device)
    scopedDevice = device;
}

DeviceScope::~DeviceScope() { scopedDevice = outer; }

void latten::synchronize() {
  evaluate({});
  GPU::synchronizeAll();
}

Stats latten::stats() {
  return {counters.programs_run,        counters.programs_compiled,
          counters.kernels_launched,    counters.kernels_compiled,
          counters.compile_nanoseconds, counters.bytes_copied,
          counters.bytes_in_use,        counters.peak_bytes_in_use};
}

void latten::resetPeakBytes() {
  counters.peak_bytes_in_use = counters.bytes_in_use.load();
}

//===----------------------------------------------------------------------===//
// Running
//===----------------------------------------------------------------------===//

namespace {

/// The faults that programs have found, until somebody is told of them.
struct FaultLog {
  static FaultLog &get() {
    static auto *log = new FaultLog;
    return *log;
  }
  struct Entry {
    NewFault found;
    std::thread::id thread;
  };

  void add(ArrayRef<NewFault> faults) {
    std::lock_guard lock(mutex);
    // One that spoils only values that are gone no longer concerns anyone.
    std::erase_if(entries, [](const Entry &entry) {
      return entry.found.fault->isReported ||
             (entry.found.spoilsValues && entry.found.fault.use_count() == 1);
    });
    for (const NewFault &found : faults)
      entries.push_back({found, std::this_thread::get_id()});
    isEmpty = entries.empty();
  }

  /// Throws this thread's failed writes and collectives, or every fault if
  /// `all`.
  void report(bool all) {
    if (isEmpty)
      return;
    add({});
    std::lock_guard lock(mutex);
    SmallVector<std::string> messages;
    Error::Kind kind = Error::Kind::Index;
    for (const auto &[found, thread] : entries) {
      if ((all ||
           (!found.spoilsValues && thread == std::this_thread::get_id())) &&
          !found.fault->isReported.exchange(true)) {
        messages.emplace_back(found.fault->error.what());
        kind = found.fault->error.kind();
      }
    }
    if (!messages.empty())
      throw Error(kind, llvm::join(messages, "\n"));
  }

  std::mutex mutex;
  std::vector<Entry> entries;
  std::atomic<bool> isEmpty = true;
};

} // namespace

[[gnu::constructor]] static void prepareForForks() {
  holdAcrossForks(ForkStage::Settings,
                  []() -> auto & { return Settings::stateLock; });
  holdAcrossForks(ForkStage::Faults,
                  []() -> auto & { return FaultLog::get().mutex; });
}

static constinit std::atomic<RunHook> runHook = nullptr;

void latten::setRunHook(RunHook hook) { runHook = hook; }

void latten::logFaults(ArrayRef<NewFault> faults) {
  if (!faults.empty())
    FaultLog::get().add(faults);
}

template <typename Function>
static void runThroughHook(Function run) {
  RunHook hook = runHook;
  hook ? hook(std::ref(run)) : run();
}

Plan::Outcome latten::runProgram(const ProgramKey &key, ArrayRef<Memory> inputs,
                                 Device device) {
  std::shared_ptr<Settings::State> state = Settings::get().getState();
  Plan::Outcome outcome;
  runThroughHook([&] {
    RunScope running;
    outcome = state->getEngine(device).run(key, inputs).outcome;
  });
  return outcome;
}

void latten::evaluate(ArrayRef<Ref<Node>> roots) {
  if (OwedCollectives::count() == 0 &&
      llvm::all_of(roots,
                   [](const Ref<Node> &root) { return root->isStored(); }))
    return;
  Cut readers = findReadersBeforeWrites();
  PooledVector<Node *> all;
  all.reserve(roots.size() + readers.size());
  for (ArrayRef<Ref<Node>> nodes : {roots, ArrayRef<Ref<Node>>(readers)})
    for (const Ref<Node> &node : nodes)
      all.push_back(node.get());
  // No pending node has an operand on another device, so each has one program.
  std::shared_ptr<Settings::State> state = Settings::get().getState();
  // Collectives keep their order across devices. The last run with the roots.
  SmallVector<Device> turns = OwedCollectives::listTurns();
  for (; turns.size() > 1; turns.erase(turns.begin()))
    runThroughHook([&] { logFaults(state->getEngine(turns[0]).evaluate({})); });
  // A device that fails does not keep the others from their work.
  std::exception_ptr failure;
  while (!all.empty() || !turns.empty()) {
    Device device =
        turns.empty() ? all.front()->getDevice() : turns.pop_back_val();
    auto isHere = [&](Node *root) { return root->getDevice() == device; };
    PooledVector<Node *> here = all;
    std::erase_if(here, std::not_fn(isHere));
    try {
      runThroughHook(
          [&] { logFaults(state->getEngine(device).evaluate(here)); });
    } catch (const Error &) {
      if (!failure)
        failure = std::current_exception();
    }
    llvm::erase_if(all, isHere);
  }
  if (failure)
    std::rethrow_exception(failure);
}

bool latten::isEager() { return Settings::get().isEager; }

void latten::cutIfDue(Node &node) {
  if (isEager() && cutsEnabled())
    evaluate(Ref(&node));
  else if (Cut cut = findCut(node); !cut.empty())
    evaluate(cut);
}

/// Stores the storage of each of `tensors`, and returns those nodes.
static PooledVector<Ref<Node>> evaluateStorages(ArrayRef<Tensor> tensors) {
  Recorder::forbidRead();
  PooledVector<Ref<Node>> roots;
  roots.reserve(tensors.size());
  for (const Tensor &tensor : tensors)
    roots.push_back(tensor.getImpl().getStorage());
  evaluate(roots);
  return roots;
}

void latten::materialize(std::span<const Tensor> tensors) {
  for (const Ref<Node> &node :
       evaluateStorages(ArrayRef(tensors.data(), tensors.size()))) {
    if (const std::shared_ptr<Fault> &fault = node->getFault()) {
      fault->isReported = true;
      throw Error(fault->error);
    }
  }
  FaultLog::get().report(/*all=*/false);
}

std::vector<Tensor> latten::liveTensors() {
  std::vector<Tensor> tensors;
  for (Ref<TensorImpl> &base :
       TensorImpl::listPending(TensorImpl::Threads::All))
    tensors.emplace_back(std::move(base));
  return tensors;
}

void latten::barrier() {
  evaluateStorages(liveTensors());
  FaultLog::get().report(/*all=*/true);
}

std::string latten::toMLIR(const std::vector<Tensor> &tensors) {
  SmallVector<Ref<Node>> held;
  SmallVector<Node *> roots;
  for (const Tensor &tensor : tensors)
    roots.push_back(held.emplace_back(tensor.getImpl().read().node).get());
  RunScope forksWait;
  return printProgram(roots);
}

Outline latten::outlinePending(std::span<const Tensor> tensors) {
  if (llvm::all_of(tensors, std::mem_fn(&Tensor::isMaterialized)))
    return {};
  SmallVector<Ref<Node>> held;
  Device device = tensors[0].device();
  for (const Tensor &tensor : tensors) {
    if (tensor.device() != device)
      fail("tensors on ", device, " and ", tensor.device(),
           " run as two programs; inspect each on its own");
    held.push_back(tensor.getImpl().getStorage());
  }
  llvm::append_range(held, previewReadersBeforeWrites());
  SmallVector<Node *> roots;
  for (const Ref<Node> &node : held)
    if (node->getDevice() == device)
      roots.push_back(node.get());
  std::optional<ProgramKey> key = Program::preview(roots);
  if (!key)
    return {};
  RunScope forksWait;
  return outlineProgram(*key, device,
                        Settings::get().getState()->compiler.pipeline);
}
