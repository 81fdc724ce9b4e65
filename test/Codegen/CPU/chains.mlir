// RUN: latten-opt %s --lazy-to-cpu | FileCheck %s

!big = tensor<40000002xf32>
!middle = tensor<40000001xf32>
!small = tensor<40000000xf32>

// Only the result is allocated. The first step has one more row than a block.
// CHECK-LABEL: lazy.plan @stencil
// CHECK-DAG: lazy.alloc 0
// CHECK-DAG: %[[RESULT:.*]] = lazy.alloc 160000000
// CHECK: %[[LOCAL:.*]] = lazy.blocks launches 2 rows 40000000
// CHECK-NEXT: lazy.launch @{{.*}}(%arg0, %[[LOCAL]]) {{.*}}steps = array<i64: 4, 0>
// CHECK-NEXT: lazy.launch @{{.*}}(%[[LOCAL]], %[[RESULT]]) {{.*}}steps = array<i64: 0, 4>
func.func @stencil(%x: !big) -> !small {
  %0 = lazy.slice %x starts [0] sizes [40000001] steps [1] : !big -> !middle
  %1 = lazy.slice %x starts [1] sizes [40000001] steps [1] : !big -> !middle
  %2 = lazy.atan2 %0, %1 : !middle
  %3 = lazy.slice %2 starts [0] sizes [40000000] steps [1] : !middle -> !small
  %4 = lazy.slice %2 starts [1] sizes [40000000] steps [1] : !middle -> !small
  %5 = lazy.add %3, %4 : !small
  return %5 : !small
}
