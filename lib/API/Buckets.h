//===- Buckets.h - Parameters, grouped into flat tensors --------*- C++ -*-===//

#ifndef LATTEN_LIB_API_BUCKETS_H
#define LATTEN_LIB_API_BUCKETS_H

#include "Recording.h"

namespace latten::distributed {

/// Says where each parameter, or a tensor of its shape, lies in which bucket.
/// The last parameters come first, as in a backward pass. A bucket has one
/// type.
class Buckets {
public:
  /// `owner` names the caller in errors.
  Buckets(std::string_view owner, const std::vector<Tensor> &parameters,
          int64_t bucketBytes);

  size_t size() const { return members.size(); }
  /// The positions of its parameters.
  llvm::ArrayRef<size_t> getMembers(size_t bucket) const {
    return members[bucket];
  }

  /// Throws unless there is one for each parameter, of its shape or undefined.
  void checkGradients(const std::vector<Tensor> &gradients) const;
  /// The flat gradient of `bucket`, with zeros for those that are undefined.
  Tensor joinGradients(size_t bucket,
                       const std::vector<Tensor> &gradients) const;
  /// A view of `flat` for each member of `bucket`.
  std::vector<Tensor> split(size_t bucket, const Tensor &flat) const;

private:
  std::string_view owner;
  Device device;
  std::vector<TensorDesc> descs;
  std::vector<std::vector<size_t>> members;
};

/// The elements of all `parts`, as one vector. Their kernels store into it.
Tensor joinFlat(const std::vector<Tensor> &parts);

/// `target.assign(view)`, but the two share memory until either is written.
void assignShared(const Tensor &target, const Tensor &view);

} // namespace latten::distributed

#endif // LATTEN_LIB_API_BUCKETS_H
