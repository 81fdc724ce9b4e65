//===- CompileLog.h - Why a program was new ---------------------*- C++ -*-===//

#ifndef LATTEN_JIT_COMPILELOG_H
#define LATTEN_JIT_COMPILELOG_H

#include "latten/Trace/Program.h"

#include <deque>

namespace latten {

class CompileLog {
public:
  /// Says how `key` differs from the most similar of the recent programs, and
  /// adds it to those.
  std::string explain(const ProgramKey &key);

private:
  std::deque<ProgramKey> recent;
};

} // namespace latten

#endif // LATTEN_JIT_COMPILELOG_H
