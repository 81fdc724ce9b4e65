//===- Latten.h - The public API --------------------------------*- C++ -*-===//
//
// Operations on tensors only record. When a value is needed, what it depends on
// is fused, compiled and run. Every failure is a latten::Error.
//
//===----------------------------------------------------------------------===//

#ifndef LATTEN_LATTEN_H
#define LATTEN_LATTEN_H

#include "latten/API/Autograd.h"
#include "latten/API/Compile.h"
#include "latten/API/Creation.h"
#include "latten/API/DataParallel.h"
#include "latten/API/Distributed.h"
#include "latten/API/Execution.h"
#include "latten/API/Export.h"
#include "latten/API/Files.h"
#include "latten/API/Functor.h"
#include "latten/API/HostMemory.h"
#include "latten/API/Indexing.h"
#include "latten/API/Inspection.h"
#include "latten/API/Layers.h"
#include "latten/API/Manipulation.h"
#include "latten/API/NN.h"
#include "latten/API/Optim.h"
#include "latten/API/Pointwise.h"
#include "latten/API/Products.h"
#include "latten/API/Random.h"
#include "latten/API/Reductions.h"
#include "latten/API/Selection.h"
#include "latten/API/Sorting.h"
#include "latten/API/Tensor.h"

#endif // LATTEN_LATTEN_H
