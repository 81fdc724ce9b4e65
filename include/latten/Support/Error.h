//===- Error.h - The exception that Latten throws ---------------*- C++ -*-===//

#ifndef LATTEN_SUPPORT_ERROR_H
#define LATTEN_SUPPORT_ERROR_H

#include <cstdint>
#include <stdexcept>
#include <string>

namespace latten {

/// Every failure that Latten reports. The library stays usable afterwards.
class Error : public std::runtime_error {
public:
  enum class Kind : uint8_t {
    Value,   ///< A wrong shape, size, axis or other argument.
    Type,    ///< An element type that the operation does not take.
    Index,   ///< An index out of range.
    Memory,  ///< An allocation failed.
    Internal ///< A fault in Latten itself.
  };

  Error(Kind kind, const std::string &message)
      : std::runtime_error(message), errorKind(kind) {}
  ~Error() override;

  Kind kind() const { return errorKind; }

private:
  Kind errorKind;
};

} // namespace latten

#endif // LATTEN_SUPPORT_ERROR_H
