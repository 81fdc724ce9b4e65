//===- Plugin.cpp - A pass that latten-opt loads --------------------------===//

#include "latten/Dialect/LazyOps.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace mlir;
using namespace latten;

namespace {

struct AbsorbNegation : PassWrapper<AbsorbNegation, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(AbsorbNegation)

  StringRef getArgument() const override { return "absorb-negation"; }
  StringRef getDescription() const override { return "x - -y becomes x + y"; }

  void runOnOperation() override {
    getOperation()->walk([](lazy::SubOp difference) {
      auto negation = difference.getRhs().getDefiningOp<lazy::NegOp>();
      if (!negation)
        return;
      OpBuilder builder(difference);
      Value sum =
          lazy::AddOp::create(builder, difference.getLoc(), difference.getLhs(),
                              negation->getOperand(0));
      difference.replaceAllUsesWith(sum);
      difference.erase();
    });
  }
};

} // namespace

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "ExamplePlugin", "1",
          [] { PassRegistration<AbsorbNegation>(); }};
}
