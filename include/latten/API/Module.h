//===- Module.h - Trees of named parameters ---------------------*- C++ -*-===//

#ifndef LATTEN_API_MODULE_H
#define LATTEN_API_MODULE_H

#include "latten/API/State.h"

#include <functional>
#include <list>
#include <memory>

namespace latten::nn {

/// Owns parameters, buffers and other modules. Their names join with dots, as
/// in PyTorch. A subclass keeps the references that the `add` functions give:
///
///   struct Head : nn::Module {
///     nn::Linear &dense = add<nn::Linear>("dense", 64, 10);
///     Tensor &gain = addParameter("gain", ones({10}));
///   };
class Module : public Stateful {
public:
  ~Module() override;

  /// Makes the leaf `value` need a gradient. If it is undefined, the name is in
  /// no list. Assigning another parameter to the result ties the two.
  Tensor &addParameter(const std::string &name, const Tensor &value);
  /// State that is saved but not trained.
  Tensor &addBuffer(const std::string &name, const Tensor &value);
  /// `name` may have dots, as in "layers.0".
  void addModule(const std::string &name, std::shared_ptr<Module> child);
  template <std::derived_from<Module> Child, typename... Arguments>
  Child &add(const std::string &name, Arguments &&...arguments) {
    auto child = std::make_shared<Child>(std::forward<Arguments>(arguments)...);
    addModule(name, child);
    return *child;
  }

  // These look only among its own, and give null if there is none.
  Tensor *findTensor(std::string_view name);
  std::shared_ptr<Module> findModule(std::string_view name) const;
  /// Puts `child` in the place of the module `name`, to which no reference may
  /// be in use.
  void replaceModule(const std::string &name, std::shared_ptr<Module> child);

  // Its own and then those of its modules, each tensor once.
  NamedTensors namedParameters() const;
  NamedTensors namedBuffers() const;
  std::vector<Tensor> parameters() const;
  void zeroGrad() const;

  /// Switches dropout and batch norm throughout. A compiled function keeps the
  /// mode that it was recorded in.
  void train(bool mode = true);
  void eval() { train(false); }
  bool isTraining() const { return training; }

  // These replace the tensors with new ones, so call them before making an
  // optimizer or compiling. Only floats change their type.
  void to(DType dtype);
  void to(Device device);
  /// Puts what `convert` gives in the place of each parameter and buffer.
  void replaceTensors(const std::function<Tensor(const Tensor &)> &convert);

protected:
  NamedTensors listState() const override;

private:
  struct Slot {
    std::string name;
    Tensor value;
    bool isParameter;
  };
  void checkNewName(const std::string &name);
  void checkChild(const std::string &name, const Module *child) const;
  bool contains(const Module &other) const;
  /// Parameters, buffers, or without `ofParameters` both.
  void collect(const std::string &prefix, std::optional<bool> ofParameters,
               NamedTensors &tensors) const;
  void forEachSlot(const std::function<void(Slot &)> &visit);

  /// A list, so that references to its tensors stay valid.
  std::list<Slot> slots;
  std::vector<std::pair<std::string, std::shared_ptr<Module>>> children;
  bool training = true;
};

} // namespace latten::nn

#endif // LATTEN_API_MODULE_H
