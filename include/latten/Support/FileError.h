//===- FileError.h - A refusal by the operating system ----------*- C++ -*-===//

#ifndef LATTEN_SUPPORT_FILEERROR_H
#define LATTEN_SUPPORT_FILEERROR_H

#include "latten/Support/Error.h"

#include <system_error>

namespace latten {

/// A file that cannot be opened, read or written. One whose contents are wrong
/// gives a plain `Error`.
class FileError : public Error {
public:
  FileError(const std::string &path, std::error_code code)
      : Error(Kind::Value, path + ": " + code.message()), errorCode(code) {}
  ~FileError() override;

  /// Its value is an `errno`.
  std::error_code code() const { return errorCode; }

private:
  std::error_code errorCode;
};

} // namespace latten

#endif // LATTEN_SUPPORT_FILEERROR_H
