//===- File.h - Reading and replacing files ---------------------*- C++ -*-===//

#ifndef LATTEN_FORMATS_FILE_H
#define LATTEN_FORMATS_FILE_H

#include "latten/Runtime/Buffer.h"
#include "latten/Support/FileError.h"
#include "latten/Support/Format.h"
#include "latten/Support/Shape.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/raw_ostream.h"

namespace latten {

static_assert(std::endian::native == std::endian::little);

/// Row-major elements in the host's byte order.
struct StoredArray {
  TensorDesc desc;
  Memory memory;
};

/// A regular file. It is read and not mapped, because truncating a mapped file
/// would end the process.
class InputFile {
public:
  explicit InputFile(std::string path);
  ~InputFile();
  InputFile(const InputFile &) = delete;
  InputFile &operator=(const InputFile &) = delete;

  int64_t size() const { return numBytes; }

  /// Throws "path: reason".
  template <typename... Parts>
  [[noreturn]] void reject(const Parts &...reason) const {
    fail(path, ": ", reason...);
  }
  /// Throws if the file is a pickle, or of another kind that users mistake for
  /// the one that they need.
  void rejectLookalikes() const;
  /// Throws unless the file has `count` bytes at `offset`, for its `part`.
  void require(int64_t offset, int64_t count, const char *part) const;

  void read(int64_t offset, int64_t count, std::byte *destination) const;
  std::string readText(int64_t offset, int64_t count, const char *part) const;
  /// A little-endian number of `width` bytes.
  uint64_t readNumber(int64_t offset, int64_t width, const char *part) const;
  StoredArray readArray(int64_t offset, const TensorDesc &desc) const;

private:
  std::string path;
  int descriptor = -1;
  int64_t numBytes = 0;
};

/// Makes every bool 0 or 1, as kernels assume. In files, any other byte is
/// true.
void normalizeBools(const StoredArray &array);

/// Gives `path` what `write` prints. Whatever fails, even the machine, the file
/// has all of its old contents or all of the new. It keeps its permissions, and
/// a symbolic link is followed. A device or a pipe is simply written to.
void replaceFile(const std::string &path,
                 llvm::function_ref<void(llvm::raw_ostream &)> write);

} // namespace latten

#endif // LATTEN_FORMATS_FILE_H
