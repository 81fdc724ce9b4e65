//===- Names.h - Finding an op's operands and attributes --------*- C++ -*-===//

#ifndef LATTEN_LIB_OPS_NAMES_H
#define LATTEN_LIB_OPS_NAMES_H

#include <string_view>

namespace latten {

/// Compares two names, which are not empty. The linker merges equal literals,
/// so their addresses or first letters nearly always decide.
inline bool isSameName(std::string_view lhs, std::string_view rhs) {
  return lhs.size() == rhs.size() &&
         (lhs.data() == rhs.data() || (lhs[0] == rhs[0] && lhs == rhs));
}

} // namespace latten

#endif // LATTEN_LIB_OPS_NAMES_H
