//===- Registration.h - What a tool needs to read and run IR ----*- C++ -*-===//

#ifndef LATTEN_PIPELINES_REGISTRATION_H
#define LATTEN_PIPELINES_REGISTRATION_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace latten {

/// Adds every dialect that a Latten pass reads or writes.
void registerDialects(mlir::DialectRegistry &registry);

/// Gives Latten's passes and pipelines, and upstream's clean-up passes, their
/// command-line names.
void registerPassesAndPipelines();

} // namespace latten

#endif // LATTEN_PIPELINES_REGISTRATION_H
