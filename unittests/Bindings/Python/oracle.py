"""Random arrays, and the comparison with NumPy."""

import latten as lt
import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

FLOATS = ["float32", "float64"]
SIGNED = ["int8", "int16", "int32", "int64"]
INTEGERS = [*SIGNED, "uint8", "uint16", "uint32", "uint64"]
NUMBERS = FLOATS + INTEGERS
ALL = [*NUMBERS, "bool"]


def shapes(min_dims=0, min_side=0):
    return hnp.array_shapes(
        min_dims=min_dims, max_dims=3, min_side=min_side, max_side=5
    )


@st.composite
def arrays(draw, types=ALL, shape=None, *, small=False):
    """With `small`, the elements are whole numbers whose sums are exact."""
    dtype = np.dtype(draw(st.sampled_from(types)))
    elements = None
    if small and dtype.kind != "b":
        elements = st.integers(0 if dtype.kind == "u" else -2, 2)
    shape = shapes() if shape is None else shape
    return draw(hnp.arrays(dtype, shape, elements=elements, fill=st.nothing()))


def axis_of(array):
    return st.integers(-array.ndim, array.ndim - 1)


def axes_of(array):
    return st.none() | hnp.valid_tuple_axes(array.ndim)


def to_latten(value):
    if isinstance(value, np.ndarray):
        return lt.asarray(value)
    if isinstance(value, np.dtype):
        return getattr(lt, value.name)
    if isinstance(value, list | tuple):
        return type(value)(map(to_latten, value))
    return value


def assert_same(actual, expected, ulps=0):
    if isinstance(expected, list | tuple):
        assert getattr(actual, "_fields", 0) == getattr(expected, "_fields", 0)
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair, ulps)
        return
    assert isinstance(actual, lt.Tensor)
    actual, expected = np.asarray(actual), np.asarray(expected)
    if not ulps:
        np.testing.assert_array_equal(actual, expected, strict=True)
        return
    info = np.finfo(expected.dtype)
    atol = ulps * info.smallest_subnormal
    np.testing.assert_allclose(actual, expected, ulps * info.eps, atol, strict=True)


def check(name, *args, ulps=0, **kwargs):
    """Calls the function `name` of both libraries."""
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(*args, **kwargs)
    ours = {key: to_latten(value) for key, value in kwargs.items()}
    assert_same(getattr(lt, name)(*to_latten(args), **ours), expected, ulps)
