//===- latten-opt.cpp - Runs Latten's passes on IR files ------------------===//

#include "latten/Pipelines/Registration.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  latten::registerDialects(registry);
  latten::registerPassesAndPipelines();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Latten's optimizer driver\n", registry));
}
