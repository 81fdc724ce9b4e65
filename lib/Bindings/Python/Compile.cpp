//===- Compile.cpp - Python's arguments and results for compile -----------===//

#include "Bindings.h"

#include "latten/Support/Pool.h"

#include <unordered_map>

using namespace latten;
using namespace latten::python;

namespace {

/// Nested tuples, lists and dicts, as a list of tags with the leaves apart.
struct Tree {
  enum class Tag : uint8_t {
    Tensor,
    Number,
    Object,
    Tuple,
    NamedTuple,
    List,
    Dict
  };
  enum class Role : uint8_t {
    Arguments,
    /// Numbers are objects.
    Results,
    /// Every leaf is an object.
    Identities
  };

  explicit Tree(Role role) : role(role) {
    constexpr size_t usualCount = 16;
    words.reserve(usualCount);
    tensors.reserve(usualCount);
  }
  void add(nb::handle object, int depth = 0);
  void addTag(Tag tag, size_t numItems = 0) {
    words.push_back(static_cast<int64_t>(numItems << 8 | size_t(tag)));
  }

  Role role;
  PooledVector<int64_t> words;
  PooledVector<Tensor> tensors;
  PooledVector<Number> numbers;
  PooledVector<nb::object> objects;
};

/// Builds the objects of a tree anew, around other tensors and numbers.
class Builder {
public:
  Builder(const Tree &tree, std::span<const Tensor> tensors,
          std::span<const Number> numbers = {})
      : tree(tree), nextTensor(tensors.data()), nextNumber(numbers.data()) {}
  nb::object build();

private:
  nb::object buildTensor();

  const Tree &tree;
  const int64_t *nextWord = tree.words.data();
  const nb::object *nextObject = tree.objects.data();
  const Tensor *nextTensor;
  const Number *nextNumber;
  std::unordered_map<TensorImpl *, nb::object> arguments;
};

/// Its function and objects are in the instance's dict, where the garbage
/// collector sees them.
struct Compiled {
  int64_t identify(nb::handle self, nb::handle object);

  Recordings recordings;
  int64_t numIdentified = 0;
};

} // namespace

/// A bool, or a member of an enumeration, is more likely a switch.
static std::optional<Number> toVariable(nb::handle object) {
  if (PyLong_Check(object.ptr()) && !PyLong_CheckExact(object.ptr()))
    return std::nullopt;
  std::optional<Number> number = toNumber(object);
  return number && !number->peek().isBool() ? number : std::nullopt;
}

void Tree::add(nb::handle object, int depth) {
  constexpr int maxDepth = 200;
  if (depth > maxDepth)
    throw nb::value_error("compile: the lists are nested too deeply");
  PyObject *raw = object.ptr();
  auto addItems = [&](Tag tag) {
    addTag(tag, PySequence_Fast_GET_SIZE(raw));
    for (Py_ssize_t item = 0; item < PySequence_Fast_GET_SIZE(raw); ++item)
      add(nb::borrow(PySequence_Fast_GET_ITEM(raw, item)), depth + 1);
  };
  auto addObject = [&](nb::object leaf) {
    addTag(Tag::Object);
    objects.push_back(std::move(leaf));
  };

  if (PyTuple_CheckExact(raw))
    return addItems(Tag::Tuple);
  if (PyList_CheckExact(raw))
    return addItems(Tag::List);
  if (PyTuple_Check(raw) && nb::hasattr(object, "_make")) {
    objects.push_back(nb::borrow(object.type()));
    return addItems(Tag::NamedTuple);
  }
  if (PyDict_CheckExact(raw)) {
    addTag(Tag::Dict, PyDict_GET_SIZE(raw));
    for (auto [key, value] : nb::borrow<nb::dict>(object)) {
      addObject(nb::borrow(key));
      add(value, depth + 1);
    }
    return;
  }
  if (role == Role::Identities)
    return addObject(nb::borrow(object));
  if (const Tensor *tensor = asTensor(object)) {
    tensors.push_back(*tensor);
    return addTag(Tag::Tensor);
  }
  if (role == Role::Results)
    return addObject(nb::isinstance<Number>(object)
                         ? nb::cast(nb::cast<const Number &>(object).read())
                         : nb::borrow(object));
  if (std::optional<Number> number = toVariable(object)) {
    numbers.push_back(std::move(*number));
    return addTag(Tag::Number);
  }
  addObject(nb::borrow(object));
}

nb::object Builder::buildTensor() {
  const Tensor &tensor = *nextTensor++;
  if (tree.role != Tree::Role::Arguments)
    return fromTensor(tensor);
  // A tensor that is passed twice is one object, as it is for the caller.
  nb::object &known = arguments[tensor.getHandle()];
  return known ? known : known = fromTensor(tensor);
}

nb::object Builder::build() {
  using enum Tree::Tag;
  auto tag = static_cast<Tree::Tag>(*nextWord & 0xFF);
  int64_t numItems = *nextWord++ >> 8;
  if (tag == Tensor)
    return buildTensor();
  if (tag == Number)
    return fromNumber(*nextNumber++);
  if (tag == Object)
    return *nextObject++;
  if (tag == Dict) {
    nb::dict entries;
    for (int64_t item = 0; item < numItems; ++item) {
      nb::object key = build();
      entries[key] = build();
    }
    return entries;
  }
  nb::handle type = tag == NamedTuple ? nextObject++->ptr() : nullptr;
  nb::list items;
  for (int64_t item = 0; item < numItems; ++item)
    items.append(build());
  if (tag == NamedTuple)
    return type.attr("_make")(items);
  return tag == List ? nb::object(items) : nb::tuple(items);
}

/// A number that only objects of the same type and value have had.
int64_t Compiled::identify(nb::handle self, nb::handle object) {
  if (PyObject_Hash(object.ptr()) == -1) {
    PyErr_Clear();
    throw nb::type_error(
        nb::str("a compiled function cannot take a {}: an argument must be a "
                "tensor, a number, hashable, or a tuple, list or dict of those")
            .format(nb::inst_name(object))
            .c_str());
  }
  nb::dict known = self.attr("_objects");
  nb::tuple key = nb::make_tuple(object.type(), object);
  if (nb::object found = known.get(key, nb::handle()))
    return nb::cast<int64_t>(found);
  constexpr size_t mostKnown = 4096;
  if (known.size() >= mostKnown)
    known.clear();
  int64_t number = numIdentified++;
  known[key] = number;
  return number;
}

static Tree getIdentities(nb::handle arguments) {
  Tree tree(Tree::Role::Identities);
  tree.add(arguments);
  return tree;
}

static Recordings::Results callFunction(nb::handle function, const Tree &tree,
                                        const std::vector<Tensor> &tensors,
                                        const std::vector<Number> &numbers) {
  Builder builder(tree, tensors, numbers);
  nb::object positional = builder.build();
  nb::object named = builder.build();
  nb::tuple all = nb::make_tuple(positional, named);
  Tree before = getIdentities(all);
  auto results = std::make_shared<Tree>(Tree::Role::Results);
  results->add(function(*positional, **named));
  Tree after = getIdentities(all);
  if (before.words != after.words ||
      !std::ranges::equal(before.objects, after.objects, {}, &nb::object::ptr,
                          &nb::object::ptr))
    throw nb::value_error(
        "a compiled function cannot change a list or dict that it is given; "
        "write to the tensors in place, or return the new ones");
  PooledVector<Tensor> returned = std::exchange(results->tensors, {});
  return {{returned.begin(), returned.end()}, std::move(results)};
}

static nb::object call(nb::pointer_and_handle<Compiled> self,
                       const nb::args &positional, const nb::kwargs &named) {
  Tree tree(Tree::Role::Arguments);
  tree.add(positional);
  tree.add(named);
  PooledVector<int64_t> context = tree.words;
  for (nb::handle object : tree.objects)
    context.push_back(self.p->identify(self.h, object));
  auto body = [&](const std::vector<Tensor> &tensors,
                  const std::vector<Number> &numbers) {
    nb::object function = self.h.attr("__wrapped__");
    return callFunction(function, tree, tensors, numbers);
  };
  Recordings::Results results = self.p->recordings.call(
      tree.tensors, tree.numbers, context, std::ref(body));
  return Builder(*static_cast<const Tree *>(results.rest.get()),
                 results.tensors)
      .build();
}

void python::bindCompile(nb::module_ &module) {
  nb::class_<Compiled>(module, "_Compiled", nb::dynamic_attr(),
                       nb::is_weak_referenceable(), "See `compile`.")
      .def("__init__",
           [](nb::pointer_and_handle<Compiled> self,
              const nb::callable &function) {
             self.h.attr("__wrapped__") = function;
             self.h.attr("_objects") = nb::dict();
             new (self.p) Compiled;
           })
      .def("__call__", call)
      .def(
          "__get__",
          [](nb::handle self, nb::handle instance, nb::handle) {
            return instance.is_none()
                       ? nb::borrow(self)
                       : nb::steal(PyMethod_New(self.ptr(), instance.ptr()));
          },
          "instance"_a.none(), "owner"_a = nb::none())
      .def_prop_ro(
          "num_recordings",
          [](const Compiled &self) { return self.recordings.size(); },
          "How many recordings it has kept.");
}
