//===- Outline.h - A planned program, for people to read --------*- C++ -*-===//

#ifndef LATTEN_JIT_OUTLINE_H
#define LATTEN_JIT_OUTLINE_H

#include "latten/Pipelines/Options.h"
#include "latten/Trace/Program.h"

namespace latten {

struct Outline {
  /// Values are numbered by their position, and operands come first.
  struct Value {
    /// "input", or the name of a primitive.
    std::string_view op;
    TensorDesc desc;
    llvm::SmallVector<size_t, 3> operands;
    /// A kernel writes it to memory.
    bool isWritten = false;
    /// It is written over a value that has no further use.
    bool isInPlace = false;
    /// It outlasts the program.
    bool isKept = false;
  };
  struct Kernel {
    std::string name;
    std::vector<size_t> inputs;
    /// The values that it computes.
    size_t firstValue, endValue;
    /// An element counts once, however often the kernel comes back to it.
    int64_t bytesRead = 0, bytesWritten = 0;
  };

  std::vector<Value> values;
  std::vector<Kernel> kernels;
  int64_t bytesAllocated = 0;
};

/// Fuses and plans the program, and generates no code.
Outline outlineProgram(const ProgramKey &key, Device device,
                       const PipelineOptions &options);

} // namespace latten

#endif // LATTEN_JIT_OUTLINE_H
