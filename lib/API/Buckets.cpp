//===- Buckets.cpp - Parameters, grouped into flat tensors ----------------===//

#include "Buckets.h"

#include <map>

using namespace latten;
using namespace latten::distributed;

// A smaller bucket costs more in latency than it gains by starting early.
static constexpr int64_t MinBucketBytes = 1 << 20, MaxBucketBytes = 32 << 20;
static constexpr int64_t UsualBuckets = 8;
static constexpr int64_t CacheLine = 64;

Buckets::Buckets(std::string_view owner, const std::vector<Tensor> &parameters,
                 int64_t bucketBytes)
    : owner(owner), device(Call(owner, parameters).getDevice()) {
  if (parameters.empty())
    fail(owner, ": no parameter needs a gradient");
  if (bucketBytes < 0)
    fail(owner, ": a bucket cannot have ", bucketBytes, " bytes");
  int64_t total = 0;
  for (const Tensor &parameter : parameters)
    total += descs.emplace_back(parameter.desc()).numBytes();
  if (bucketBytes == 0)
    bucketBytes =
        std::clamp(total / UsualBuckets, MinBucketBytes, MaxBucketBytes);

  struct Filling {
    std::vector<size_t> members;
    int64_t bytes = 0;
  };
  std::map<DType, Filling> open;
  for (size_t position = descs.size(); position-- > 0;) {
    auto next = open.try_emplace(descs[position].dtype).first;
    next->second.members.push_back(position);
    next->second.bytes += descs[position].numBytes();
    if (next->second.bytes >= bucketBytes)
      members.push_back(open.extract(next).mapped().members);
  }
  for (const auto &[type, filling] : open)
    members.push_back(filling.members);
  // Odd sizes go last, where they misalign no others.
  for (std::vector<size_t> &bucket : members)
    std::ranges::sort(bucket, {}, [&](size_t position) {
      return std::pair(descs[position].numBytes() % CacheLine != 0, ~position);
    });
}

void Buckets::checkGradients(const std::vector<Tensor> &gradients) const {
  if (gradients.size() != descs.size())
    fail(owner, ": ", gradients.size(), " gradients are given for ",
         descs.size(), " parameters");
  for (auto [position, gradient, desc] : llvm::enumerate(gradients, descs))
    if (gradient.defined() &&
        (gradient.shape() != desc.shape || gradient.device() != device))
      fail(owner, ": gradient ", position, " is ", gradient.desc(), " on ",
           gradient.device(), ", but its parameter is ", desc, " on ", device);
}

Tensor Buckets::joinGradients(size_t bucket,
                              const std::vector<Tensor> &gradients) const {
  std::vector<Tensor> parts;
  for (size_t position : members[bucket])
    parts.push_back(gradients[position].defined()
                        ? castTo(gradients[position], descs[position].dtype)
                        : constant(descs[position], 0, device));
  return joinFlat(parts);
}

std::vector<Tensor> Buckets::split(size_t bucket, const Tensor &flat) const {
  std::vector<int64_t> sections;
  for (size_t position : members[bucket])
    sections.push_back(descs[position].numElements());
  std::vector<Tensor> pieces = splitByRef(flat, sections);
  for (auto [piece, position] : llvm::zip_equal(pieces, members[bucket]))
    piece = reshape(piece, descs[position].shape);
  return pieces;
}

Tensor distributed::joinFlat(const std::vector<Tensor> &parts) {
  std::vector<Tensor> vectors;
  for (const Tensor &part : parts)
    vectors.push_back(flatten(part));
  // Unlike `concat`, this does not copy a single part.
  return record(OpKind::Concat, vectors, PackedAttrs(0));
}

void distributed::assignShared(const Tensor &target, const Tensor &view) {
  // A write copies a view, but takes over the value of a base.
  target.assign(makeTensor(readValue(view)));
}
