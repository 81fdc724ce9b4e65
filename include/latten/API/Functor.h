//===- Functor.h - Named ops that are built on first use --------*- C++ -*-===//
//
// Registering a functor stores only a factory. The first call runs it, and the
// factory resolves the functors that it builds on:
//
//   LATTEN_REGISTER_FUNCTOR("my.softplus", UnaryFunction, [] {
//     auto exp = resolveFunctor<UnaryFunction>("exp");
//     return [exp](const Tensor &x) { return log1p(exp(x)); };
//   });
//   constinit Functor<UnaryFunction> softplus("my.softplus");
//
// The library has a functor for each generated pointwise function, under its
// C++ name, and for each function of latten::nn.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_API_FUNCTOR_H
#define LATTEN_API_FUNCTOR_H

#include "latten/API/Tensor.h"

#include <any>
#include <atomic>
#include <functional>

namespace latten {

using UnaryFunction = Tensor(const Tensor &);
using BinaryFunction = Tensor(const Operand &, const Operand &);

namespace detail {
using FunctorFactory = std::function<std::any()>;
enum class OnDuplicate : uint8_t { Throw, ThrowOnUse };
void addFunctor(std::string_view name, FunctorFactory factory,
                OnDuplicate onDuplicate);
const std::any &buildFunctor(std::string_view name, const std::type_info &type);

template <typename Signature, typename Factory>
FunctorFactory eraseFactory(Factory factory) {
  return [factory = std::move(factory)] {
    return std::any(std::function<Signature>(factory()));
  };
}
} // namespace detail

/// Stores `factory`, which returns a callable. Throws if `name` is taken.
template <typename Signature, typename Factory>
void registerFunctor(std::string_view name, Factory factory) {
  detail::addFunctor(name, detail::eraseFactory<Signature>(std::move(factory)),
                     detail::OnDuplicate::Throw);
}

/// The functor `name`, which is built once however many threads ask. Throws if
/// it is missing, has another signature or fails to build; a retry may work.
template <typename Signature>
const std::function<Signature> &resolveFunctor(std::string_view name) {
  using Function = std::function<Signature>;
  return *std::any_cast<Function>(
      &detail::buildFunctor(name, typeid(Function)));
}

/// Calls a functor by name, resolving it once. It is constant-initialized, so a
/// static initializer in any file can use it. `name` must outlive it.
template <typename Signature>
class Functor {
public:
  constexpr explicit Functor(std::string_view name) : name(name) {}

  template <typename... Args>
  decltype(auto) operator()(Args &&...args) const {
    const std::function<Signature> *function = resolved.load();
    if (!function)
      resolved = function = &resolveFunctor<Signature>(name);
    return (*function)(std::forward<Args>(args)...);
  }

private:
  std::string_view name;
  mutable std::atomic<const std::function<Signature> *> resolved = nullptr;
};

} // namespace latten

/// Registers a functor before any ordinary static initializer of its program or
/// library runs, whatever the link order. Nothing could catch an exception at
/// that time, so a name that is registered twice throws when it is used.
#define LATTEN_REGISTER_FUNCTOR(name, Signature, ...)                          \
  LATTEN_REGISTER_FUNCTOR_AT(__LINE__, name, Signature, __VA_ARGS__)
#define LATTEN_REGISTER_FUNCTOR_AT(line, ...)                                  \
  LATTEN_REGISTER_FUNCTOR_IMPL(line, __VA_ARGS__)
#define LATTEN_REGISTER_FUNCTOR_IMPL(line, name, Signature, ...)               \
  [[gnu::constructor(101)]] static void lattenRegisterFunctor##line() {        \
    ::latten::detail::addFunctor(                                              \
        name, ::latten::detail::eraseFactory<Signature>(__VA_ARGS__),          \
        ::latten::detail::OnDuplicate::ThrowOnUse);                            \
  }                                                                            \
  static_assert(true)

#endif // LATTEN_API_FUNCTOR_H
