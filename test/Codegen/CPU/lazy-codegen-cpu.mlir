// RUN: latten-opt %s --lazy-fuse --lazy-plan-memory --lazy-codegen-cpu=cpu=avx2 > %t
// RUN: FileCheck %s --check-prefix=PLAN < %t
// RUN: FileCheck %s --check-prefix=CODE < %t

// RUN: not latten-opt %s --lazy-codegen-cpu 2>&1 | FileCheck %s --check-prefix=UNFUSED
// RUN: not latten-opt %s --lazy-fuse --lazy-codegen-cpu 2>&1 | FileCheck %s --check-prefix=UNPLANNED
// RUN: not latten-opt %s --lazy-codegen-cpu=cpu=z80 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNFUSED: error: {{.*}}run --lazy-fuse first
// UNPLANNED: error: {{.*}}run --lazy-plan-memory first
// UNKNOWN: error: {{.*}}z80

!grid = tensor<64x64xf32>

// Two equal layers share their code.
// PLAN: lazy.plan @layers
// PLAN: lazy.launch @[[LAYER:[^(]*]](
// PLAN: lazy.launch @[[LAYER]](
// PLAN: lazy.finish

// CODE: scf.for
// CODE: math.tanh {{.*}} : vector<8xf32>
func.func @layers(%x: !grid, %v: !grid, %w: !grid) -> !grid {
  %0 = lazy.matmul %x, %v : !grid, !grid -> !grid
  %1 = lazy.tanh %0 : !grid
  %2 = lazy.matmul %1, %w : !grid, !grid -> !grid
  %3 = lazy.tanh %2 : !grid
  return %3 : !grid
}
