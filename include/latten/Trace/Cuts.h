//===- Cuts.h - When a graph that nobody reads is run anyway ----*- C++ -*-===//

#ifndef LATTEN_TRACE_CUTS_H
#define LATTEN_TRACE_CUTS_H

#include "latten/Trace/Node.h"

namespace latten {

/// Whether to run `node`, which this thread has just recorded, because its
/// graph has too many nodes or keeps too many bytes. Past half of either limit,
/// it waits for an op like one that it has cut at before, so that a loop is cut
/// at the same place each time and settles on a few programs.
bool shouldCut(const Node &node);

/// Tells `shouldCut` that this thread has run a program.
void noteProgramRun();

} // namespace latten

#endif // LATTEN_TRACE_CUTS_H
