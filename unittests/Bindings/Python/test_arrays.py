"""Creation, shapes, indexing, reductions and sorting, against NumPy."""

import latten as lt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from oracle import (
    ALL,
    FLOATS,
    NUMBERS,
    arrays,
    assert_same,
    axes_of,
    axis_of,
    check,
    shapes,
    to_latten,
)

types = st.sampled_from(ALL).map(np.dtype)
counts = st.integers(0, 4)
offsets = st.integers(-4, 4)
with_axes = arrays(shape=shapes(min_dims=1))
filled = arrays(NUMBERS, shapes(min_dims=1, min_side=1), small=True)


@given(shapes(), types)
def test_filling(shape, dtype):
    like = np.zeros(shape, dtype)
    for name, *value in [("zeros",), ("ones",), ("full", 1)]:
        check(name, shape, *value, dtype=dtype)
        check(name + "_like", like, *value)
    for empty in (
        lt.empty(shape, dtype=to_latten(dtype)),
        lt.empty_like(to_latten(like)),
    ):
        assert (empty.shape, empty.dtype.name) == (shape, dtype.name)


@given(offsets, offsets, offsets.filter(bool), counts, counts, st.booleans())
def test_ranges(start, stop, step, rows, columns, endpoint):
    wide = np.dtype("float64")
    check("arange", start, stop, step)
    check("arange", stop)
    check("eye", rows, columns, k=step, dtype=wide)
    check("linspace", 5 + start, 9, rows, endpoint=endpoint, dtype=wide, ulps=2)
    for indexing in "xy", "ij":
        check("meshgrid", np.arange(rows), np.arange(columns), indexing=indexing)


@given(with_axes, st.data())
def test_views(x, data):
    axis, other = data.draw(axis_of(x)), data.draw(axis_of(x))
    check("reshape", x, x.shape[::-1])
    check("permute_dims", x, tuple(data.draw(st.permutations(range(x.ndim)))))
    check("moveaxis", x, axis, other)
    check("expand_dims", x, axis=axis)
    check("squeeze", x[None], axis=0)
    check("flip", x, axis=data.draw(axes_of(x)))
    check("broadcast_to", x, (2, *x.shape))
    check("broadcast_arrays", x[..., None], np.arange(2))
    check("matrix_transpose", x[None])
    check("unstack", x, axis=axis)


@given(with_axes, offsets, counts, st.data())
def test_rearranging(x, offset, count, data):
    axis = data.draw(axis_of(x))
    maybe = data.draw(st.sampled_from([axis, None]))
    check("concat", [x, x], axis=maybe)
    check("stack", (x, x), axis=axis)
    check("tile", x, (count, 2))
    check("repeat", x, count, axis=maybe)
    check("repeat", x, np.arange(x.shape[axis]), axis=axis)
    check("roll", x, offset, axis=maybe)
    check("tril", x[None], k=offset)
    check("triu", x[None], k=offset)


def test_reshape_copies_as_asked():
    x = lt.zeros((2, 3))
    lt.reshape(x, -1, copy=True)[0] = 1
    lt.reshape(x, -1, copy=False)[1] = 2
    assert x[0].tolist() == [0, 2, 0]
    with pytest.raises(ValueError, match="copy=False"):
        lt.reshape(x.T, -1, copy=False)


def check_index(array, key):
    x = lt.asarray(array)
    assert_same(x[to_latten(key)], array[key])
    # Among equal indices the last wins in both, as it happens.
    values = np.arange(array[key].size).reshape(array[key].shape).astype(array.dtype)
    for value in values, 1:
        x[to_latten(key)] = to_latten(value)
        array[key] = value
        assert_same(x, array)


@given(arrays(), st.data())
def test_basic_indexing(x, data):
    check_index(
        x, data.draw(hnp.basic_indices(x.shape, max_dims=6, allow_newaxis=True))
    )


@given(filled, st.data())
def test_index_tensors_and_masks(x, data):
    key = data.draw(hnp.integer_array_indices(x.shape, result_shape=shapes()))
    check_index(x, key)
    check_index(x, (..., key[-1]))
    rank = data.draw(st.integers(0, x.ndim))
    check_index(x, data.draw(arrays(["bool"], x.shape[:rank])))
    check_index(x, [0, -1])
    check_index(x, [])
    check("take", x, np.ravel(key[-1]), axis=-1)
    check("take_along_axis", x, np.argsort(x, axis=0), axis=0)


@pytest.mark.parametrize("name", ["sum", "prod", "any", "all", "count_nonzero"])
@given(x=arrays(small=True), keep=st.booleans(), data=st.data())
def test_totals(name, x, keep, data):
    check(name, x, axis=data.draw(axes_of(x)), keepdims=keep)


@given(arrays(NUMBERS, shapes(min_dims=1, min_side=1)), st.booleans(), st.data())
def test_extremes(x, keep, data):
    for name in "min", "max":
        check(name, x, axis=data.draw(axes_of(x)), keepdims=keep)
        check("arg" + name, x, axis=data.draw(st.none() | axis_of(x)), keepdims=keep)


@given(arrays(FLOATS, (4, 8), small=True), st.sampled_from([0, -1, None]))
def test_statistics(x, axis):
    # The counts are powers of two, so only the last division and root round.
    check("mean", x, axis=axis)
    check("var", x, axis=axis, correction=1, ulps=1)
    check("std", x, axis=axis, keepdims=True, ulps=1)


@given(filled, st.booleans(), st.data())
def test_scans(x, initial, data):
    axis = data.draw(axis_of(x))
    for name in "cumulative_sum", "cumulative_prod":
        check(name, x, axis=axis, include_initial=initial)
        check(name, x, axis=axis, dtype=np.dtype("int8"))
    check("sum", x, dtype=np.dtype("float64"))
    check("diff", x, axis=axis, n=data.draw(st.integers(1, 3)), prepend=x, append=x)


@given(filled)
def test_products(x):
    check("matmul", x[None], x[None].mT)
    check("vecdot", x, x)
    check("tensordot", x, x.T, axes=1)
    check("tensordot", x, x, axes=([0], [0]))
    check("einsum", "i...,j...->...ji", x, x)


@given(arrays(NUMBERS, shapes(min_dims=1)), st.data())
def test_sorting(x, data):
    axis = data.draw(axis_of(x))
    check("sort", x, axis=axis, stable=True)
    check("argsort", x, axis=axis, stable=True)
    descending = np.flip(np.sort(x, axis), axis)
    assert_same(lt.sort(lt.asarray(x), axis=axis, descending=True), descending)
    k = x.shape[axis] // 2
    assert_same(lt.topk(lt.asarray(x), k, axis).values, descending.take(range(k), axis))


@given(
    arrays(NUMBERS, shapes(min_dims=1), small=True), st.sampled_from(["left", "right"])
)
def test_searching_and_sets(x, side):
    check("searchsorted", np.sort(x, None), x, side=side)
    check("searchsorted", x.ravel(), x, side=side, sorter=np.argsort(x, None))
    check("nonzero", x)
    for name in "unique_all", "unique_counts", "unique_inverse":
        check(name, x)
    assert_same(lt.unique_values(lt.asarray(x)), np.unique(x))
