// Any host can generate code for any target.

// RUN: latten-run %s --emit=asm --target=avx512 | FileCheck %s --check-prefix=AVX512
// RUN: latten-run %s --emit=asm --target=avx2 | FileCheck %s --check-prefix=AVX2 --implicit-check-not=zmm
// RUN: latten-run %s --emit=asm --target=sse4.2 | FileCheck %s --check-prefix=SSE --implicit-check-not=ymm
// RUN: latten-run %s --emit=asm --target=neon | FileCheck %s --check-prefix=NEON

// AVX512-DAG: vmulps {{.*}}zmm
// AVX512-DAG: {%k{{[1-7]}}}
// AVX2: vmulps {{.*}}ymm
// SSE: mulps {{.*}}xmm
// NEON: fmul {{.*}}.4s

!row = tensor<1003xf32>

func.func @square(%x: !row) -> !row {
  %0 = lazy.mul %x, %x : !row
  return %0 : !row
}
