"""Reductions, scans, sorting and products."""

import functools
import math

import numpy as np

from . import bounds, dtypes
from .bounds import Bounds
from .dtypes import FLOATS
from .movement import expand_dims, flip, reshape
from .pointwise import astype, equal, exp, log, not_equal, promote, sqrt, sum_to, where
from .tensor import Tensor, number, record, take

FUNCTIONS = {}
# A sum is blocked, so its error does not grow beyond that of this many terms.
LONGEST_RUN = 64


def export(function):
    FUNCTIONS[function.__name__.removesuffix("_")] = function
    return function


def composite(function):
    """Computes half types in float32, by any formula, and rounds at the end."""

    @functools.wraps(function)
    def wrapped(x, *arguments, **options):
        dtype = dtypes.to_float(x.dtype)
        with bounds.any_formula():
            result = function(
                astype(x, dtypes.computed_in(dtype)), *arguments, **options
            )
        return astype(result, dtype)

    return wrapped


def reduction(function):
    """Makes a function of any axes from one of a matrix's rows."""

    @functools.wraps(function)
    def wrapped(x, axis=None, keepdims=False):
        axes = range(x.ndim) if axis is None else np.atleast_1d(axis)
        axes = sorted(np.lib.array_utils.normalize_axis_tuple(axes, x.ndim))
        kept = [axis for axis in range(x.ndim) if axis not in axes]
        sizes = [math.prod(x.shape[axis] for axis in part) for part in (kept, axes)]
        result = function(
            take(x, number(x.shape).transpose(kept + axes).reshape(sizes))
        )
        shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
        return take(result, number(shape if keepdims else [x.shape[a] for a in kept]))

    return wrapped


def widen_integers(x):
    if x.dtype in FLOATS:
        return x.snapshot()
    return astype(x, "uint64" if x.dtype.startswith("u") else "int64")


def spread(g, rows):
    return take(g, np.broadcast_to(number((rows.shape[0], 1)), rows.shape))


@export
@reduction
def sum_(x):
    x, terms = widen_integers(x), min(x.shape[1], LONGEST_RUN)
    values = bounds.accumulate(lambda end: end.sum(1), x.values, terms)
    return record(values, [x], lambda g, _: spread(g, x))


def find_extreme(function, x):
    def rule(g, _):
        is_extreme = equal(x, spread(result, x))
        count = astype(sum_(is_extreme, 1), "float64")
        share = astype(astype(g, "float64") / count, g.dtype)
        return where(is_extreme, spread(share, x), 0)

    values = x.values.move(lambda end: function(end, 1))
    values.varies |= x.dtype in FLOATS
    result = record(values.forget(x.values.find_unknown().any(1)), [x], rule)
    return result


def locate_extreme(function, x):
    """A row has one answer if it is exact, or only one element can be its extreme."""
    values = x.values
    if function is np.argmax:
        rivals = values.high >= values.low.max(1, keepdims=True)
    else:
        rivals = values.low <= values.high.min(1, keepdims=True)
    unknown = values.find_inexact().any(1) & (rivals.sum(1) != 1)
    unknown |= values.find_unknown().any(1)
    return Tensor(
        Bounds("int64", function(values.low, 1), None, values.varies).forget(unknown)
    )


max_ = FUNCTIONS["max"] = reduction(lambda x: find_extreme(np.max, x))
min_ = FUNCTIONS["min"] = reduction(lambda x: find_extreme(np.min, x))
FUNCTIONS["argmax"] = reduction(lambda x: locate_extreme(np.argmax, x))
FUNCTIONS["argmin"] = reduction(lambda x: locate_extreme(np.argmin, x))
any_ = FUNCTIONS["any"] = reduction(lambda x: sum_(astype(x, "bool"), 1) > 0)
FUNCTIONS["all"] = reduction(lambda x: equal(sum_(~astype(x, "bool"), 1), 0))
FUNCTIONS["count_nonzero"] = reduction(lambda x: sum_(not_equal(x, 0), 1))


def multiply_along(function, x, axis):
    """Floats are known if they are exact, and stay in range in any order."""
    x = widen_integers(x)
    values, unknown = x.values, function(~x.values.find_inexact(), axis) == 0
    result = Bounds(x.dtype, function(values.low, axis), varies=values.varies)
    if x.dtype in FLOATS:
        sizes = np.where(values.low == 0, 1, abs(values.low))
        unknown |= ~(function(np.maximum(sizes, 1 / sizes), axis) < 1e30)
        result = bounds.pointwise(
            np.positive, [result], x.dtype, ulps=x.shape[axis] + 1
        )
        result.varies = True
    return record(result.forget(unknown), [x])


FUNCTIONS["prod"] = reduction(lambda x: multiply_along(np.prod, x, 1))
FUNCTIONS["cumulative_prod"] = functools.partial(multiply_along, np.cumprod)


@export
@composite
@reduction
def mean(x):
    return sum_(x, 1) / x.shape[1]


@export
@composite
def var(x, axis=None, keepdims=False):
    centred = x - mean(x, axis, keepdims=True)
    return mean(centred * centred, axis, keepdims)


@export
@composite
def std(x, axis=None, keepdims=False):
    return sqrt(var(x, axis, keepdims))


def find_shift(x, axis):
    """Any shift near the largest element is right, so this one is exact."""
    largest = x.values.low.max(axis, keepdims=True)
    return Tensor(Bounds(x.dtype, bounds.finite_part(largest)))


@export
@composite
@reduction
def logsumexp(x):
    shift = find_shift(x, 1)
    return log(sum_(exp(x - shift), 1)) + shift[:, 0]


@export
def cumulative_sum(x, axis):
    x = widen_integers(x)
    values = bounds.accumulate(lambda end: end.cumsum(axis), x.values, x.shape[axis])
    return record(
        values, [x], lambda g, _: flip(cumulative_sum(flip(g, axis), axis), axis)
    )


@export
def sort(x, axis):
    x = x.snapshot()
    values = x.values.move(lambda end: np.sort(end, axis))
    return record(values.forget(x.values.find_unknown().any(axis, keepdims=True)), [x])


@export
def argsort(x, axis):
    values = x.values
    order = Bounds(
        "int64", np.argsort(values.low, axis, stable=True), None, values.varies
    )
    return Tensor(order.forget(values.find_inexact().any(axis, keepdims=True)))


def multiply_matrices(a, b, share_of_largest=0):
    a, b = promote(a, b)
    if a.dtype == "bool":
        raise TypeError("matmul takes numbers")

    def rule(g, operand):
        factors = (a.mT, g) if operand else (g, b.mT)
        return sum_to(
            multiply_matrices(*factors, share_of_largest), (a, b)[operand].shape
        )

    return record(bounds.matmul(a.values, b.values, share_of_largest), [a, b], rule)


@export
def matmul(a, b):
    if not a.ndim or not b.ndim:
        raise ValueError("the operands must have an axis")
    product = multiply_matrices(
        a if a.ndim > 1 else expand_dims(a, 0), b if b.ndim > 1 else expand_dims(b, 1)
    )
    last = [product.shape[-2]] * (a.ndim > 1) + [product.shape[-1]] * (b.ndim > 1)
    return reshape(product, (*product.shape[:-2], *last)).snapshot()


Tensor.__matmul__ = matmul
