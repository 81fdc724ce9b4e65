//===- JSON.cpp - Reading JSON from a file that may be hostile ------------===//
//
// LLVM's parser recurses without a limit, takes many times the size of its
// input, and lets the last of two equal keys win. A first pass guards all
// three.
//
//===----------------------------------------------------------------------===//

#include "JSON.h"

using namespace latten;
namespace json = llvm::json;

static constexpr int64_t MaxDepth = 32;
/// Enough for over 500,000 tensors.
static constexpr int64_t MaxValues = 1 << 22;

namespace {
struct Outline {
  int64_t depth = 0, numValues = 0, numKeys = 0;
};
} // namespace

static Outline outline(llvm::StringRef text) {
  Outline result;
  bool isInString = false;
  int64_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    char next = text[at];
    isInString ^= next == '"';
    if (isInString) {
      at += next == '\\';
      continue;
    }
    bool opens = next == '{' || next == '[';
    depth += opens - (next == '}' || next == ']');
    result.depth = std::max(result.depth, depth);
    result.numValues += opens || next == ',';
    result.numKeys += next == ':';
  }
  return result;
}

static int64_t countKeys(const json::Value &value) {
  int64_t count = 0;
  if (const json::Object *object = value.getAsObject())
    for (const auto &member : *object)
      count += 1 + countKeys(member.second);
  if (const json::Array *array = value.getAsArray())
    for (const json::Value &item : *array)
      count += countKeys(item);
  return count;
}

json::Object latten::readJSONObject(const InputFile &file, int64_t offset,
                                    uint64_t length, const char *part) {
  if (length > MaxJSONBytes)
    file.reject("the ", part, " claims ", length, " bytes, and the limit is ",
                MaxJSONBytes);
  std::string text = file.readText(offset, static_cast<int64_t>(length), part);
  Outline found = outline(text);
  if (found.depth > MaxDepth)
    file.reject("the ", part, " is nested more than ", MaxDepth, " deep");
  if (found.numValues > MaxValues)
    file.reject("the ", part, " has more than ", MaxValues, " values");

  llvm::Expected<json::Value> value = json::parse(text);
  if (!value)
    file.reject("the ", part,
                " is not valid JSON: ", llvm::toString(value.takeError()));
  if (!value->getAsObject())
    file.reject("the ", part, " is not a JSON object");
  if (countKeys(*value) != found.numKeys)
    file.reject("the ", part, " has the same key twice");
  return std::move(*value->getAsObject());
}
