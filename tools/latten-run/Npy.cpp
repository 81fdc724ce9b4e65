//===- Npy.cpp - NumPy's file format --------------------------------------===//

#include "Npy.h"

#include "latten/Support/Format.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/MathExtras.h"

using namespace latten;
using llvm::StringRef;

static_assert(std::endian::native == std::endian::little);

static constexpr StringRef Magic = "\x93NUMPY";

/// NumPy's name for `type` without the byte order, such as "f4".
static std::string getTypeCode(DType type) {
  char kind = type == DType::Bool       ? 'b'
              : type == DType::BFloat16 ? 'V'
              : isFloat(type)           ? 'f'
              : isSignedInteger(type)   ? 'i'
                                        : 'u';
  return format(kind, sizeOf(type));
}

namespace {

struct Header {
  TensorDesc desc;
  bool isBigEndian = false;
  bool isFortranOrder = false;
};

/// Reads the Python dictionary that describes the array.
class HeaderParser {
public:
  explicit HeaderParser(StringRef text) : rest(text) {}

  Header parse() {
    llvm::SmallVector<StringRef, 3> missing = {"descr", "fortran_order",
                                               "shape"};
    parseList("{", "}", [&] {
      StringRef key = parseString();
      if (!llvm::is_contained(missing, key))
        fail("the header has an unexpected key '", key.str(), "'");
      llvm::erase(missing, key);
      expect(":");
      if (key == "descr")
        parseType();
      else if (key == "shape")
        parseShape();
      else if (!(header.isFortranOrder = consume("True")))
        expect("False");
    });
    if (!missing.empty())
      fail("the header has no '", missing[0].str(), "'");
    if (!rest.trim().empty())
      fail("the header has text after its dictionary");
    return header;
  }

private:
  bool consume(StringRef token) {
    rest = rest.ltrim();
    return rest.consume_front(token);
  }

  void expect(StringRef token) {
    if (!consume(token))
      fail("the header is malformed: expected ", token.str());
  }

  void parseList(StringRef open, StringRef close,
                 llvm::function_ref<void()> parseItem) {
    expect(open);
    while (!consume(close)) {
      parseItem();
      if (!consume(","))
        return expect(close);
    }
  }

  StringRef parseString() {
    StringRef quote = consume("\"") ? "\"" : "'";
    if (quote == "'")
      expect(quote);
    StringRef text = rest.substr(0, rest.find(quote));
    rest = rest.drop_front(text.size());
    expect(quote);
    return text;
  }

  void parseType() {
    if (consume("["))
      fail("arrays of records are not supported");
    StringRef descr = parseString();
    StringRef code = descr.ltrim("<>|=");
    if (code.starts_with("O"))
      fail("arrays of pickled Python objects are not supported");
    const DType *found = llvm::find_if(
        AllDTypes, [&](DType type) { return getTypeCode(type) == code; });
    if (found == AllDTypes.end())
      fail("the element type '", descr.str(), "' is not supported");
    header.desc.dtype = *found;
    header.isBigEndian = descr.starts_with(">");
  }

  void parseShape() {
    parseList("(", ")", [&] {
      int64_t size = 0;
      if (rest.consumeInteger(10, size))
        fail("the header is malformed: expected a size");
      consume("L"); // Python 2 marked its long integers.
      header.desc.shape.append(size);
    });
    if (!isValidShape(header.desc.shape))
      fail("the shape ", header.desc.shape, " is negative or too large");
  }

  StringRef rest;
  Header header;
};

} // namespace

/// Removes the first `count` bytes of `file`, and returns them.
static StringRef take(StringRef &file, size_t count, const char *part) {
  if (file.size() < count)
    fail("the file is truncated: its ", part, " needs ", count,
         " bytes, but there are ", file.size());
  StringRef front = file.take_front(count);
  file = file.drop_front(count);
  return front;
}

static Header takeHeader(StringRef &file) {
  if (!file.consume_front(Magic))
    fail("this is not a .npy file");
  StringRef version = take(file, 2, "version");
  int major = version.bytes_begin()[0];
  int minor = version.bytes_begin()[1];
  if (major < 1 || major > 3 || minor != 0)
    fail("version ", major, '.', minor, " of the format is not supported");
  uint32_t length = 0;
  llvm::copy(take(file, major == 1 ? 2 : 4, "header length"),
             reinterpret_cast<char *>(&length));
  return HeaderParser(take(file, length, "header")).parse();
}

static std::vector<char> fromFortranOrder(const TensorDesc &desc,
                                          StringRef data) {
  int64_t width = sizeOf(desc.dtype);
  Dims strides = rowMajorStrides(desc.shape);
  std::vector<char> bytes(data.size());
  for (int64_t from = 0, end = desc.numElements(); from < end; ++from) {
    int64_t to = 0;
    int64_t outer = from;
    for (auto [size, stride] : llvm::zip(desc.shape, strides)) {
      to += outer % size * stride;
      outer /= size;
    }
    std::copy_n(data.data() + from * width, width, &bytes[to * width]);
  }
  return bytes;
}

Array latten::decodeNpy(std::string_view file) {
  StringRef rest = file;
  auto [desc, isBigEndian, isFortranOrder] = takeHeader(rest);
  StringRef data = take(rest, desc.numBytes(), "data");
  std::vector<char> bytes = isFortranOrder
                                ? fromFortranOrder(desc, data)
                                : std::vector<char>(data.begin(), data.end());
  if (isBigEndian)
    for (auto at = bytes.begin(); at != bytes.end(); at += sizeOf(desc.dtype))
      std::reverse(at, at + sizeOf(desc.dtype));
  // Kernels take a bool to be 0 or 1; NumPy takes any other byte as true.
  if (desc.dtype == DType::Bool)
    for (char &byte : bytes)
      byte = byte ? 1 : 0;
  return {desc, std::move(bytes)};
}

std::string latten::encodeNpyHeader(const TensorDesc &desc) {
  std::string text =
      format("{'descr': '", sizeOf(desc.dtype) == 1 ? '|' : '<',
             getTypeCode(desc.dtype), "', 'fortran_order': False, 'shape': (");
  for (int64_t size : desc.shape)
    text += format(size, ", ");
  text += ")}";

  // The data starts at a multiple of 64 bytes, after a newline.
  size_t prefix = Magic.size() + 4;
  size_t length = llvm::alignTo(prefix + text.size() + 1, 64) - prefix;
  text.resize(length - 1, ' ');
  return format(Magic.str(), '\1', '\0', static_cast<char>(length % 256),
                static_cast<char>(length / 256), text, '\n');
}
