//===- Npy.cpp - NumPy's file format --------------------------------------===//

#include "latten/Formats/Npy.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/MathExtras.h"

using namespace latten;
using llvm::StringRef;

static constexpr StringRef Magic = "\x93NUMPY";
/// A header that we can read needs about 200 bytes, and the rest is padding.
static constexpr int64_t MaxHeaderBytes = 1 << 20;

/// NumPy's name for `type` without the byte order, such as "f4".
static std::string getTypeCode(DType type) {
  char kind = type == DType::Bool       ? 'b'
              : type == DType::BFloat16 ? 'V'
              : isFloat(type)           ? 'f'
              : isSignedInteger(type)   ? 'i'
                                        : 'u';
  return toText(kind, sizeOf(type));
}

namespace {

struct Header {
  TensorDesc desc;
  bool isBigEndian = false;
  bool isFortranOrder = false;
  int64_t dataOffset = 0;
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

static Header readHeader(const InputFile &file) {
  int64_t offset = Magic.size();
  if (file.size() < offset || file.readText(0, offset, "magic") != Magic) {
    file.rejectLookalikes();
    file.reject("this is not a .npy file");
  }
  uint64_t version = file.readNumber(offset, 2, "version");
  if (version < 1 || version > 3)
    file.reject("version ", version % 256, '.', version / 256,
                " of the format is not supported");
  int64_t width = version == 1 ? 2 : 4;
  auto length =
      static_cast<int64_t>(file.readNumber(offset + 2, width, "header length"));
  if (length > MaxHeaderBytes)
    file.reject("the header claims ", length, " bytes, and the limit is ",
                MaxHeaderBytes);
  offset += 2 + width;
  std::string text = file.readText(offset, length, "header");
  try {
    Header header = HeaderParser(text).parse();
    header.dataOffset = offset + length;
    return header;
  } catch (const Error &error) {
    file.reject(error.what());
  }
}

/// Calls `function` with an integer that is as wide as `type`.
template <typename Function>
static void withWordOf(DType type, Function function) {
  switch (sizeOf(type)) {
  case 1:
    return function(uint8_t());
  case 2:
    return function(uint16_t());
  case 4:
    return function(uint32_t());
  default:
    return function(uint64_t());
  }
}

/// The file has one column for each index of the last axis. They are transposed
/// a tile at a time, so the array is never held twice.
template <typename Word>
static void readColumns(const InputFile &file, int64_t offset,
                        const Shape &shape, Word *words) {
  constexpr int64_t wordBytes = sizeof(Word);
  int64_t numColumns = shape.back();
  int64_t numRows = shape.product() / numColumns;
  // Not a power of two, at which the columns would compete for a cache set.
  int64_t tileRows = std::min<int64_t>(numRows, 4000);
  int64_t tileColumns = std::min(numColumns, 64 * 4000 / tileRows);
  std::vector<Word> tile(tileRows * tileColumns);
  auto *bytes = reinterpret_cast<std::byte *>(tile.data());
  Dims strides = rowMajorStrides(shape);

  for (int64_t top = 0; top < numRows; top += tileRows) {
    int64_t rows = std::min(tileRows, numRows - top);
    for (int64_t left = 0; left < numColumns; left += tileColumns) {
      int64_t columns = std::min(tileColumns, numColumns - left);
      int64_t perRead = rows == numRows ? columns : 1;
      for (int64_t column = 0; column < columns; column += perRead)
        file.read(offset + ((left + column) * numRows + top) * wordBytes,
                  perRead * rows * wordBytes,
                  bytes + column * rows * wordBytes);
      for (int64_t row = 0; row < rows; ++row) {
        Word *to = words + left;
        for (int64_t axis = 0, rest = top + row; rest; rest /= shape[axis++])
          to += rest % shape[axis] * strides[axis];
        for (int64_t column = 0; column < columns; ++column)
          to[column] = tile[column * rows + row];
      }
    }
  }
}

StoredArray latten::readNpy(const std::string &path) {
  InputFile file(path);
  auto [desc, isBigEndian, isFortranOrder, offset] = readHeader(file);
  file.require(offset, desc.numBytes(), "data");
  StoredArray array{desc, Memory::allocate(desc.numBytes())};
  withWordOf(desc.dtype, [&]<typename Word>(Word) {
    std::span words(reinterpret_cast<Word *>(array.memory.data),
                    desc.numElements());
    if (isFortranOrder && words.size() > 1)
      readColumns(file, offset, desc.shape, words.data());
    else
      file.read(offset, desc.numBytes(), array.memory.data);
    if (isBigEndian)
      for (Word &word : words)
        word = llvm::byteswap(word);
  });
  normalizeBools(array);
  return array;
}

static std::string encodeHeader(const TensorDesc &desc) {
  std::string text =
      toText("{'descr': '", sizeOf(desc.dtype) == 1 ? '|' : '<',
             getTypeCode(desc.dtype), "', 'fortran_order': False, 'shape': (");
  for (int64_t size : desc.shape)
    text += toText(size, ", ");
  text += ")}";

  // The data starts at a multiple of 64 bytes, after a newline.
  size_t prefix = Magic.size() + 4;
  size_t length = llvm::alignTo(prefix + text.size() + 1, 64) - prefix;
  text.resize(length - 1, ' ');
  return toText(Magic.str(), '\1', '\0', static_cast<char>(length % 256),
                static_cast<char>(length / 256), text, '\n');
}

void latten::writeNpy(const std::string &path, const TensorDesc &desc,
                      const void *elements) {
  replaceFile(path, [&](llvm::raw_ostream &stream) {
    stream << encodeHeader(desc);
    stream.write(static_cast<const char *>(elements), desc.numBytes());
  });
}
