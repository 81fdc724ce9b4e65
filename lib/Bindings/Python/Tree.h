//===- Tree.h - Nested containers, with their leaves apart ------*- C++ -*-===//

#ifndef LATTEN_LIB_BINDINGS_PYTHON_TREE_H
#define LATTEN_LIB_BINDINGS_PYTHON_TREE_H

#include "Bindings.h"

#include "latten/Support/Pool.h"

namespace latten::python {

using Objects = PooledVector<nb::object>;

/// The arguments or the result of a compiled function, as a list of tags.
class Tree {
public:
  enum class Role : uint8_t {
    Arguments,
    /// Numbers are objects, and a dataclass that nothing else holds is a
    /// container.
    Results,
    /// Every leaf is an object.
    Identities
  };

  Tree(Role role, std::initializer_list<nb::handle> roots);
  /// Makes the containers of the roots anew, around other tensors and numbers.
  Objects build(const Objects &newTensors,
                const Objects &newNumbers = {}) const;

  PooledVector<int64_t> words;
  Objects tensors, numbers;
  /// The other leaves, the keys, and the types that a tag does not tell.
  Objects objects;

private:
  enum class Tag : uint8_t;
  class Builder;

  void add(nb::handle object, int depth, bool isShared);
  void addTag(Tag tag, size_t numItems = 0);
  void addObject(nb::object leaf);
  void addItems(Tag tag, nb::handle sequence, int depth);
  void addEntries(Tag tag, nb::handle entries, int depth);
  void addLeaf(nb::handle leaf);

  Role role;
};

} // namespace latten::python

#endif // LATTEN_LIB_BINDINGS_PYTHON_TREE_H
