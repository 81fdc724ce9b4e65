"""Creation, views, assembling and indexing: NumPy's, on the places of elements."""

import functools

import numpy as np

from . import dtypes
from .bounds import Bounds, check_size
from .pointwise import astype, promote, where
from .tensor import Tensor, add_at, constant, number, put
from .tensor import take as take_places

FUNCTIONS = {}


def export(function):
    FUNCTIONS[function.__name__] = function
    return function


@export
def full(shape, value, dtype):
    check_size(shape)
    return constant(np.full(shape, value), dtype)


@export
def arange(count, dtype="int64"):
    return constant(np.arange(count), dtype)


@export
def eye(rows, columns, k, dtype):
    check_size((rows, columns))
    return constant(np.eye(rows, columns, k), dtype)


def uniform(shape, dtype):
    """Only the comparison between modes pins these down."""
    return Tensor(Bounds(dtype, np.zeros(shape), np.ones(shape)))


@export
def clone(x):
    return take_places(x, number(x.shape))


def define_view(name):
    def function(x, *arguments):
        # Without the ellipsis, NumPy gives a scalar for rank 0.
        return x.view(lambda places: getattr(np, name)(places, *arguments)[...])

    FUNCTIONS[name] = function
    return function


reshape, permute_dims, broadcast_to, flip, expand_dims, moveaxis = map(
    define_view,
    ["reshape", "permute_dims", "broadcast_to", "flip", "expand_dims", "moveaxis"],
)


@export
def split(x, sections, axis):
    first, _ = sections
    if not 0 <= first <= x.shape[axis]:
        raise ValueError("the sections do not add up")
    return [x.view(lambda p, n=n: np.split(p, [first], axis)[n]) for n in (0, 1)]


def unwrap(indices):
    if not isinstance(indices, Tensor):
        return indices
    if not indices.values.is_exact or indices.dtype in dtypes.FLOATS:
        raise ValueError("the indices are not known")
    return indices.values.low


def rearrange(function, x, *arguments):
    places = function(number(x.shape), *map(unwrap, arguments))
    return take_places(x, places)


for name in ("tile", "repeat", "roll", "take", "take_along_axis"):
    FUNCTIONS[name] = functools.partial(rearrange, getattr(np, name))


def assemble(function, parts):
    """`function` joins arrays like `parts`."""
    parts = promote(*parts)
    starts = np.cumsum([0] + [part.size for part in parts])
    numbers = [number(p.shape) + start for p, start in zip(parts, starts, strict=False)]
    joined = full(starts[-1], 0, parts[0].dtype)
    for part, places in zip(parts, numbers, strict=True):
        joined = put(joined, places, part)
    return take_places(joined, function(numbers))


@export
def concat(parts, axis):
    return assemble(lambda arrays: np.concatenate(arrays, axis), parts)


@export
def stack(parts, axis):
    return assemble(lambda arrays: np.stack(arrays, axis), parts)


@export
def pad(x, before, after, value=0):
    result = full(np.add(x.shape, before) + after, value, x.dtype)
    inside = [slice(n, n + size) for n, size in zip(before, x.shape, strict=True)]
    return put(result, number(result.shape)[tuple(inside)], x)


def keep_triangle(function, x, k):
    keeps = function(np.ones((x.shape[-2], x.shape[-1])), k)
    return where(constant(keeps, "bool"), x, constant(0, x.dtype))


FUNCTIONS["tril"] = functools.partial(keep_triangle, np.tril)
FUNCTIONS["triu"] = functools.partial(keep_triangle, np.triu)


@export
def scatter(x, axis, indices, values):
    return put(x, np.take_along_axis(number(x.shape), unwrap(indices), axis), values)


@export
def scatter_add(x, axis, indices, values):
    if x.dtype == "bool":
        raise TypeError("bool elements cannot be added")
    places = np.take_along_axis(number(x.shape), unwrap(indices), axis)
    all_places = np.concatenate([number(x.shape), places], axis)
    return add_at(x.shape, all_places, concat([x, values], axis))


def select(places, key):
    items = [unwrap(item) for item in (key if isinstance(key, tuple) else [key])]
    has_ellipsis = any(item is Ellipsis for item in items)
    return places[tuple(items if has_ellipsis else [*items, ...])]


def assign(x, key, value):
    value = (
        astype(value, x.dtype) if isinstance(value, Tensor) else promote(value, x)[0]
    )
    if value.dtype != x.dtype:
        raise TypeError("the type cannot hold the number")
    x.write(select(x.get_places(), key), value)


Tensor.__getitem__ = lambda x, key: x.view(lambda places: select(places, key))
Tensor.__setitem__ = assign
