//===- Module.cpp - Trees of named parameters -----------------------------===//

#include "Recording.h"

#include <set>

using namespace latten;
using nn::Module;

Module::~Module() = default;

void Module::checkNewName(const std::string &name) {
  if (name.empty() || name.front() == '.' || name.back() == '.')
    fail("Module: '", name, "' is not a name");
  if (findTensor(name) || findModule(name))
    fail("Module: the name '", name, "' is taken");
}

Tensor &Module::addParameter(const std::string &name, const Tensor &value) {
  checkNewName(name);
  if (value.defined())
    value.requireGrad();
  return slots.emplace_back(Slot{name, value, /*isParameter=*/true}).value;
}

Tensor &Module::addBuffer(const std::string &name, const Tensor &value) {
  checkNewName(name);
  return slots.emplace_back(Slot{name, value, /*isParameter=*/false}).value;
}

bool Module::contains(const Module &other) const {
  return this == &other || llvm::any_of(children, [&](const auto &child) {
           return child.second->contains(other);
         });
}

void Module::checkChild(const std::string &name, const Module *child) const {
  if (!child)
    fail("Module: '", name, "' is null");
  if (child->contains(*this))
    fail("Module: '", name, "' would make the module part of itself");
}

void Module::addModule(const std::string &name, std::shared_ptr<Module> child) {
  checkNewName(name);
  checkChild(name, child.get());
  children.emplace_back(name, std::move(child));
}

void Module::replaceModule(const std::string &name,
                           std::shared_ptr<Module> child) {
  checkChild(name, child.get());
  for (auto &[ownName, own] : children)
    if (ownName == name)
      return own.swap(child);
  fail("Module: there is no module '", name, "'");
}

Tensor *Module::findTensor(std::string_view name) {
  for (Slot &slot : slots)
    if (slot.name == name)
      return &slot.value;
  return nullptr;
}

std::shared_ptr<Module> Module::findModule(std::string_view name) const {
  for (const auto &[ownName, child] : children)
    if (ownName == name)
      return child;
  return nullptr;
}

void Module::collect(const std::string &prefix,
                     std::optional<bool> ofParameters,
                     NamedTensors &tensors) const {
  for (const Slot &slot : slots)
    if (slot.value.defined() && ofParameters != !slot.isParameter)
      tensors.emplace_back(prefix + slot.name, slot.value);
  for (const auto &[name, child] : children)
    child->collect(prefix + name + '.', ofParameters, tensors);
}

NamedTensors Module::listState() const {
  NamedTensors tensors;
  collect("", std::nullopt, tensors);
  // With dots in names, "a.b" and "b" within "a" could meet.
  std::set<std::string_view> names;
  for (const std::string &name : llvm::make_first_range(tensors))
    if (!names.insert(name).second)
      fail("Module: two tensors have the name '", name, "'");
  return tensors;
}

static void dropTies(NamedTensors &tensors) {
  llvm::DenseSet<TensorImpl *> seen;
  llvm::erase_if(tensors, [&](const auto &named) {
    return !seen.insert(&named.second.getImpl()).second;
  });
}

NamedTensors Module::namedParameters() const {
  NamedTensors tensors;
  collect("", /*ofParameters=*/true, tensors);
  dropTies(tensors);
  return tensors;
}

NamedTensors Module::namedBuffers() const {
  NamedTensors tensors;
  collect("", /*ofParameters=*/false, tensors);
  dropTies(tensors);
  return tensors;
}

std::vector<Tensor> Module::parameters() const {
  std::vector<Tensor> tensors;
  for (auto &[name, tensor] : namedParameters())
    tensors.push_back(std::move(tensor));
  return tensors;
}

void Module::zeroGrad() const {
  for (const Tensor &parameter : parameters())
    parameter.clearGrad();
}

void Module::train(bool mode) {
  training = mode;
  for (const auto &[name, child] : children)
    child->train(mode);
}

void Module::forEachSlot(const std::function<void(Slot &)> &visit) {
  llvm::for_each(slots, visit);
  for (const auto &[name, child] : children)
    child->forEachSlot(visit);
}

void Module::replaceTensors(
    const std::function<Tensor(const Tensor &)> &convert) {
  NoGradScope noHistory;
  // By the old tensor, so that ties stay. No slot changes until all is ready.
  llvm::DenseMap<TensorImpl *, Tensor> replacements;
  std::vector<std::pair<Slot *, Tensor>> changes;
  std::vector<Tensor> wereStored;
  forEachSlot([&](Slot &slot) {
    if (!slot.value.defined())
      return;
    Tensor &replacement = replacements[&slot.value.getImpl()];
    if (!replacement.defined()) {
      replacement = convert(slot.value);
      if (slot.value.requiresGrad() && !replacement.requiresGrad())
        replacement.requireGrad();
      // Initial values stay pending, since a load may yet make them dead.
      if (slot.value.isMaterialized())
        wereStored.push_back(replacement);
    }
    changes.emplace_back(&slot, replacement);
  });
  materialize(wereStored);
  for (auto &[slot, replacement] : changes)
    slot->value = replacement;
}

void Module::to(DType dtype) {
  if (!isFloat(dtype))
    fail<Error::Kind::Type>("Module: the type must be a float, not ", dtype);
  replaceTensors([&](const Tensor &x) {
    return isFloat(x.dtype()) ? castTo(x, dtype) : x;
  });
}

void Module::to(Device device) {
  replaceTensors([&](const Tensor &x) { return x.to(device); });
}
