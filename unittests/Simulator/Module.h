//===- Module.h - The kernels of one PTX text -------------------*- C++ -*-===//

#ifndef LATTEN_UNITTESTS_SIMULATOR_MODULE_H
#define LATTEN_UNITTESTS_SIMULATOR_MODULE_H

#include "Kernel.h"

#include <memory>
#include <string_view>

namespace latten::sim {

/// Nothing here reads PTX's instructions. What runs is the LLVM IR that they
/// were selected from, which `LATTEN_VERIFY=1` leaves in comments.
class Module {
public:
  explicit Module(std::string_view ptx);
  ~Module();

  Kernel &getKernel(std::string_view name);
  /// Gives the kernels their functions, unless they have them.
  void compile();

private:
  struct Code;
  std::unique_ptr<Code> code;
  std::vector<Kernel> kernels;
};

} // namespace latten::sim

#endif // LATTEN_UNITTESTS_SIMULATOR_MODULE_H
