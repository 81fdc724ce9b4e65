//===- main.cpp - A program with its own LLVM, MLIR and lazy dialect ------===//

#include <latten/Dialect/LazyOps.h>
#include <latten/Latten.h>
#include <latten/Transforms/Passes.h>

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Pass/PassManager.h>

int main() {
  mlir::MLIRContext context;
  context.loadDialect<latten::lazy::LazyDialect, mlir::func::FuncDialect>();
  latten::Tensor total = latten::sum(latten::arange(5) * 2);
  auto module = mlir::parseSourceString<mlir::ModuleOp>(latten::toMLIR({total}),
                                                        &context);
  latten::registerTransformsPasses();
  mlir::PassManager passes(&context);
  if (!module ||
      failed(mlir::parsePassPipeline("func.func(lazy-fuse)", passes)) ||
      failed(passes.run(*module)))
    return 1;
  llvm::outs() << *module << "\ntotal " << total.item<int64_t>() << "\n";
}
