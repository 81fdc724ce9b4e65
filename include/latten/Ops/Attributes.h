//===- Attributes.h - The attributes of a primitive -------------*- C++ -*-===//
//
// Attributes are packed into 64-bit words in the order of the op's record, so
// that the tracer can store, compare and hash them without knowing the op.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_OPS_ATTRIBUTES_H
#define LATTEN_OPS_ATTRIBUTES_H

#include "latten/Ops/OpInfo.h"

namespace latten {

/// A tensor whose elements all have the same bits.
struct Splat {
  TensorDesc desc;
  uint64_t bits;
};

/// Packs attributes: `PackedAttrs(axis, sections)`.
class PackedAttrs {
public:
  template <typename... Values>
  explicit PackedAttrs(const Values &...values) {
    (add(values), ...);
  }

  void add(int64_t value) { words.push_back(value); }
  void add(DType type) { words.push_back(static_cast<int64_t>(type)); }
  void add(ReduceOp op) { words.push_back(static_cast<int64_t>(op)); }
  void add(llvm::ArrayRef<int64_t> values) {
    words.push_back(static_cast<int64_t>(values.size()));
    words.append(values.begin(), values.end());
  }
  void add(const Splat &splat) {
    add(splat.desc.dtype);
    add(static_cast<int64_t>(splat.bits));
    add(splat.desc.shape);
  }

  operator llvm::ArrayRef<int64_t>() const { return words; }

private:
  llvm::SmallVector<int64_t, 32> words;
};

/// Typed access by name to packed attributes. Asking for a name or a type that
/// the op does not declare is a programming error.
class Attributes {
public:
  Attributes(const OpInfo &info, llvm::ArrayRef<int64_t> words)
      : info(&info), words(words) {}
  Attributes(OpKind kind, llvm::ArrayRef<int64_t> words)
      : Attributes(getOpInfo(kind), words) {}

  int64_t getInt(std::string_view name) const {
    return *find(name, AttrKind::Int);
  }
  bool getFlag(std::string_view name) const {
    return *find(name, AttrKind::Flag);
  }
  DType getDType(std::string_view name) const {
    return static_cast<DType>(*find(name, AttrKind::DType));
  }
  ReduceOp getReduceOp(std::string_view name) const {
    return static_cast<ReduceOp>(*find(name, AttrKind::ReduceOp));
  }
  llvm::ArrayRef<int64_t> getInts(std::string_view name) const {
    const int64_t *list = find(name, AttrKind::Ints);
    return {list + 1, static_cast<size_t>(*list)};
  }
  /// A list that the op's shape rule has found to have at most `MaxRank` items.
  Dims getDims(std::string_view name) const { return {getInts(name)}; }
  Splat getSplat(std::string_view name) const;

  llvm::ArrayRef<int64_t> getWords() const { return words; }

private:
  const int64_t *find(std::string_view name, AttrKind kind) const;

  const OpInfo *info;
  llvm::ArrayRef<int64_t> words;
};

} // namespace latten

#endif // LATTEN_OPS_ATTRIBUTES_H
