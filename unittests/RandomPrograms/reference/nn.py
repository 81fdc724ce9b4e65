"""The functions of `latten.nn`, from their definitions."""

import math

import numpy as np

from . import bounds, dtypes
from .movement import concat, pad, permute_dims, reshape
from .pointwise import (
    astype,
    erf,
    exp,
    expm1,
    log,
    log1p,
    maximum,
    promote,
    rsqrt,
    sigmoid,
    sqrt,
    tanh,
    where,
)
from .reductions import (
    any_,
    composite,
    find_shift,
    matmul,
    max_,
    mean,
    multiply_matrices,
    sum_,
    var,
)
from .tensor import constant, number, take

# What docs/semantics.md allows Winograd's convolution.
WINOGRAD_ERROR = 1e-5


def relu(x):
    return where(x <= 0, 0, x)


@composite
def hardtanh(x, low=-1, high=1):
    return where(x <= low, low, where(x >= high, high, x))


@composite
def logsigmoid(x):
    return where(x < 0, x, 0) - log1p(exp(where(x < 0, x, -x)))


@composite
def gelu(x, approximate="none"):
    if approximate == "none":
        return x * (erf(x * math.sqrt(0.5)) + 1) * 0.5
    return x * (tanh((x + x * x * x * 0.044715) * math.sqrt(2 / math.pi)) + 1) * 0.5


relu6 = composite(lambda x: hardtanh(x, 0, 6))
hardsigmoid = composite(lambda x: (hardtanh(x, -3, 3) + 3) / 6)
hardswish = composite(lambda x: x * hardsigmoid(x))
leaky_relu = composite(lambda x: where(x > 0, x, x * 0.01))
elu = composite(lambda x: where(x > 0, x, expm1(where(x > 0, 0, x))))
silu = composite(lambda x: x * sigmoid(x))
softplus = composite(lambda x: where(x > 20, x, -logsigmoid(-x)))
mish = composite(lambda x: x * tanh(-logsigmoid(-x)))


def shift_below_zero(x, axis):
    """A row whose largest element is infinite has no softmax."""
    largest = max_(x.detach(), axis, keepdims=True)
    return x - find_shift(x, axis) + largest * 0


@composite
def softmax(x, axis=-1):
    weights = exp(shift_below_zero(x, axis))
    return weights / sum_(weights, axis, keepdims=True)


@composite
def log_softmax(x, axis=-1):
    shifted = shift_below_zero(x, axis)
    return shifted - log(sum_(exp(shifted), axis, keepdims=True))


@composite
def cross_entropy(logits, labels):
    logs, classes = log_softmax(logits, 1), labels.values.low
    return -mean(
        take(logs, np.take_along_axis(number(logs.shape), classes[:, None], 1))
    )


def standardize(x, axes):
    return (x - mean(x, axes, keepdims=True)) * rsqrt(
        var(x, axes, keepdims=True) + 1e-5
    )


def scale_channels(x, weight, bias):
    shape = (-1, *[1] * (x.ndim - 2))
    return x * reshape(weight, shape) + reshape(bias, shape)


@composite
def layer_norm(x, weight, bias):
    return standardize(x, -1) * weight + bias


@composite
def rms_norm(x, weight, eps):
    return x * rsqrt(mean(x * x, -1, keepdims=True) + eps) * weight


@composite
def group_norm(x, groups, weight, bias):
    if x.shape[1] % groups:
        raise ValueError("the channels do not make groups")
    rows = standardize(reshape(x, (x.shape[0], groups, -1)), -1)
    return scale_channels(reshape(rows, x.shape), weight, bias)


@composite
def batch_norm(x, running_mean, running_var, weight, bias, training):
    if not training:
        factor = rsqrt(astype(running_var.detach(), x.dtype) + 1e-5)
        centred = x - reshape(running_mean.detach(), (-1, *[1] * (x.ndim - 2)))
        return scale_channels(centred, factor * weight, bias)
    if x.size <= x.shape[1]:
        raise ValueError("training needs several values in a channel")
    return scale_channels(standardize(x, (0, *range(2, x.ndim))), weight, bias)


@composite
def normalize(x, axis):
    return x / maximum(sqrt(sum_(x * x, axis, keepdims=True)), 1e-12)


def linear(x, weight, bias):
    return matmul(x, weight.mT) + bias


def embedding(indices, weight):
    return weight[indices]


def attention(query, key, value, mask=None, *, causal=False):
    query, key, value = promote(query, key, value)
    dtype = dtypes.to_float(query.dtype)
    query, key, value = (
        astype(x, dtypes.computed_in(dtype)) for x in (query, key, value)
    )
    with bounds.any_formula():
        scores = matmul(query, key.mT) / math.sqrt(max(query.shape[-1], 1))
        sees = np.ones((query.shape[-2], key.shape[-2]))
        sees = constant(np.tril(sees) if causal else sees, "bool")
        if mask and np.broadcast_shapes(mask.shape, scores.shape) != scores.shape:
            raise ValueError("the mask does not broadcast to the scores")
        if mask and mask.dtype in dtypes.INTEGERS:
            raise TypeError("the mask must be bool or float")
        if mask and mask.dtype == "bool":
            sees = sees & mask
        elif mask:
            sees = sees & ~(mask <= -math.inf)
            scores = scores + where(sees, mask, 0)
        is_blind = ~any_(sees, -1, keepdims=True)
        weights = softmax(where(sees, scores, where(is_blind, scores, -math.inf)))
        result = where(is_blind, 0, matmul(weights, value))
    return astype(result, dtype)


def gather_patches(x, taps, stride, padding, dilation, fill):
    """Gives [batch, channels, rows, columns, tap rows, tap columns]."""
    x = pad(x, (0, 0, *padding), (0, 0, *padding), fill)
    spans = np.multiply(dilation, np.subtract(taps, 1)) + 1
    places = np.lib.stride_tricks.sliding_window_view(number(x.shape), spans, (2, 3))
    return take(
        x, places[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
    )


def conv2d(x, weight, bias, stride, padding, dilation, groups):
    x, weight = promote(x, weight)
    filters, channels, *taps = weight.shape
    if x.shape[1] != groups * channels or filters % groups:
        raise ValueError("the channels do not make groups")
    if x.requires_grad and not np.isfinite(weight.values.ends).all():
        raise ValueError("the gradient may multiply such a weight by padding")
    patches = gather_patches(x, taps, stride, padding, dilation, 0)
    batch, _, rows, columns, *_ = patches.shape
    patches = reshape(patches, (batch, groups, channels, rows * columns, -1))
    patches = reshape(
        permute_dims(patches, (1, 0, 3, 2, 4)), (groups, batch * rows * columns, -1)
    )
    may_be_fast = dtypes.computed_in(x.dtype) == "float32" and taps == [3, 3]
    products = multiply_matrices(
        patches,
        reshape(weight, (groups, filters // groups, -1)).mT,
        WINOGRAD_ERROR * (may_be_fast and min(channels, filters) >= 4),
    )
    products = reshape(products, (groups, batch, rows * columns, -1))
    result = reshape(
        permute_dims(products, (1, 0, 3, 2)), (batch, filters, rows, columns)
    )
    return result + reshape(bias, (filters, 1, 1)) if bias else result.snapshot()


def max_pool2d(x, size, stride, padding):
    fill = dtypes.whole_range(x.dtype)[0]
    return max_(gather_patches(x, size, stride, padding, (1, 1), fill), (4, 5))


@composite
def avg_pool2d(x, size, stride, padding):
    return mean(gather_patches(x, size, stride, padding, (1, 1), 0), (4, 5))


@composite
def adaptive_avg_pool2d(x, size):
    for _ in "rows", "columns":
        x, (count, *size) = x.mT, size
        length = x.shape[-1]
        edges = [
            (n * length // count, -(-(n + 1) * length // count)) for n in range(count)
        ]
        x = concat([mean(x[..., a:b], -1, keepdims=True) for a, b in edges], -1)
    return x
