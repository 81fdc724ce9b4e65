//===- Compile.cpp - Recording a function once ----------------------------===//

#include "DirectCall.h"
#include "Recording.h"

#include "latten/Support/SpinLock.h"
#include "latten/Trace/Cuts.h"
#include "latten/Trace/OwedCollectives.h"

#include "llvm/Support/SaveAndRestore.h"

#include <pthread.h>

using namespace latten;
using llvm::ArrayRef;

using Signature = PooledVector<int64_t>;

/// All that a function can learn of its call without reading a number or a
/// captured tensor.
static Signature getSignature(std::span<const Tensor> tensors,
                              std::span<const Number> numbers,
                              std::span<const int64_t> context) {
  PooledVector<const void *> identities(2 * tensors.size());
  for (auto [number, tensor] : llvm::enumerate(tensors)) {
    if (tensor.defined()) {
      identities[2 * number] = &implOf(tensor);
      identities[2 * number + 1] = &implOf(tensor).getBase();
    }
  }
  PooledVector<uint32_t> firsts = findFirstEquals(identities);

  constexpr size_t mostWordsPerTensor = 3 + 2 * MaxRank;
  Signature words;
  words.reserve(4 + mostWordsPerTensor * tensors.size() + numbers.size() +
                context.size());
  words.insert(words.end(), {gradEnabled(), getDefaultDevice().ordinal(),
                             std::ssize(tensors), std::ssize(numbers)});
  for (auto [number, tensor] : llvm::enumerate(tensors)) {
    if (!tensor.defined()) {
      words.push_back(-1);
      continue;
    }
    TensorImpl &impl = implOf(tensor);
    const auto &[dtype, shape] = impl.getDesc();
    // Strides decide whether a reshape is a view, and whether it is writable.
    bool isDense =
        !impl.getParent() || impl.getLayout().strides == rowMajorStrides(shape);
    words.push_back(static_cast<int>(dtype) << 16 | shape.size() << 8 |
                    impl.needsGradient() << 1 | isDense);
    words.push_back(impl.getDevice().ordinal());
    words.push_back(int64_t(firsts[2 * number] / 2) << 32 |
                    firsts[2 * number + 1] / 2);
    for (int64_t size : shape)
      words.push_back(size);
    if (!isDense)
      llvm::append_range(words, impl.getLayout().strides);
  }
  for (const Number &number : numbers)
    words.push_back(static_cast<int64_t>(number.peek().defaultType()));
  words.insert(words.end(), context.begin(), context.end());
  return words;
}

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
  auto unlock = [] { entriesLock.unlock(); };
  pthread_atfork([] { entriesLock.lock(); }, unlock, unlock);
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

Recordings::Results Recordings::call(std::span<const Tensor> tensors,
                                     std::span<const Number> numbers,
                                     std::span<const int64_t> context,
                                     const Body &body) {
  if (isEager() || Recorder::get())
    return body({tensors.begin(), tensors.end()},
                {numbers.begin(), numbers.end()});

  Signature signature = getSignature(tensors, numbers, context);
  Frame frame;
  std::shared_ptr<const Entries> known = getEntries();
  for (const std::shared_ptr<Entry> &entry : *known) {
    if (entry->signature != signature)
      continue;
    PooledVector<TensorImpl *> outers = entry->script.findOuters(tensors);
    if (entry->script.prepare(outers, numbers, frame))
      return {entry->run(outers, frame), entry->rest};
  }

  Results results;
  std::vector<Ref<Node>> grown;
  {
    llvm::SaveAndRestore noCuts(cutsEnabled(), false);
    Recorder recorder;
    results =
        body(recorder.addArguments(tensors), recorder.addArguments(numbers));
    if (std::optional<Script> script = recorder.finish(results.tensors))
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
