//===- InferContext.cpp - What a shape rule sees --------------------------===//

#include "latten/Ops/InferContext.h"
#include "Names.h"

using namespace latten;

static size_t positionOf(const InlineList<ValueInfo> &list,
                         std::string_view name) {
  const ValueInfo *found = llvm::find_if(list, [&](const ValueInfo &value) {
    return isSameName(value.name, name);
  });
  assert(found != list.end() && "the op has no value of this name");
  return found - list.begin();
}

size_t InferContext::inputSize(std::string_view name) const {
  size_t position = positionOf(info.operands, name);
  return info.operands[position].arity == Arity::One ? 1
                                                     : inputs.size() - position;
}

const TensorDesc &InferContext::inputTensorDesc(std::string_view name,
                                                size_t index) const {
  assert(index < inputSize(name) && "no such operand");
  return *inputs[positionOf(info.operands, name) + index];
}

TensorDesc &InferContext::outputTensorDesc(std::string_view name,
                                           size_t index) {
  size_t position = positionOf(info.results, name);
  assert((index == 0 || info.results[position].arity == Arity::Variadic) &&
         "no such result");
  position += index;
  if (position >= outputs.size())
    outputs.resize(position + 1);
  if (!outputs[position])
    outputs[position].emplace();
  return *outputs[position];
}

static bool acceptsCount(const InlineList<ValueInfo> &list, size_t count) {
  Arity last = list.size() ? list.back().arity : Arity::One;
  return count == list.size() ||
         (last == Arity::Optional && count == list.size() - 1) ||
         (last == Arity::Variadic && count > list.size());
}

bool InferContext::run() {
  if (!acceptsCount(info.operands, inputs.size()))
    return reject("cannot take ", inputs.size(), " operands");
  if (!inputs.empty() && !contains(info.types, inputs[0]->dtype))
    return reject<Error::Kind::Type>("'", info.operands[0].name, "' must hold ",
                                     describe(info.types), ", not ",
                                     inputs[0]->dtype);
  if (!info.shapeRule(*this))
    return false;

  for (size_t i = 0; i < std::max(outputs.size(), info.results.size()); ++i) {
    if (i >= outputs.size() || !outputs[i])
      return reject<Error::Kind::Internal>(
          "the shape rule left output '",
          info.results[std::min(i, info.results.size() - 1)].name, "' unset");
    if (!isValidShape(outputs[i]->shape))
      return reject("the shape ", outputs[i]->shape,
                    " has a negative size or more than 2^48 elements");
  }
  return true;
}

Error InferContext::getError() const {
  return {errorKind, describeCall(info.name, inputs) + ": " + reason};
}

std::string latten::describeCall(std::string_view name,
                                 llvm::ArrayRef<const TensorDesc *> inputs) {
  constexpr size_t mostShown = 6;
  std::string text = toText(name, '(');
  for (auto [index, input] : llvm::enumerate(inputs.take_front(mostShown)))
    text += toText(index ? ", " : "", *input);
  return text + (inputs.size() > mostShown ? ", ...)" : ")");
}
