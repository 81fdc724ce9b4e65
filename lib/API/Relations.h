//===- Relations.h - What some tensors have in common -----------*- C++ -*-===//

#ifndef LATTEN_LIB_API_RELATIONS_H
#define LATTEN_LIB_API_RELATIONS_H

#include "latten/Trace/TensorImpl.h"

namespace latten {

/// Tells which tensors are the same, share history or alias, as each was when
/// it was added. It keeps none of them.
class Relations {
public:
  enum Kind : uint8_t { Same, SharesHistory, Aliases };

  Relations() = default;
  explicit Relations(llvm::ArrayRef<TensorImpl *> tensors);
  /// Null stands for an undefined tensor.
  void add(TensorImpl *tensor);

  /// For each tensor, the position of the first that is so related to it.
  PooledVector<uint32_t> findFirsts(Kind kind) const;
  /// Equal for any tensors that are related in the same way, and of which the
  /// same ones are leaves or views of leaves.
  PooledVector<uint32_t> getPattern() const;

private:
  struct Member {
    /// By kind: the tensor, the owner of its history, and its base.
    std::array<const TensorImpl *, 3> keys = {};
    bool isOwnedByLeaf = false;
  };
  PooledVector<Member> members;
};

} // namespace latten

#endif // LATTEN_LIB_API_RELATIONS_H
