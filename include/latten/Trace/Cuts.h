//===- Cuts.h - When a graph that nobody reads is run anyway ----*- C++ -*-===//

#ifndef LATTEN_TRACE_CUTS_H
#define LATTEN_TRACE_CUTS_H

#include "latten/Trace/Node.h"

namespace latten {

using Cut = PooledVector<Ref<Node>>;

/// Whether the calling thread may run work that nobody has asked for.
bool &cutsEnabled();

/// What to run now that this thread has recorded `node`: that node, if its
/// graph has too many nodes, or the tensors that keep too many bytes. Past half
/// of either limit, it waits for an op like one that it has cut at before, so
/// that a loop is cut at the same place each time and settles on a few
/// programs. It is empty while cuts are disabled.
Cut findCut(Node &node);

/// Notes that this thread has recorded a write to `written` elements of a
/// storage of the type `storage`.
void noteWrite(const TensorDesc &storage, int64_t written);

/// What to add to this thread's next program, so that a small write need not
/// copy a large storage for the sake of pending work on its old value.
Cut findReadersBeforeWrites();
/// What the next call of that would give.
Cut previewReadersBeforeWrites();

} // namespace latten

#endif // LATTEN_TRACE_CUTS_H
