//===- Tree.cpp - Nested containers, with their leaves apart --------------===//

#include "Tree.h"
#include "Number.h"

using namespace latten;
using namespace latten::python;

enum class Tree::Tag : uint8_t {
  Tensor,
  Number,
  NumPyNumber,
  Object,
  Tuple,
  NamedTuple,
  List,
  Dict,
  OrderedDict,
  Dataclass
};

//===----------------------------------------------------------------------===//
// Taking apart
//===----------------------------------------------------------------------===//

Tree::Tree(Role role, std::initializer_list<nb::handle> roots) : role(role) {
  constexpr size_t usualCount = 16;
  words.reserve(usualCount);
  tensors.reserve(usualCount);
  for (nb::handle root : roots)
    add(root, 0, Py_REFCNT(root.ptr()) > 1);
}

void Tree::addTag(Tag tag, size_t numItems) {
  words.push_back(static_cast<int64_t>(numItems << 8 | size_t(tag)));
}

void Tree::addObject(nb::object leaf) {
  addTag(Tag::Object);
  objects.push_back(std::move(leaf));
}

void Tree::addItems(Tag tag, nb::handle sequence, int depth) {
  PyObject *raw = sequence.ptr();
  addTag(tag, PySequence_Fast_GET_SIZE(raw));
  for (Py_ssize_t item = 0; item < PySequence_Fast_GET_SIZE(raw); ++item) {
    PyObject *value = PySequence_Fast_GET_ITEM(raw, item);
    bool isShared = Py_REFCNT(value) > 1;
    add(nb::borrow(value), depth + 1, isShared);
  }
}

/// `entries` is the container itself for a dict, and else a copy of its own.
void Tree::addEntries(Tag tag, nb::handle entries, int depth) {
  addTag(tag, PyDict_GET_SIZE(entries.ptr()));
  PyObject *key = nullptr;
  PyObject *value = nullptr;
  for (Py_ssize_t next = 0; PyDict_Next(entries.ptr(), &next, &key, &value);) {
    bool isShared = Py_REFCNT(value) > (tag == Tag::Dict ? 1 : 2);
    addObject(nb::borrow(key));
    add(nb::borrow(value), depth + 1, isShared);
  }
}

/// Whether `object` is a dataclass that is no more than its attributes.
static bool isPlainDataclass(nb::handle object) {
  PyTypeObject *type = Py_TYPE(object.ptr());
  return type->tp_new == PyBaseObject_Type.tp_new && !type->tp_finalize &&
         nb::hasattr(object.type(), "__dataclass_fields__");
}

static nb::dict listAttributes(nb::handle dataclass) {
  nb::dict attributes;
  // A field may be a slot.
  for (nb::handle field :
       nb::module_::import_("dataclasses").attr("fields")(dataclass))
    if (nb::object name = field.attr("name"); nb::hasattr(dataclass, name))
      attributes[name] = nb::getattr(dataclass, name);
  attributes.update(nb::getattr(dataclass, "__dict__", nb::dict()));
  return attributes;
}

/// `isShared` tells whether anything but its container holds `object`.
void Tree::add(nb::handle object, int depth, bool isShared) {
  constexpr int maxDepth = 200;
  if (depth > maxDepth)
    throw nb::value_error("compile: the lists are nested too deeply");
  PyObject *raw = object.ptr();
  if (PyTuple_CheckExact(raw))
    return addItems(Tag::Tuple, object, depth);
  if (PyList_CheckExact(raw))
    return addItems(Tag::List, object, depth);
  if (PyDict_CheckExact(raw))
    return addEntries(Tag::Dict, object, depth);
  if (PyODict_CheckExact(raw)) {
    nb::dict entries;
    entries.update(object);
    return addEntries(Tag::OrderedDict, entries, depth);
  }
  if (PyTuple_Check(raw) && nb::hasattr(object, "_make")) {
    objects.push_back(nb::borrow(object.type()));
    return addItems(Tag::NamedTuple, object, depth);
  }
  if (role == Role::Results && !isShared && isPlainDataclass(object)) {
    objects.push_back(nb::borrow(object.type()));
    return addEntries(Tag::Dataclass, listAttributes(object), depth);
  }
  addLeaf(object);
}

/// A bool, or a member of an enumeration, is more likely a switch.
static bool isVariable(nb::handle object) {
  if (!PyFloat_CheckExact(object.ptr()) && !PyLong_CheckExact(object.ptr()) &&
      !asNumber(object) && !isNumPyScalar(object))
    return false;
  std::optional<Number> number = toNumber(object);
  return number && !number->peek().isBool();
}

void Tree::addLeaf(nb::handle leaf) {
  if (role != Role::Identities && asTensor(leaf)) {
    tensors.push_back(nb::borrow(leaf));
    return addTag(Tag::Tensor);
  }
  if (role == Role::Results)
    return addObject(readValue(leaf));
  if (role == Role::Identities || !isVariable(leaf))
    return addObject(nb::borrow(leaf));
  numbers.push_back(nb::borrow(leaf));
  nb::handle scalar = findNumPyScalar(leaf);
  if (scalar)
    objects.push_back(nb::borrow(scalar.type()));
  addTag(scalar ? Tag::NumPyNumber : Tag::Number);
}

//===----------------------------------------------------------------------===//
// Building
//===----------------------------------------------------------------------===//

class Tree::Builder {
public:
  nb::object build();

  const int64_t *nextWord;
  const nb::object *nextObject, *nextTensor, *nextNumber;

private:
  nb::list buildItems(int64_t count);
  nb::object buildEntries(nb::object entries, int64_t count);
  nb::object buildDataclass(int64_t numAttributes);
};

nb::list Tree::Builder::buildItems(int64_t count) {
  nb::list items;
  for (int64_t item = 0; item < count; ++item)
    items.append(build());
  return items;
}

nb::object Tree::Builder::buildEntries(nb::object entries, int64_t count) {
  for (int64_t item = 0; item < count; ++item) {
    nb::object key = build();
    entries[key] = build();
  }
  return entries;
}

/// As `copy` does, without `__init__`, and also if the class is frozen.
nb::object Tree::Builder::buildDataclass(int64_t numAttributes) {
  nb::handle type = *nextObject++;
  nb::object instance = type.attr("__new__")(type);
  for (int64_t item = 0; item < numAttributes; ++item) {
    nb::object name = build();
    if (PyObject_GenericSetAttr(instance.ptr(), name.ptr(), build().ptr()))
      nb::raise_python_error();
  }
  return instance;
}

nb::object Tree::Builder::build() {
  auto tag = static_cast<Tag>(*nextWord & 0xFF);
  int64_t count = *nextWord++ >> 8;
  switch (tag) {
  case Tag::Tensor:
    return *nextTensor++;
  case Tag::NumPyNumber:
    ++nextObject;
    [[fallthrough]];
  case Tag::Number:
    return *nextNumber++;
  case Tag::Object:
    return *nextObject++;
  case Tag::Tuple:
    return nb::tuple(buildItems(count));
  case Tag::NamedTuple: {
    nb::handle type = *nextObject++;
    return type.attr("_make")(buildItems(count));
  }
  case Tag::List:
    return buildItems(count);
  case Tag::Dict:
    return buildEntries(nb::dict(), count);
  case Tag::OrderedDict:
    return buildEntries(nb::handle(&PyODict_Type)(), count);
  case Tag::Dataclass:
    break;
  }
  return buildDataclass(count);
}

Objects Tree::build(const Objects &newTensors,
                    const Objects &newNumbers) const {
  Builder builder{words.data(), objects.data(), newTensors.data(),
                  newNumbers.data()};
  Objects roots;
  while (builder.nextWord != words.data() + words.size())
    roots.push_back(builder.build());
  return roots;
}
