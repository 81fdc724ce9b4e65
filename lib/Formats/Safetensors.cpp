//===- Safetensors.cpp - The safetensors format ---------------------------===//

#include "latten/Formats/Safetensors.h"
#include "JSON.h"

using namespace latten;
namespace json = llvm::json;
using Entry = SafetensorsFile::Entry;

static constexpr int64_t LengthBytes = 8;
static constexpr llvm::StringLiteral MetadataKey = "__metadata__";

static std::string getTypeCode(DType type) {
  if (type == DType::Bool)
    return "BOOL";
  const char *kind = type == DType::BFloat16 ? "BF"
                     : isFloat(type)         ? "F"
                     : isSignedInteger(type) ? "I"
                                             : "U";
  return toText(kind, 8 * sizeOf(type));
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

/// The entry's offset counts from the start of the data.
static Entry parseEntry(const InputFile &file, const std::string &name,
                        const json::Value &value) {
  auto reject = [&](const auto &...reason) {
    file.reject("tensor '", name, "': ", reason...);
  };
  std::string code;
  std::vector<int64_t> sizes, range;
  json::Path::Root root("entry");
  json::ObjectMapper fields(value, root);
  if (!fields || !fields.map("dtype", code) || !fields.map("shape", sizes) ||
      !fields.map("data_offsets", range))
    reject(llvm::toString(root.getError()));

  const DType *type = llvm::find_if(
      AllDTypes, [&](DType other) { return getTypeCode(other) == code; });
  if (type == AllDTypes.end())
    reject("the element type '", code, "' is not supported");
  if (sizes.size() > MaxRank)
    reject("it has ", sizes.size(), " axes, and the limit is ", MaxRank);
  TensorDesc desc{*type, sizes};
  if (!isValidShape(sizes))
    reject("the shape ", desc.shape, " is negative or too large");
  if (range.size() != 2 || range[0] < 0 || range[1] < range[0])
    reject("its data_offsets are not a start and an end");
  if (range[1] - range[0] != desc.numBytes())
    reject(desc, " takes ", desc.numBytes(),
           " bytes, but its data_offsets span ", range[1] - range[0]);
  return {desc, range[0]};
}

/// The tensors must fill the data exactly, so that loading them never takes
/// more memory than the file's size.
static void checkCoverage(const SafetensorsFile &parsed, int64_t dataOffset) {
  std::vector<std::tuple<int64_t, int64_t, std::string_view>> ranges;
  for (const auto &[name, entry] : parsed.entries)
    ranges.emplace_back(entry.offset, entry.desc.numBytes(), name);
  llvm::sort(ranges);
  const InputFile &file = parsed.file;
  int64_t end = 0;
  std::string_view previous;
  for (auto [offset, bytes, name] : ranges) {
    if (offset < end)
      file.reject("tensor '", name, "' overlaps '", previous, "'");
    if (offset > end)
      file.reject("no tensor has the ", offset - end, " bytes before '", name,
                  "'");
    end += bytes;
    previous = name;
  }
  file.require(dataOffset, end, "data");
  if (int64_t extra = file.size() - dataOffset - end)
    file.reject("no tensor has the last ", extra, " bytes");
}

SafetensorsFile::SafetensorsFile(const std::string &path) : file(path) {
  // A length can look like any magic number, so the header's brace decides.
  if (file.size() <= LengthBytes ||
      file.readText(LengthBytes, 1, "header") != "{")
    file.rejectLookalikes();
  uint64_t length = file.readNumber(0, LengthBytes, "header length");
  for (const auto &[key, value] :
       readJSONObject(file, LengthBytes, length, "safetensors header")) {
    json::Path::Root root;
    if (llvm::StringRef(key) != MetadataKey)
      entries.emplace(key.str(), parseEntry(file, key.str(), value));
    else if (!value.getAsNull() && !json::fromJSON(value, metadata, root))
      file.reject("the metadata is not a map from strings to strings");
  }
  int64_t dataOffset = LengthBytes + static_cast<int64_t>(length);
  checkCoverage(*this, dataOffset);
  for (Entry &entry : llvm::make_second_range(entries))
    entry.offset += dataOffset;
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

using NamedDesc = std::pair<std::string, TensorDesc>;

static void checkText(const std::string &text) {
  if (!json::isUTF8(text))
    fail("cannot save '", json::fixUTF8(text), "', which is not UTF-8");
}

static std::string encodeHeader(llvm::ArrayRef<NamedDesc> tensors,
                                const Metadata &metadata) {
  json::Object header, notes;
  for (const auto &[key, value] : metadata) {
    checkText(key);
    checkText(value);
    notes[key] = value;
  }
  if (!metadata.empty())
    header[MetadataKey] = std::move(notes);
  int64_t offset = 0;
  for (const auto &[name, desc] : tensors) {
    checkText(name);
    if (name == MetadataKey)
      fail("a saved tensor cannot be named '", name, "'");
    header[name] = json::Object{
        {"dtype", getTypeCode(desc.dtype)},
        {"shape", json::Array(desc.shape)},
        {"data_offsets", json::Array{offset, offset + desc.numBytes()}}};
    offset += desc.numBytes();
  }

  std::string text;
  llvm::raw_string_ostream(text) << json::Value(std::move(header));
  text.resize(llvm::alignTo(text.size(), sizeof(int64_t)), ' ');
  if (text.size() > MaxJSONBytes)
    fail("the names and metadata take ", text.size(),
         " bytes, and the limit is ", MaxJSONBytes);
  return text;
}

void latten::writeSafetensors(
    const std::string &path, const std::map<std::string, TensorDesc> &descs,
    const Metadata &metadata,
    llvm::function_ref<void(const std::string &, llvm::raw_ostream &)>
        writeElements) {
  // The widest go first, so that a reader that maps the file finds all aligned.
  std::vector<NamedDesc> tensors(descs.begin(), descs.end());
  llvm::sort(tensors, [](const NamedDesc &lhs, const NamedDesc &rhs) {
    return std::pair(-sizeOf(lhs.second.dtype), lhs.first) <
           std::pair(-sizeOf(rhs.second.dtype), rhs.first);
  });
  std::string header = encodeHeader(tensors, metadata);
  replaceFile(path, [&](llvm::raw_ostream &stream) {
    uint64_t length = header.size();
    stream.write(reinterpret_cast<const char *>(&length), LengthBytes);
    stream << header;
    for (const std::string &name : llvm::make_first_range(tensors))
      writeElements(name, stream);
  });
}
