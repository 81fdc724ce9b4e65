//===- Signature.cpp - What a recording is for ----------------------------===//

#include "Signature.h"
#include "Recording.h"

using namespace latten;

Signature::Signature(std::span<const Tensor> tensors,
                     std::span<const Number> numbers,
                     std::span<const int64_t> context)
    : isGradEnabled(gradEnabled()), defaultDevice(getDefaultDevice()),
      arguments(tensors.size()), context(context.begin(), context.end()) {
  PooledVector<TensorImpl *> impls(tensors.size());
  for (auto [argument, impl, tensor] : llvm::zip(arguments, impls, tensors)) {
    if (!tensor.defined())
      continue;
    impl = &implOf(tensor);
    argument.desc = impl->getDesc();
    if (impl->getParent() &&
        impl->getLayout().strides != rowMajorStrides(argument.desc->shape))
      argument.strides = impl->getLayout().strides;
    argument.device = impl->getDevice();
    argument.needsGradient = impl->needsGradient();
  }
  if (impls.size() > 1) {
    Relations relations(impls);
    for (auto [argument, same, alias] :
         llvm::zip(arguments, relations.findFirsts(Relations::Same),
                   relations.findFirsts(Relations::Aliases))) {
      argument.firstSame = same;
      argument.firstAlias = alias;
    }
  }
  numberTypes.reserve(numbers.size());
  for (const Number &number : numbers)
    numberTypes.push_back(number.peek().defaultType());
}

std::string Signature::Argument::describe(size_t position) const {
  if (!desc)
    return "undefined";
  if (firstSame != position)
    return toText("the same as tensor ", firstSame);
  return toText(*desc, strides ? toText(" with strides ", *strides) : "",
                device.isCPU() ? "" : toText(" on ", device),
                needsGradient ? " that needs a gradient" : "",
                firstAlias == position
                    ? ""
                    : toText(" (aliasing tensor ", firstAlias, ")"));
}

static const char *describeCategory(DType type) {
  return isFloat(type) ? "a float" : isInteger(type) ? "an integer" : "a bool";
}

std::vector<std::string>
Signature::listDifferences(const Signature &earlier) const {
  std::vector<std::string> differences;
  auto compare = [&](std::string_view subject, const auto &now,
                     const auto &then) {
    if (toText(now) != toText(then))
      differences.push_back(toText(subject, " is ", now, ", and was ", then));
  };
  compare("the count of tensors", arguments.size(), earlier.arguments.size());
  compare("the count of numbers", numberTypes.size(),
          earlier.numberTypes.size());
  compare("history", isGradEnabled ? "on" : "off",
          earlier.isGradEnabled ? "on" : "off");
  compare("the default device", defaultDevice, earlier.defaultDevice);
  size_t position = 0;
  for (auto [now, then] : llvm::zip(arguments, earlier.arguments)) {
    compare(toText("tensor ", position), now.describe(position),
            then.describe(position));
    ++position;
  }
  position = 0;
  for (auto [now, then] : llvm::zip(numberTypes, earlier.numberTypes))
    compare(toText("number ", position++), describeCategory(now),
            describeCategory(then));
  if (context != earlier.context)
    differences.emplace_back("the nesting of the arguments differs, or one "
                             "that is no tensor or number");
  return differences;
}
