"""Interval arithmetic: the range in which docs/semantics.md lets each element lie.

An element is one value wherever the rules allow no choice. A NaN has NaN at both
ends, and a float that may be anything, NaN too, goes from -inf to inf.
"""

import contextlib
import functools
import itertools
import math

import numpy as np

from . import dtypes
from .dtypes import EPSILON, FLOATS, LARGEST, TINIEST

# The ULPs that each op is off by, where Latten is free to use another formula.
formula_ulps = 0


def check_size(*shapes):
    """Refuses a result before it takes the machine's memory."""
    if math.prod(np.broadcast_shapes(*shapes)) > 3_000_000:
        raise ValueError("too large")


@contextlib.contextmanager
def any_formula():
    global formula_ulps
    outer, formula_ulps = formula_ulps, 2
    try:
        yield
    finally:
        formula_ulps = outer


class Bounds:
    """`varies` is false if every run must give the same bits, whatever they are."""

    def __init__(self, dtype, low, high=None, varies=False):
        self.dtype, self.varies = dtype, varies
        self.low = self.high = np.asarray(low)
        if high is not None and high is not low and not np.array_equal(low, high, True):
            self.high = np.asarray(high)

    @property
    def is_exact(self):
        return self.high is self.low

    @property
    def ends(self):
        return (self.low,) if self.is_exact else (self.low, self.high)

    def find_inexact(self):
        return self.low < self.high

    def find_unknown(self):
        return (self.low == -np.inf) & (self.high == np.inf)

    def may_be(self, value):
        return (self.low <= value) & (value <= self.high)

    def find_tight(self):
        """The elements that are pinned down to 2%, or to 2% of a typical one."""
        if self.dtype not in FLOATS or self.is_exact:
            return ~self.find_inexact()
        sizes = np.minimum(abs(self.low), abs(self.high))
        finite = sizes[np.isfinite(sizes)]
        scale = np.maximum(sizes, np.median(finite) if finite.size else 0)
        return ~(self.high - self.low > 0.02 * scale) & ~self.find_unknown()

    def accepts(self, values):
        if self.dtype not in FLOATS:
            return self.may_be(values)
        allows_nan = np.isnan(self.low) | self.find_unknown()
        return np.where(np.isnan(values), allows_nan, self.may_be(values))

    def move(self, function):
        """Applies a function that only rearranges elements."""
        return Bounds(self.dtype, *map(function, self.ends), varies=self.varies)

    def forget(self, where):
        """Lets the elements at `where` be anything."""
        if not np.any(where):
            return self
        least, most = dtypes.whole_range(self.dtype)
        low, high = np.where(where, least, self.low), np.where(where, most, self.high)
        return Bounds(self.dtype, low, high, self.varies)


def combine(function, parts):
    """Applies a function that only rearranges the elements of several parts."""
    low = function(*[part.low for part in parts])
    is_exact = all(part.is_exact for part in parts)
    high = low if is_exact else function(*[part.high for part in parts])
    return Bounds(parts[0].dtype, low, high, any(part.varies for part in parts))


def round_ends(dtype, low, high, varies):
    if high is low:
        return Bounds(dtype, dtypes.convert(low, dtype), varies=varies)
    low, high = dtypes.convert(low, dtype), dtypes.convert(high, dtype)
    return Bounds(dtype, low, high, varies).forget(np.isnan(low) != np.isnan(high))


def widen(values, direction, ulps, dtype):
    scaled = values * (1 + direction * ulps * EPSILON[dtype] * np.sign(values))
    return scaled + direction * ulps * TINIEST[dtype] * (values != 0)


def pointwise(function, operands, dtype, *, ulps=0, turns_at_zero=False, slack=None):
    """Bounds a function that is monotone in each operand, or on each side of 0."""
    check_size(*[operand.low.shape for operand in operands])
    choices = [operand.ends for operand in operands]
    if turns_at_zero:
        choices = [
            (*ends, np.clip(0, *ends)) if len(ends) > 1 else ends for ends in choices
        ]
    corners = [np.asarray(function(*each)) for each in itertools.product(*choices)]
    low = functools.reduce(np.minimum, corners)
    high = functools.reduce(np.maximum, corners)
    unknown = False
    if len(corners) > 1:
        unknown = np.isnan(low) & ~np.isnan(functools.reduce(np.fmin, corners))
        for operand in operands:
            unknown = unknown | operand.find_unknown()
    varies = any(operand.varies for operand in operands)
    if dtype in FLOATS:
        if slack is not None:
            low, high = low - slack, high + slack
        if ulps:
            # In float64, NumPy's own error counts too.
            ulps += 2 * (dtype == "float64")
            wide = dtypes.computed_in(dtype)
            low, high = widen(low, -1, ulps, wide), widen(high, 1, ulps, wide)
        if formula_ulps:
            low = widen(low, -1, formula_ulps, dtype)
            high = widen(high, 1, formula_ulps, dtype)
            varies = True
    return round_ends(dtype, low, high, varies).forget(unknown)


def at_points(function, operands, dtype, ulps=0):
    """Bounds any function, but only where its operands are exact."""
    points = [Bounds(each.dtype, each.low, varies=each.varies) for each in operands]
    result = pointwise(function, points, dtype, ulps=ulps)
    for operand in operands:
        if not operand.is_exact:
            result = result.forget(operand.find_inexact())
    return result


def multiply(a, b):
    """A sum may absorb the product before it is rounded."""
    if a.dtype not in FLOATS:
        return at_points(np.multiply, [a, b], a.dtype)
    rounded = pointwise(np.multiply, [a, b], a.dtype)
    if formula_ulps:
        return rounded
    is_short = a.dtype != "float64" or all(
        np.array_equal(end, end.astype("float32"), True) for end in a.ends + b.ends
    )
    exact = pointwise(np.multiply, [a, b], "float64", ulps=0 if is_short else 1)
    low, high = np.minimum(rounded.low, exact.low), np.maximum(rounded.high, exact.high)
    result = Bounds(a.dtype, low, high)
    result.varies = rounded.varies or not result.is_exact
    return result


def finite_part(values):
    return np.where(np.isfinite(values), values, 0)


def is_whole(x):
    return x.is_exact and np.array_equal(x.low, np.round(x.low), True)


def find_rounding(sizes, terms, dtype, has_whole_terms):
    """The error of sums, in any order, whose terms' sizes add up to `sizes`."""
    if has_whole_terms and sizes.max(initial=0) * EPSILON[dtype] <= 2:
        return 0
    terms = terms * (1 + (dtype == "float64")) + 1
    return terms * (sizes * (EPSILON[dtype] / 2) + TINIEST[dtype] * (sizes != 0))


def accumulate(add_up, x, terms, accumulator=None):
    """Bounds sums of elements of `x`, each with at most `terms` in sequence."""
    if x.dtype not in FLOATS:
        sums = Bounds(x.dtype, add_up(x.low).astype(x.dtype), varies=x.varies)
        return sums if x.is_exact else sums.forget(add_up(1 * x.find_inexact()) > 0)
    accumulator = accumulator or dtypes.computed_in(x.dtype)
    sizes = add_up(
        functools.reduce(np.maximum, [abs(finite_part(end)) for end in x.ends])
    )
    error = find_rounding(sizes, terms, accumulator, is_whole(x))
    low = add_up(x.low)
    high = low if x.is_exact else add_up(x.high)
    result = round_ends(x.dtype, low - error, high + error, True)
    return result.forget(sizes > LARGEST[accumulator])


def matmul(a, b, share_of_largest=0):
    """`share_of_largest` is the further error of a fast convolution."""

    def reach(left, right):
        return left.any(-1, keepdims=True) | right.any(-2, keepdims=True)

    check_size((*a.low.shape[:-1], 1), (*b.low.shape[:-2], 1, b.low.shape[-1]))
    if a.dtype not in FLOATS:
        result = Bounds(a.dtype, a.low @ b.low, varies=a.varies or b.varies)
        return result.forget(reach(a.find_inexact(), b.find_inexact()))
    wide, depth = dtypes.computed_in(a.dtype), a.low.shape[-1]
    middles = [x.low if x.is_exact else x.low / 2 + x.high / 2 for x in (a, b)]
    left, right = (abs(finite_part(middle)) for middle in middles)
    centre, sizes = middles[0] @ middles[1], left @ right
    terms = min(depth, 1024 + depth // 1024)
    error = find_rounding(sizes, terms, wide, is_whole(a) and is_whole(b))
    unknown = sizes > LARGEST[wide]
    if not (a.is_exact and b.is_exact):
        a_radius, b_radius = (finite_part(x.high - x.low) * 0.5001 for x in (a, b))
        error = error + a_radius @ (right + b_radius) + left @ b_radius
        # An infinity may meet a factor of either sign.
        unknown |= ~np.isfinite(centre) & ~reach(np.isnan(a.low), np.isnan(b.low))
    error = error + share_of_largest * abs(finite_part(centre)).max(initial=0)
    return round_ends(a.dtype, centre - error, centre + error, True).forget(unknown)


def select(condition, a, b):
    def choose(is_true):
        return combine(lambda x, y: np.where(is_true, x, y), [a, b])

    check_size(condition.low.shape, a.low.shape, b.low.shape)
    result = choose(condition.low)
    if not condition.is_exact:
        other = choose(condition.high)
        low, high = (
            np.minimum(result.low, other.low),
            np.maximum(result.high, other.high),
        )
        one_is_nan = np.isnan(result.low) != np.isnan(other.low)
        result = Bounds(a.dtype, low, high, result.varies).forget(one_is_nan)
    result.varies |= condition.varies
    return result
