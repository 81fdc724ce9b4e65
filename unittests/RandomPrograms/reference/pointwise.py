"""Pointwise functions, their gradients, and the operators of a tensor."""

import functools
import math

import numpy as np
import scipy.special

from . import bounds, dtypes
from .bounds import Bounds, at_points, pointwise
from .dtypes import FLOATS, INTEGERS
from .tensor import Tensor, add_at, constant, number, record

# Maps each name to its function.
UNARY, BINARY = {}, {}


def promote(*operands):
    """Snapshots in the common type."""
    tensors = [x for x in operands if isinstance(x, Tensor)]
    numbers = [x for x in operands if not isinstance(x, Tensor)]
    dtype = functools.reduce(dtypes.promote, [x.dtype for x in tensors])
    if any(isinstance(x, float) for x in numbers):
        dtype = dtypes.to_float(dtype)
    if dtype not in FLOATS and any(
        x != dtypes.convert(x, dtype).item() for x in numbers
    ):
        raise TypeError("the type cannot hold the number")
    if numbers and dtype == "bool":
        raise TypeError("a number does not mix with bool")
    return [astype(x, dtype) if x in tensors else constant(x, dtype) for x in operands]


def astype(x, dtype):
    x = x.snapshot()
    if dtype == x.dtype:
        return x
    if dtype == "bool":
        return not_equal(x, 0)
    evaluate = at_points if x.dtype in INTEGERS and dtype in INTEGERS else pointwise
    values = evaluate(lambda end: end, [x.values], dtype)
    return record(values, [x], lambda g, _: astype(g, x.dtype))


def sum_to(g, shape):
    if g.shape == shape:
        return g
    places = np.broadcast_to(number(shape), g.shape)
    return astype(
        add_at(shape, places, astype(g, dtypes.computed_in(g.dtype))), g.dtype
    )


def where(condition, a, b):
    if condition.dtype != "bool":
        raise TypeError("the condition must be bool")
    condition, (a, b) = condition.snapshot(), promote(a, b)

    def rule(g, operand):
        chosen = where(condition, 0, g) if operand else where(condition, g, 0)
        return sum_to(chosen, (a, b)[operand].shape)

    return record(bounds.select(condition.values, a.values, b.values), [a, b], rule)


def define(
    name, evaluate, *slopes, takes=(*FLOATS, *INTEGERS), floats=False, arity=None
):
    """Each slope maps the operands and the result to a derivative."""

    def function(*given):
        operands = promote(*given)
        if operands[0].dtype not in takes:
            raise TypeError(f"{name} does not take {operands[0].dtype}")
        if floats:
            operands = [astype(x, dtypes.to_float(x.dtype)) for x in operands]

        def rule(g, operand):
            slope = slopes[operand](*operands, result)
            share = g * slope if slope else constant(np.zeros(g.shape), g.dtype)
            return sum_to(share, operands[operand].shape)

        values = evaluate(*[x.values for x in operands])
        result = record(values, operands, rule if slopes else None)
        return result.snapshot()

    (UNARY if (arity or len(slopes)) == 1 else BINARY)[name] = function
    return function


def arithmetic(function, **options):
    """Integers wrap around, so that nothing is monotone in them."""

    def evaluate(*operands):
        if operands[0].dtype in FLOATS:
            return pointwise(function, operands, operands[0].dtype, **options)
        return at_points(function, operands, operands[0].dtype)

    return evaluate


def only_at_points(function, ulps=0):
    return lambda *operands: at_points(function, operands, operands[0].dtype, ulps)


def predicate(function, **options):
    return lambda *operands: pointwise(function, operands, "bool", **options)


def define_math(name, function, slope, **options):
    return define(name, arithmetic(function, ulps=4, **options), slope, floats=True)


def unless_zero(evaluate, *numbers):
    """The bounds do not keep the sign of a zero or a NaN, which these operands show."""

    def guarded(*operands):
        result = evaluate(*operands)
        for x in (operands[place] for place in numbers):
            if x.dtype in FLOATS:
                result = result.forget(x.may_be(0) | np.isnan(x.low))
        return result

    return guarded


def wave(function):
    def evaluate(x):
        bend = None if x.is_exact else bounds.finite_part(x.high - x.low) ** 2 / 8
        return pointwise(function, [x], x.dtype, ulps=4, slack=bend)

    return evaluate


def evaluate_tan(x):
    crosses_pole = (x.high - x.low > 1) | (np.tan(x.high) < np.tan(x.low))
    return pointwise(np.tan, [x], x.dtype, ulps=4).forget(crosses_pole)


def evaluate_pow(x, y):
    if x.dtype not in FLOATS:
        raise TypeError("not modelled")
    result = pointwise(np.power, [x, y], x.dtype, ulps=4, turns_at_zero=True)
    # The exponents 2 and 3 are products, which round more often.
    result = bounds.multiply(result, Bounds(x.dtype, 1.0))
    result.varies = True
    return result.forget(x.may_be(0) & (y.low < 0) | (x.low < 0) & y.find_inexact())


def evaluate_extreme(function):
    def evaluate(x, y):
        result = pointwise(function, [x, y], x.dtype)
        result.varies |= x.dtype in FLOATS
        return result

    return evaluate


def evaluate_equal(x, y):
    bounds.check_size(x.low.shape, y.low.shape)
    may = (x.low <= y.high) & (y.low <= x.high)
    must = (x.low == y.high) & (y.low == x.high)
    return Bounds("bool", must, may, x.varies or y.varies)


def shift(function):
    def evaluate(x, count):
        last = 8 * x.itemsize - 1
        inside = function(x, np.clip(count, 0, last).astype(x.dtype))
        outside = x >> last >> 1 if function is np.right_shift else x * 0
        return np.where((count < 0) | (count > last), outside, inside)

    return only_at_points(evaluate)


def wins(x, y):
    return astype(x > y, x.dtype) + astype(equal(x, y), x.dtype) * 0.5


def one(*_):
    return 1


def minus_one(*_):
    return -1


def zero(*_):
    return None


add = define("add", arithmetic(np.add), one, one)
subtract = define("subtract", arithmetic(np.subtract), one, minus_one)
multiply = define("multiply", bounds.multiply, lambda x, y, _: y, lambda x, y, _: x)
divide = define(
    "divide",
    unless_zero(arithmetic(np.divide), 1),
    lambda x, y, _: 1 / y,
    lambda x, y, result: -result / y,
    floats=True,
)
power = define(
    "pow",
    evaluate_pow,
    lambda x, y, _: y * power(x, y - 1),
    lambda x, y, result: result * log(x),
)
maximum = define(
    "maximum",
    evaluate_extreme(np.maximum),
    lambda x, y, _: wins(x, y),
    lambda x, y, _: wins(y, x),
)
minimum = define(
    "minimum",
    evaluate_extreme(np.minimum),
    lambda x, y, _: wins(y, x),
    lambda x, y, _: wins(x, y),
)
define("floor_divide", unless_zero(only_at_points(np.floor_divide), 1), zero, zero)
define("remainder", only_at_points(np.remainder), arity=2)
define(
    "hypot",
    arithmetic(np.hypot, ulps=4, turns_at_zero=True),
    lambda x, y, result: x / result,
    lambda x, y, result: y / result,
    floats=True,
)
define(
    "atan2",
    unless_zero(arithmetic(np.arctan2, ulps=4, turns_at_zero=True), 0),
    lambda x, y, _: y / (x * x + y * y),
    lambda x, y, _: -x / (x * x + y * y),
    floats=True,
)
define(
    "copysign",
    unless_zero(arithmetic(np.copysign, turns_at_zero=True), 1),
    takes=FLOATS,
    arity=2,
)

negative = define("negative", arithmetic(np.negative), minus_one)
absolute = define("abs", arithmetic(np.abs, turns_at_zero=True), lambda x, _: sign(x))
sign = define("sign", arithmetic(np.sign), zero)
for name in ("floor", "ceil", "trunc", "round"):
    define(name, arithmetic(getattr(np, name)), zero, takes=FLOATS)
sqrt = define("sqrt", arithmetic(np.sqrt), lambda x, y: 0.5 / y, floats=True)
rsqrt = define(
    "rsqrt",
    unless_zero(arithmetic(lambda x: x**-0.5, ulps=4), 0),
    lambda x, y: y * y * y * -0.5,
    floats=True,
)
exp = define_math("exp", np.exp, lambda x, y: y)
expm1 = define_math("expm1", np.expm1, lambda x, y: y + 1)
log = define_math("log", np.log, lambda x, y: 1 / x)
log1p = define_math("log1p", np.log1p, lambda x, y: 1 / (x + 1))
define_math("log2", np.log2, lambda x, y: 1 / (x * math.log(2)))
define_math("log10", np.log10, lambda x, y: 1 / (x * math.log(10)))
sin = define("sin", wave(np.sin), lambda x, y: cos(x), floats=True)
cos = define("cos", wave(np.cos), lambda x, y: -sin(x), floats=True)
define("tan", evaluate_tan, lambda x, y: y * y + 1, floats=True)
define_math("asin", np.arcsin, lambda x, y: rsqrt(1 - x * x))
define_math("acos", np.arccos, lambda x, y: -rsqrt(1 - x * x))
define_math("atan", np.arctan, lambda x, y: 1 / (x * x + 1))
sinh = define_math("sinh", np.sinh, lambda x, y: cosh(x))
cosh = define_math("cosh", np.cosh, lambda x, y: sinh(x), turns_at_zero=True)
tanh = define_math("tanh", np.tanh, lambda x, y: 1 - y * y)
define_math("asinh", np.arcsinh, lambda x, y: rsqrt(x * x + 1))
define_math("acosh", np.arccosh, lambda x, y: rsqrt(x * x - 1))
define_math("atanh", np.arctanh, lambda x, y: 1 / (1 - x * x))
erf = define_math(
    "erf", scipy.special.erf, lambda x, y: exp(-x * x) * (2 / math.sqrt(math.pi))
)
sigmoid = define_math(
    "sigmoid",
    lambda x: np.exp(np.minimum(x, 0)) / (1 + np.exp(-abs(x))),
    lambda x, y: y * (1 - y),
)
square = UNARY["square"] = lambda x: x * x
UNARY["reciprocal"] = lambda x: 1 / x

for name in ("less", "less_equal", "greater", "greater_equal"):
    define(name, predicate(getattr(np, name)), arity=2)
equal = define("equal", evaluate_equal, takes=dtypes.ALL, arity=2)
not_equal = BINARY["not_equal"] = lambda x, y: ~equal(x, y)
for name in ("isnan", "isinf", "isfinite"):
    define(name, predicate(getattr(np, name), turns_at_zero=True), arity=1)
define("signbit", unless_zero(predicate(np.signbit), 0), takes=FLOATS, arity=1)
for name in ("and", "or", "xor"):
    bitwise = only_at_points(getattr(np, f"bitwise_{name}"))
    define(f"bitwise_{name}", bitwise, takes=[*INTEGERS, "bool"], arity=2)
    logical = predicate(getattr(np, f"logical_{name}"))
    define(f"logical_{name}", logical, takes=["bool"], arity=2)
define("bitwise_invert", only_at_points(np.invert), takes=[*INTEGERS, "bool"], arity=1)
define("logical_not", predicate(np.logical_not), takes=["bool"], arity=1)
define("bitwise_left_shift", shift(np.left_shift), takes=INTEGERS, arity=2)
define("bitwise_right_shift", shift(np.right_shift), takes=INTEGERS, arity=2)


def add_operator(name, function):
    def update(x, y):
        result = function(x, y)
        if (result.dtype, result.shape) != (x.dtype, x.shape):
            raise TypeError("the result does not fit in place")
        x.write(x.get_places(), result)
        return x

    setattr(Tensor, f"__{name}__", function)
    setattr(Tensor, f"__r{name}__", lambda x, y: function(y, x))
    setattr(Tensor, f"__i{name}__", update)


add_operator("add", add)
add_operator("sub", subtract)
add_operator("mul", multiply)
add_operator("truediv", divide)
add_operator("and", BINARY["bitwise_and"])
Tensor.__lt__, Tensor.__le__ = BINARY["less"], BINARY["less_equal"]
Tensor.__gt__, Tensor.__ge__ = BINARY["greater"], BINARY["greater_equal"]
Tensor.__neg__, Tensor.__invert__ = negative, UNARY["bitwise_invert"]
