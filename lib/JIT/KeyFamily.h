//===- KeyFamily.h - Which keys are one function at other sizes -*- C++ -*-===//

#ifndef LATTEN_JIT_KEYFAMILY_H
#define LATTEN_JIT_KEYFAMILY_H

#include "latten/Trace/Program.h"

namespace latten {

/// A hash that leaves out what follows from a function's sizes: the sizes and
/// offsets themselves, whether a slice is the whole tensor, and how many times
/// a round of ops is repeated.
size_t hashFamily(const ProgramKey::Contents &program);

} // namespace latten

#endif // LATTEN_JIT_KEYFAMILY_H
