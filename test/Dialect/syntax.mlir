// Every op prints exactly as it is written here, also after a trip through the
// generic form and through bytecode.

// RUN: grep -v -e '^//' -e '^$' %s > %t.written
// RUN: latten-opt %s > %t.custom
// RUN: grep -v '^$' %t.custom | diff %t.written -
// RUN: latten-opt %s --mlir-print-op-generic | latten-opt | diff - %t.custom
// RUN: latten-opt %s --emit-bytecode | latten-opt | diff - %t.custom

module {
  func.func @sources() {
    %0 = lazy.constant dense<1.500000e+00> : tensor<2x3xf32>
    %1 = lazy.constant dense<> : tensor<0x3xf32>
    %2 = lazy.iota 5 : tensor<5xi64>
    return
  }

  func.func @element_types() {
    %0 = lazy.constant dense<true> : tensor<i1>
    %1 = lazy.constant dense<-128> : tensor<i8>
    %2 = lazy.constant dense<-2> : tensor<i16>
    %3 = lazy.constant dense<-3> : tensor<i32>
    %4 = lazy.constant dense<-9223372036854775808> : tensor<i64>
    %5 = lazy.constant dense<255> : tensor<ui8>
    %6 = lazy.constant dense<65535> : tensor<ui16>
    %7 = lazy.constant dense<4294967295> : tensor<ui32>
    %8 = lazy.constant dense<18446744073709551615> : tensor<ui64>
    %9 = lazy.constant dense<0x7C00> : tensor<f16>
    %10 = lazy.constant dense<-0.000000e+00> : tensor<bf16>
    %11 = lazy.constant dense<0x7FC00001> : tensor<f32>
    %12 = lazy.constant dense<1.000000e-300> : tensor<1x1x1x1x1x1x1x2xf64>
    return
  }

  func.func @unary(%arg0: tensor<4xf32>, %arg1: tensor<4xi1>) {
    %0 = lazy.exp %arg0 : tensor<4xf32>
    %1 = lazy.expm1 %arg0 : tensor<4xf32>
    %2 = lazy.log %arg0 : tensor<4xf32>
    %3 = lazy.log1p %arg0 : tensor<4xf32>
    %4 = lazy.log2 %arg0 : tensor<4xf32>
    %5 = lazy.log10 %arg0 : tensor<4xf32>
    %6 = lazy.sin %arg0 : tensor<4xf32>
    %7 = lazy.cos %arg0 : tensor<4xf32>
    %8 = lazy.tan %arg0 : tensor<4xf32>
    %9 = lazy.asin %arg0 : tensor<4xf32>
    %10 = lazy.acos %arg0 : tensor<4xf32>
    %11 = lazy.atan %arg0 : tensor<4xf32>
    %12 = lazy.sinh %arg0 : tensor<4xf32>
    %13 = lazy.cosh %arg0 : tensor<4xf32>
    %14 = lazy.tanh %arg0 : tensor<4xf32>
    %15 = lazy.asinh %arg0 : tensor<4xf32>
    %16 = lazy.acosh %arg0 : tensor<4xf32>
    %17 = lazy.atanh %arg0 : tensor<4xf32>
    %18 = lazy.erf %arg0 : tensor<4xf32>
    %19 = lazy.sqrt %arg0 : tensor<4xf32>
    %20 = lazy.rsqrt %arg0 : tensor<4xf32>
    %21 = lazy.sigmoid %arg0 : tensor<4xf32>
    %22 = lazy.floor %arg0 : tensor<4xf32>
    %23 = lazy.ceil %arg0 : tensor<4xf32>
    %24 = lazy.trunc %arg0 : tensor<4xf32>
    %25 = lazy.round %arg0 : tensor<4xf32>
    %26 = lazy.abs %arg0 : tensor<4xf32>
    %27 = lazy.neg %arg0 : tensor<4xf32>
    %28 = lazy.copy %arg0 : tensor<4xf32>
    %29 = lazy.not %arg1 : tensor<4xi1>
    %30 = lazy.cast %arg0 to ui8 : tensor<4xf32>
    %31 = lazy.bitcast %arg0 to i32 : tensor<4xf32>
    return
  }

  func.func @binary(%arg0: tensor<4xf32>, %arg1: tensor<4xf32>, %arg2: tensor<ui64>, %arg3: tensor<ui64>) {
    %0 = lazy.add %arg0, %arg1 : tensor<4xf32>
    %1 = lazy.sub %arg0, %arg1 : tensor<4xf32>
    %2 = lazy.mul %arg0, %arg1 : tensor<4xf32>
    %3 = lazy.div %arg0, %arg1 : tensor<4xf32>
    %4 = lazy.floor_div %arg0, %arg1 : tensor<4xf32>
    %5 = lazy.rem %arg0, %arg1 : tensor<4xf32>
    %6 = lazy.pow %arg0, %arg1 : tensor<4xf32>
    %7 = lazy.atan2 %arg0, %arg1 : tensor<4xf32>
    %8 = lazy.hypot %arg0, %arg1 : tensor<4xf32>
    %9 = lazy.copysign %arg0, %arg1 : tensor<4xf32>
    %10 = lazy.nextafter %arg0, %arg1 : tensor<4xf32>
    %11 = lazy.maximum %arg0, %arg1 : tensor<4xf32>
    %12 = lazy.minimum %arg0, %arg1 : tensor<4xf32>
    %13 = lazy.eq %arg0, %arg1 : tensor<4xf32>
    %14 = lazy.ne %arg0, %arg1 : tensor<4xf32>
    %15 = lazy.lt %arg0, %arg1 : tensor<4xf32>
    %16 = lazy.le %arg0, %arg1 : tensor<4xf32>
    %17 = lazy.and %arg2, %arg3 : tensor<ui64>
    %18 = lazy.or %arg2, %arg3 : tensor<ui64>
    %19 = lazy.xor %arg2, %arg3 : tensor<ui64>
    %20 = lazy.shl %arg2, %arg3 : tensor<ui64>
    %21 = lazy.shr %arg2, %arg3 : tensor<ui64>
    %22 = lazy.random_bits %arg2, %arg3 : tensor<ui64>
    %23 = lazy.fma %arg0, %arg1, %0 : tensor<4xf32>
    %24 = lazy.select %13, %arg0, %arg1 : tensor<4xi1>, tensor<4xf32>
    return
  }

  func.func @views(%arg0: tensor<4x6xf32>) -> (tensor<4x1xf32>, tensor<4x0xf32>, tensor<4x5xf32>) {
    %0 = lazy.reshape %arg0 to [2, 12] : tensor<4x6xf32> -> tensor<2x12xf32>
    %1 = lazy.permute %arg0 by [1, 0] : tensor<4x6xf32> -> tensor<6x4xf32>
    %2 = lazy.broadcast %arg0 to [3, 4, 6] : tensor<4x6xf32> -> tensor<3x4x6xf32>
    %3 = lazy.slice %arg0 starts [3, 1] sizes [2, 3] steps [-1, 2] : tensor<4x6xf32> -> tensor<2x3xf32>
    %4 = lazy.window %arg0 offset 21 shape [2, 4] strides [0, -7] : tensor<4x6xf32> -> tensor<2x4xf32>
    %5 = lazy.detach %arg0 : tensor<4x6xf32>
    %6:3 = lazy.split_by_ref %arg0 axis 1 sections [1, 0, 5] : tensor<4x6xf32>
    return %6#0, %6#1, %6#2 : tensor<4x1xf32>, tensor<4x0xf32>, tensor<4x5xf32>
  }

  func.func @reductions(%arg0: tensor<2x3x4xf32>, %arg1: tensor<2x4x5xf32>) {
    %0 = lazy.sum %arg0 over [0, 2] : tensor<2x3x4xf32> -> tensor<3xf32>
    %1 = lazy.sum %arg0 times %arg0 : tensor<2x3x4xf32> over [1] : tensor<2x3x4xf32> -> tensor<2x4xf32>
    %2 = lazy.prod %arg0 over [0, 1, 2] : tensor<2x3x4xf32> -> tensor<f32>
    %3 = lazy.max %arg0 over [] : tensor<2x3x4xf32> -> tensor<2x3x4xf32>
    %4 = lazy.min %arg0 over [2] : tensor<2x3x4xf32> -> tensor<2x3xf32>
    %5 = lazy.cumsum %arg0 axis 1 : tensor<2x3x4xf32>
    %6 = lazy.matmul %arg0, %arg1 : tensor<2x3x4xf32>, tensor<2x4x5xf32> -> tensor<2x3x5xf32>
    %7 = lazy.iota 4 : tensor<4xi64>
    %8 = lazy.sort %7 : tensor<4xi64>
    return
  }

  func.func @indexing(%arg0: tensor<4x6xf32>, %arg1: tensor<2x6xi64>) {
    %0 = lazy.check_index %arg1 size 4 : tensor<2x6xi64>
    %1 = lazy.gather %arg0[%0] axis 0 : tensor<4x6xf32>, tensor<2x6xi64>
    %2 = lazy.scatter %1 into %arg0[%0] axis 0 : tensor<2x6xf32> into tensor<4x6xf32>, tensor<2x6xi64>
    %3 = lazy.scatter %1 into %arg0[%0] axis 0 accumulate : tensor<2x6xf32> into tensor<4x6xf32>, tensor<2x6xi64>
    %4 = lazy.concat %arg0, %1 axis 0 : tensor<4x6xf32>, tensor<2x6xf32> -> tensor<6x6xf32>
    %5 = lazy.write %1 into %arg0 offset 6 strides [12, 1] : tensor<2x6xf32> into tensor<4x6xf32>
    return
  }

  func.func @requests(%arg0: tensor<f32>, %arg1: tensor<3xf64> {lazy.owned}, %arg2: tensor<i64> {lazy.donated}) -> (tensor<3xf64> {lazy.live = 7 : i64}) {
    lazy.live %arg1 id 7 : tensor<3xf64>
    %0:2 = lazy.grad %arg0 wrt %arg0, %arg1 : tensor<f32> wrt tensor<f32>, tensor<3xf64>
    lazy.report_index %arg2 check 0 : tensor<i64>
    return %0#1 : tensor<3xf64>
  }

  func.func @kernels(%arg0: tensor<8xf32>) {
    %0 = lazy.empty : tensor<8xf32>
    %1 = lazy.empty arena 64 : tensor<f32>
    %2:2 = lazy.kernel(%arg0) into(%1, %0 : tensor<f32>, tensor<8xf32>) : (tensor<8xf32>) -> (tensor<f32>, tensor<8xf32>) {
    ^bb0(%arg1: tensor<8xf32>):
      %4 = lazy.exp %arg1 : tensor<8xf32>
      %5 = lazy.sum %4 over [0] : tensor<8xf32> -> tensor<f32>
      lazy.yield %5, %4 : tensor<f32>, tensor<8xf32>
    }
    %3 = lazy.kernel() : () -> tensor<3xi64> {
      %4 = lazy.iota 3 : tensor<3xi64>
      lazy.yield %4 : tensor<3xi64>
    }
    return
  }

  func.func @collectives(%arg0: tensor<7x2xf32>) {
    %0 = lazy.all_reduce %arg0 by "sum" ranks 3 : tensor<7x2xf32> -> tensor<7x2xf32>
    %1 = lazy.reduce_scatter %0 by "max" sections [3, 2, 2] rank 1 : tensor<7x2xf32> -> tensor<2x2xf32>
    %2 = lazy.all_gather %1 sections [3, 2, 0] rank 1 : tensor<2x2xf32> -> tensor<5x2xf32>
    %3 = lazy.collective_broadcast %2 root 0 rank 1 of 3 : tensor<5x2xf32> -> tensor<5x2xf32>
    return
  }

  func.func private @kernel(!llvm.ptr, i64, i64, !llvm.ptr)

  lazy.plan @plan (tensor<8xf32>) -> (tensor<8xf32>, tensor<f32>) live [7] {
  ^bb0(%arg0: !lazy.buffer):
    %0 = lazy.alloc 64
    lazy.launch @kernel(%arg0, %0) offsets [0, 0] units 2 work 100 scratch 0 copied 32
    lazy.launch @kernel(%0) offsets [32] units 1 work 1 scratch 128 copied 0 continued
    lazy.start %arg0 offset 0 into %0 offset 0 {
    ^bb0(%arg1: tensor<8xf32>):
      %1 = lazy.all_reduce %arg1 by "mean" ranks 2 : tensor<8xf32> -> tensor<8xf32>
    }
    lazy.await 1
    lazy.report %0 offset 40 check 0
    lazy.finish(%0, %0) offsets [0, 32]
  }
}
