"""Pointwise functions, operators and types, against NumPy."""

import itertools
import operator

import latten as lt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from oracle import ALL, FLOATS, INTEGERS, NUMBERS, arrays, assert_same, check

# Each library is within 4 ULP of the true value.
INEXACT = 8


def cases(*groups):
    return [(n, types, ulps) for names, types, ulps in groups for n in names.split()]


UNARY = cases(
    ("acos acosh asin asinh atan atanh cos cosh sin sinh tan tanh", FLOATS, INEXACT),
    ("exp expm1 log log1p log2 log10", FLOATS, INEXACT),
    ("sqrt reciprocal signbit", FLOATS, 0),
    ("abs negative positive sign square ceil floor round trunc", NUMBERS, 0),
    ("isnan isinf isfinite real imag conj", NUMBERS, 0),
    ("bitwise_invert", [*INTEGERS, "bool"], 0),
    ("logical_not", ["bool"], 0),
)
BINARY = cases(
    ("atan2 hypot pow", FLOATS, INEXACT),
    ("divide copysign nextafter", FLOATS, 0),
    ("add subtract multiply maximum minimum remainder floor_divide", NUMBERS, 0),
    ("equal not_equal less less_equal greater greater_equal", NUMBERS, 0),
    ("bitwise_and bitwise_or bitwise_xor", [*INTEGERS, "bool"], 0),
    ("bitwise_left_shift bitwise_right_shift", INTEGERS, 0),
    ("logical_and logical_or logical_xor", ["bool"], 0),
)


@pytest.mark.parametrize(("name", "types", "ulps"), UNARY, ids=[c[0] for c in UNARY])
@given(data=st.data())
def test_unary(name, types, ulps, data):
    check(name, data.draw(arrays(types, (9,))), ulps=ulps)


@pytest.mark.parametrize(("name", "types", "ulps"), BINARY, ids=[c[0] for c in BINARY])
@given(data=st.data())
def test_binary(name, types, ulps, data):
    x = data.draw(arrays(types, (4, 1)))
    check(name, x, data.draw(arrays([x.dtype], (3,))), ulps=ulps)


@given(arrays(FLOATS, (9,), small=True))
def test_logaddexp(x):
    check("logaddexp", x + 2, x[::-1], ulps=INEXACT)


@given(hnp.mutually_broadcastable_shapes(num_shapes=3, max_dims=3), st.data())
def test_where_and_clip(shapes, data):
    first, second, third = shapes.input_shapes
    x = data.draw(arrays(NUMBERS, first))
    y = data.draw(arrays([x.dtype], second))
    check("where", data.draw(arrays(["bool"], third)), x, y)
    check("clip", x, min=y)
    check("clip", x, 1, 5)


ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
BITWISE = ["and", "or", "xor", "lshift", "rshift"]


@pytest.mark.parametrize("name", ARITHMETIC + BITWISE)
def test_operators_are_plain_reflected_and_in_place(name):
    a = np.array([1, 2, 4], "float32" if name == "truediv" else "int16")
    x, plain = lt.asarray(a), getattr(operator, f"__{name}__")
    assert_same(plain(x, x), plain(a, a))
    assert_same(plain(x, 3), plain(a, 3))
    assert_same(plain(3, x), plain(3, a))
    alias = x[1:]
    assert getattr(operator, f"__i{name}__")(x, 3) is x
    assert_same(alias, plain(a, 3)[1:])


def test_other_operators():
    a = np.array([[-1, 2], [3, 4]])
    x = lt.asarray(a)
    for name in ["eq", "ne", "lt", "le", "gt", "ge"]:
        compare = getattr(operator, name)
        assert_same((compare(x, 2), compare(2, x)), (compare(a, 2), compare(2, a)))
    assert_same((+x, -x, ~x, abs(x), x @ x), (+a, -a, ~a, abs(a), a @ a))
    assert_same((x == a.T, a - x, np.int64(2) * x), (a == a.T, a - a, 2 * a))
    x @= x
    assert_same(x, a @ a)


@given(arrays(shape=(9,), small=True), st.sampled_from([*ALL, "float16"]))
def test_astype(x, name):
    check("astype", abs(x), np.dtype(name))


def test_astype_copies_unless_told_not_to():
    x = lt.ones(2)
    assert lt.astype(x, lt.float32, copy=False) is x
    lt.astype(x, lt.float32)[...] = 5
    assert x.tolist() == [1, 1]


def test_promotion_within_a_kind():
    for kind in [FLOATS, INTEGERS[:-1], ["bool"]]:
        for first, second in itertools.product(kind, kind):
            ours = getattr(lt, first), getattr(lt, second)
            assert lt.result_type(*ours).name == np.result_type(first, second).name
            assert lt.can_cast(*ours) == np.can_cast(first, second)
    assert lt.result_type(1.0, lt.ones(1, dtype=lt.float64), 2) == lt.float64
    assert lt.result_type(lt.int8, 1) == lt.int8
    with pytest.raises(TypeError):
        lt.result_type(lt.int64, lt.uint64)


def test_limits_and_kinds():
    for name in [*FLOATS, "float16"]:
        for field in ["bits", "eps", "max", "min", "smallest_normal"]:
            ours = lt.finfo(getattr(lt, name))
            assert getattr(ours, field) == getattr(np.finfo(name), field)
    for name in INTEGERS:
        ours, theirs = lt.iinfo(lt.ones(1, dtype=getattr(lt, name))), np.iinfo(name)
        assert (ours.bits, ours.min, ours.max) == (theirs.bits, theirs.min, theirs.max)
    assert lt.finfo(lt.bfloat16).eps == 2**-7

    info = lt.__array_namespace_info__()
    assert set(info.dtypes()) == set(ALL)
    for kind in ["bool", "integral", "real floating", ("bool", "signed integer")]:
        theirs = np.__array_namespace_info__().dtypes(kind=kind)
        assert set(info.dtypes(kind=kind)) == set(theirs)
    assert lt.ones(1).dtype == info.default_dtypes()["real floating"]
    assert lt.ones(1).device == info.default_device() == info.devices()[0]
    assert lt.ones((1,) * info.capabilities()["max dimensions"]).ndim == 8
