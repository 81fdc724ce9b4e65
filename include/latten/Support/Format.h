//===- Format.h - Building messages -----------------------------*- C++ -*-===//

#ifndef LATTEN_SUPPORT_FORMAT_H
#define LATTEN_SUPPORT_FORMAT_H

#include "latten/Support/Error.h"

#include <sstream>

namespace latten {

/// Prints `parts` one after another. Under the name `format`, a string among
/// them would bring in `std::format`.
template <typename... Parts>
std::string toText(const Parts &...parts) {
  std::ostringstream stream;
  stream.imbue(std::locale::classic());
  (stream << ... << parts);
  return stream.str();
}

/// Throws an `Error`. MLIR is built without exceptions, so code that a pass
/// can reach must not call this.
template <Error::Kind Kind = Error::Kind::Value, typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts &...parts) {
  throw Error(Kind, toText(parts...));
}

} // namespace latten

#endif // LATTEN_SUPPORT_FORMAT_H
