//===- Convolution.h - Composites over patches of images --------*- C++ -*-===//

#ifndef LATTEN_LIB_API_CONVOLUTION_H
#define LATTEN_LIB_API_CONVOLUTION_H

#include "latten/API/NN.h"

namespace latten::composite {

Tensor conv2d(const Tensor &x, const Tensor &weight, const Tensor &bias,
              const nn::Conv2dOptions &options);
Tensor maxPool2d(const Tensor &x, nn::Pair size,
                 const nn::Pool2dOptions &options);
Tensor avgPool2d(const Tensor &x, nn::Pair size,
                 const nn::Pool2dOptions &options);

} // namespace latten::composite

#endif // LATTEN_LIB_API_CONVOLUTION_H
