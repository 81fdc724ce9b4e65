//===- Inspection.h - Seeing what runs, and for how long --------*- C++ -*-===//

#ifndef LATTEN_API_INSPECTION_H
#define LATTEN_API_INSPECTION_H

#include "latten/API/Tensor.h"

#include <filesystem>
#include <memory>

namespace latten {

/// The kernels that `materialize(tensors)` would run now: what each fuses, and
/// the bytes that it moves. This runs nothing, and changes no later program.
std::string explain(std::span<const Tensor> tensors);
inline std::string explain(std::initializer_list<Tensor> tensors) {
  return explain(std::span(tensors));
}
inline std::string explain(const Tensor &tensor) {
  return explain(std::span(&tensor, 1));
}

/// The same program in Graphviz's language, with a cluster for each kernel.
std::string toGraphviz(std::span<const Tensor> tensors);
inline std::string toGraphviz(std::initializer_list<Tensor> tensors) {
  return toGraphviz(std::span(tensors));
}
inline std::string toGraphviz(const Tensor &tensor) {
  return toGraphviz(std::span(&tensor, 1));
}

class Profile;

/// Times the compilations, programs and kernels of all threads, and writes them
/// to `path` as a trace that Perfetto opens.
class ProfilerScope {
public:
  /// Throws if `path` cannot be written.
  explicit ProfilerScope(const std::filesystem::path &path);
  /// Finishes, and prints any failure to the standard error stream.
  ~ProfilerScope();
  ProfilerScope(const ProfilerScope &) = delete;
  ProfilerScope &operator=(const ProfilerScope &) = delete;

  /// Stops, and writes the trace or throws. Later calls do nothing.
  void finish();

private:
  std::filesystem::path path;
  std::unique_ptr<Profile> profile;
};

} // namespace latten

#endif // LATTEN_API_INSPECTION_H
