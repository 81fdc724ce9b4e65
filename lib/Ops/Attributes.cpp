//===- Attributes.cpp - The attributes of a primitive ---------------------===//

#include "latten/Ops/Attributes.h"
#include "Names.h"

#include "llvm/Support/ErrorHandling.h"

using namespace latten;

const int64_t *Attributes::find(std::string_view name, AttrKind kind) const {
  const int64_t *word = words.data();
  for (const AttrInfo &attr : info->attributes) {
    if (attr.kind == kind && isSameName(attr.name, name))
      return word;
    if (attr.kind == AttrKind::Splat)
      word += 2;
    bool isList = attr.kind == AttrKind::Ints || attr.kind == AttrKind::Splat;
    word += isList ? 1 + *word : 1;
  }
  llvm_unreachable("the op has no attribute of this name and kind");
}

Splat Attributes::getSplat(std::string_view name) const {
  const int64_t *word = find(name, AttrKind::Splat);
  return {{static_cast<DType>(word[0]), std::span(word + 3, word[2])},
          static_cast<uint64_t>(word[1])};
}
