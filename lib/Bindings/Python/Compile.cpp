//===- Compile.cpp - Python's arguments and results for compile -----------===//

#include "Number.h"
#include "Tree.h"

#include <unordered_map>

using namespace latten;
using namespace latten::python;

namespace {

/// Its function and objects are in the instance's dict, where the garbage
/// collector sees them.
struct Compiled {
  int64_t identify(nb::handle self, nb::handle object);

  Recordings recordings;
  int64_t numIdentified = 0;
};

/// What a recording keeps of the function's result.
class Returned {
public:
  /// `result` is the only reference to it that the call has left.
  Returned(nb::object result, const Objects &arguments,
           std::vector<Tensor> &tensors);
  /// The result of a call with these tensor `arguments`, which gave `tensors`.
  nb::object build(const Objects &arguments,
                   std::span<const Tensor> tensors) const;

private:
  /// Of its tensors, it has only those that are held elsewhere too.
  Tree tree;
  /// For each tensor, the first that is the same object, counted through the
  /// arguments and then the results.
  std::vector<size_t> firsts;
};

} // namespace

Returned::Returned(nb::object result, const Objects &arguments,
                   std::vector<Tensor> &tensors)
    : tree(Tree::Role::Results, {result}) {
  result.reset();
  std::unordered_map<PyObject *, size_t> positions;
  for (size_t position = 0; position < arguments.size(); ++position)
    positions.try_emplace(arguments[position].ptr(), position);
  for (nb::object &object : tree.tensors) {
    tensors.push_back(*asTensor(object));
    auto [first, isNew] =
        positions.try_emplace(object.ptr(), arguments.size() + firsts.size());
    firsts.push_back(first->second);
    if (!isNew)
      object.reset();
  }
  for (nb::object &object : tree.tensors)
    if (object && Py_REFCNT(object.ptr()) == 1)
      object.reset();
}

nb::object Returned::build(const Objects &arguments,
                           std::span<const Tensor> tensors) const {
  Objects objects = tree.tensors;
  for (size_t number = 0; number < objects.size(); ++number) {
    size_t first = firsts[number];
    if (first < arguments.size())
      objects[number] = arguments[first];
    else if (const nb::object &known = objects[first - arguments.size()])
      objects[number] = known;
    else
      objects[number] = fromTensor(tensors[number]);
  }
  return tree.build(objects).front();
}

/// Whether no object of the same type is equal to `object` but acts otherwise,
/// as -0.0 does beside 0.0.
static bool hasExactEquality(nb::handle object) {
  PyObject *raw = object.ptr();
  return PyUnicode_CheckExact(raw) || PyLong_CheckExact(raw) ||
         PyBool_Check(raw) || Py_IsNone(raw) ||
         Py_TYPE(raw)->tp_richcompare == PyBaseObject_Type.tp_richcompare;
}

/// A number that only objects of the same type and contents have had.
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
  bool isExact = hasExactEquality(object);
  // The very object that was seen first need not be looked into again.
  nb::tuple quickKey =
      isExact
          ? nb::make_tuple(object.type(), object)
          : nb::make_tuple(reinterpret_cast<uintptr_t>(object.ptr()), object);
  if (nb::object found = known.get(quickKey, nb::handle()))
    return nb::cast<int64_t>(found);
  nb::tuple key = isExact ? quickKey
                          : nb::make_tuple(object.type(), object,
                                           self.attr("_describe")(object));
  if (nb::object found = known.get(key, nb::handle()))
    return nb::cast<int64_t>(found);
  constexpr size_t mostKnown = 4096;
  if (known.size() >= mostKnown)
    known.clear();
  int64_t number = numIdentified++;
  known[quickKey] = number;
  known[key] = number;
  return number;
}

/// The objects that the function gets for the tensors that it is `given`.
static Objects wrapTensors(const std::vector<Tensor> &tensors,
                           const Objects &given) {
  // A tensor that is passed twice is one object, as it is for the caller.
  std::unordered_map<TensorImpl *, nb::object> standIns;
  Objects objects = given;
  for (size_t number = 0; number < tensors.size(); ++number) {
    TensorImpl *handle = tensors[number].getHandle();
    if (handle != asTensor(given[number])->getHandle())
      objects[number] =
          standIns.try_emplace(handle, fromTensor(tensors[number]))
              .first->second;
  }
  return objects;
}

static Recordings::Results callFunction(nb::handle function, const Tree &given,
                                        const std::vector<Tensor> &tensors,
                                        const std::vector<Number> &numbers) {
  Objects tensorObjects = wrapTensors(tensors, given.tensors);
  Objects numberObjects;
  for (size_t number = 0; number < numbers.size(); ++number)
    numberObjects.push_back(wrapNumber(numbers[number], given.numbers[number]));
  Objects arguments = given.build(tensorObjects, numberObjects);
  nb::handle positional = arguments[0];
  nb::handle named = arguments[1];

  Tree before(Tree::Role::Identities, {positional, named});
  Recordings::Results results;
  results.rest = std::make_shared<Returned>(function(*positional, **named),
                                            tensorObjects, results.tensors);
  Tree after(Tree::Role::Identities, {positional, named});
  if (before.words != after.words ||
      !std::ranges::equal(before.objects, after.objects, {}, &nb::object::ptr,
                          &nb::object::ptr))
    throw nb::value_error(
        "a compiled function cannot change a list or dict that it is given; "
        "write to the tensors in place, or return the new ones");
  return results;
}

static nb::object call(nb::pointer_and_handle<Compiled> self,
                       const nb::args &positional, const nb::kwargs &named) {
  Tree tree(Tree::Role::Arguments, {positional, named});
  PooledVector<Tensor> tensors;
  tensors.reserve(tree.tensors.size());
  for (nb::handle object : tree.tensors)
    tensors.push_back(*asTensor(object));
  PooledVector<Number> numbers;
  for (nb::handle object : tree.numbers)
    numbers.push_back(*toNumber(object));
  PooledVector<int64_t> context = tree.words;
  for (nb::handle object : tree.objects)
    context.push_back(self.p->identify(self.h, object));

  auto body = [&](const std::vector<Tensor> &standIns,
                  const std::vector<Number> &variables) {
    nb::object function = self.h.attr("__wrapped__");
    return callFunction(function, tree, standIns, variables);
  };
  Recordings::Results results =
      self.p->recordings.call(tensors, numbers, context, std::ref(body));
  return static_cast<const Returned *>(results.rest.get())
      ->build(tree.tensors, results.tensors);
}

void python::bindCompile(nb::module_ &module) {
  nb::class_<Compiled>(module, "_Compiled", nb::dynamic_attr(),
                       nb::is_weak_referenceable(), "See `compile`.")
      .def("__init__",
           [](nb::pointer_and_handle<Compiled> self,
              const nb::callable &function, const nb::callable &describe) {
             self.h.attr("__wrapped__") = function;
             self.h.attr("_describe") = describe;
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
