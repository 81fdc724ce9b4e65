//===- Compile.h - Recording a function once --------------------*- C++ -*-===//
//
// A compiled function gives what calling the function would give. Its C++ code
// runs only for a call with a new signature; docs/compile.md has the rules.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_API_COMPILE_H
#define LATTEN_API_COMPILE_H

#include "latten/API/Tensor.h"

#include <functional>

namespace latten {

using TensorFunction =
    std::function<std::vector<Tensor>(const std::vector<Tensor> &)>;
using TensorAndNumberFunction = std::function<std::vector<Tensor>(
    const std::vector<Tensor> &, const std::vector<Number> &)>;

/// The recordings of one function. A language binding builds on this directly.
/// Any number of threads can use it.
class Recordings {
public:
  /// Beyond this many, the oldest is forgotten.
  static constexpr size_t MaxCount = 64;

  struct Results {
    std::vector<Tensor> tensors;
    /// Whatever else the function returned. A replay gives the same again.
    std::shared_ptr<const void> rest;
  };
  using Body = std::function<Results(const std::vector<Tensor> &,
                                     const std::vector<Number> &)>;

  Recordings();
  ~Recordings();
  Recordings(const Recordings &) = delete;
  Recordings &operator=(const Recordings &) = delete;

  /// Replays a recording that suits these arguments, or else records `body`.
  /// `context` stands for all else that `body` depends on.
  Results call(std::span<const Tensor> tensors, std::span<const Number> numbers,
               std::span<const int64_t> context, const Body &body);
  size_t size() const;

private:
  struct Entry;
  using Entries = std::vector<std::shared_ptr<Entry>>;
  std::shared_ptr<const Entries> getEntries() const;
  void add(std::shared_ptr<Entry> entry);

  /// The newest first. The list is replaced, never changed.
  std::shared_ptr<const Entries> entries;
};

/// What `compile` returns. Copies share their recordings.
class CompiledFunction {
public:
  explicit CompiledFunction(TensorAndNumberFunction function);

  std::vector<Tensor> operator()(const std::vector<Tensor> &tensors,
                                 const std::vector<Number> &numbers = {}) const;
  /// How many recordings it has kept.
  size_t numRecordings() const { return recordings->size(); }

private:
  Recordings::Body body;
  std::shared_ptr<Recordings> recordings;
};

/// `function` must not read the value of a tensor. Later calls see writes to
/// the tensors that it captures, but no other change to what it captures.
CompiledFunction compile(TensorFunction function);
/// The numbers may change from call to call without a new recording.
CompiledFunction compile(TensorAndNumberFunction function);
inline CompiledFunction compile(CompiledFunction function) { return function; }

} // namespace latten

#endif // LATTEN_API_COMPILE_H
