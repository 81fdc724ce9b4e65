//===- Compile.cpp - Recording a function once ----------------------------===//

#include "DirectCall.h"
#include "Recording.h"
#include "Signature.h"

#include "latten/Runtime/Fork.h"
#include "latten/Support/SpinLock.h"
#include "latten/Trace/Cuts.h"
#include "latten/Trace/OwedCollectives.h"

#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/raw_ostream.h"

using namespace latten;
using llvm::ArrayRef;

/// Runs a replayed call at once, as a direct one would. So it is one program,
/// in which its collectives overlap the rest.
static void finishCall(ArrayRef<TensorImpl *> outers,
                       ArrayRef<Tensor> results) {
  PooledVector<Ref<Node>> roots;
  for (TensorImpl *outer : outers)
    roots.push_back(outer->getStorage());
  for (const Tensor &result : results)
    if (result.defined())
      roots.push_back(result.getImpl().getStorage());
  finishStep(std::move(roots));
}

struct Recordings::Entry {
  ~Entry() {
    for (const DirectCall *call : directCalls)
      delete call;
  }

  const DirectCall *getDirectCall(const Surroundings &surroundings,
                                  const Frame &frame) {
    for (std::atomic<const DirectCall *> &slot : directCalls) {
      const DirectCall *call = slot;
      if (!call) {
        auto made = std::make_unique<DirectCall>(script, surroundings, frame);
        if (slot.compare_exchange_strong(call, made.get()))
          call = made.release();
      }
      if (call->suits(surroundings))
        return call;
    }
    return nullptr;
  }

  std::vector<Tensor> run(ArrayRef<TensorImpl *> outers, Frame &frame) {
    // Without cuts, as in an export, nothing may run unasked.
    if (cutsEnabled())
      if (auto surroundings = Surroundings::find(script, outers))
        if (const DirectCall *call = getDirectCall(*surroundings, frame))
          if (auto results = call->run(script, *surroundings, frame))
            return std::move(*results);
    std::vector<Tensor> results = script.replay(outers, frame);
    if (OwedCollectives::count() > 0)
      finishCall(outers, results);
    return results;
  }

  Signature signature;
  Script script;
  std::shared_ptr<const void> rest;
  /// They differ in which tensors come with a gradient. None is ever replaced.
  std::array<std::atomic<const DirectCall *>, 4> directCalls = {};
};

/// Guards the `entries` of every function.
static constinit SpinLock entriesLock;

[[gnu::constructor]] static void prepareForForks() {
  holdAcrossForks(ForkStage::Recordings,
                  []() -> auto & { return entriesLock; });
}

Recordings::Recordings() : entries(std::make_shared<Entries>()) {}
Recordings::~Recordings() = default;

std::shared_ptr<const Recordings::Entries> Recordings::getEntries() const {
  std::lock_guard lock(entriesLock);
  return entries;
}

size_t Recordings::size() const { return getEntries()->size(); }

void Recordings::add(std::shared_ptr<Entry> entry) {
  // What is forgotten is freed after the lock is.
  std::shared_ptr<const Entries> earlier;
  auto next = std::make_shared<Entries>();
  next->reserve(MaxCount);
  next->push_back(std::move(entry));
  std::lock_guard lock(entriesLock);
  llvm::append_range(*next, ArrayRef(*entries).take_front(MaxCount - 1));
  earlier = std::exchange(entries, std::move(next));
}

/// The first difference from the most similar of the `entries`.
static std::string explainSignature(const Signature &signature,
                                    const auto &entries) {
  std::vector<std::string> fewest;
  for (const auto &entry : entries)
    if (std::vector<std::string> differences =
            signature.listDifferences(entry->signature);
        fewest.empty() || differences.size() < fewest.size())
      fewest = std::move(differences);
  return fewest.empty() ? "it has no recording" : fewest.front();
}

static void logRecording(const std::string &reason, const char *obstacle) {
  std::string text = toText("latten: recorded a function: ", reason, '\n');
  if (obstacle)
    text += toText("latten: dropped the recording: ", obstacle, '\n');
  llvm::errs() << text;
}

Recordings::Results Recordings::call(std::span<const Tensor> tensors,
                                     std::span<const Number> numbers,
                                     std::span<const int64_t> context,
                                     const Body &body) {
  if (isEager() || Recorder::get())
    return body({tensors.begin(), tensors.end()},
                {numbers.begin(), numbers.end()});

  Signature signature(tensors, numbers, context);
  Frame frame;
  const char *mismatch = nullptr;
  std::shared_ptr<const Entries> known = getEntries();
  for (const std::shared_ptr<Entry> &entry : *known) {
    if (entry->signature != signature)
      continue;
    PooledVector<TensorImpl *> outers = entry->script.findOuters(tensors);
    mismatch = entry->script.prepare(outers, numbers, frame);
    if (!mismatch)
      return {entry->run(outers, frame), entry->rest};
  }

  Results results;
  std::vector<Ref<Node>> grown;
  {
    llvm::SaveAndRestore noCuts(cutsEnabled(), false);
    Recorder recorder;
    results =
        body(recorder.addArguments(tensors), recorder.addArguments(numbers));
    std::optional<Script> script = recorder.finish(results.tensors);
    if (getOptions().logCompiles)
      logRecording(mismatch ? mismatch : explainSignature(signature, *known),
                   recorder.getObstacle());
    if (script)
      add(std::make_shared<Entry>(std::move(signature), std::move(*script),
                                  results.rest));
    grown = recorder.getOuterStorages();
  }
  for (Tensor &result : results.tensors) {
    if (!result.defined())
      continue;
    result = Tensor(&result.getImpl());
    grown.push_back(result.getImpl().getStorage());
  }
  if (OwedCollectives::count() > 0)
    finishStep({grown.begin(), grown.end()});
  // A function that records in every call must not grow its graph forever.
  for (const Ref<Node> &node : grown)
    cutIfDue(*node);
  return results;
}

CompiledFunction::CompiledFunction(TensorAndNumberFunction function)
    : body([function = std::move(function)](const auto &tensors,
                                            const auto &numbers) {
        return Recordings::Results{function(tensors, numbers)};
      }),
      recordings(std::make_shared<Recordings>()) {}

std::vector<Tensor>
CompiledFunction::operator()(const std::vector<Tensor> &tensors,
                             const std::vector<Number> &numbers) const {
  return recordings->call(tensors, numbers, {}, body).tensors;
}

CompiledFunction latten::compile(TensorAndNumberFunction function) {
  if (!function)
    fail("compile: the function is empty");
  return CompiledFunction(std::move(function));
}

CompiledFunction latten::compile(TensorFunction function) {
  if (!function)
    fail("compile: the function is empty");
  return CompiledFunction(
      [function = std::move(function)](const std::vector<Tensor> &tensors,
                                       const std::vector<Number> &numbers) {
        if (!numbers.empty())
          fail("the compiled function takes no numbers, but is given ",
               numbers.size());
        return function(tensors);
      });
}
