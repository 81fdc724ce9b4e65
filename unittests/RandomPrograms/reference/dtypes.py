"""Element types, by name. Floats of every type are held in float64."""

import numpy as np

HALVES = ["float16", "bfloat16"]
FLOATS = [*HALVES, "float32", "float64"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
ALL = [*FLOATS, *INTEGERS, "bool"]

# The distance from 1 to the next float, the least subnormal, and the largest float.
EPSILON = dict(zip(FLOATS, [2.0**-10, 2.0**-7, 2.0**-23, 2.0**-52], strict=True))
TINIEST = dict(zip(FLOATS, [2.0**-24, 2.0**-133, 2.0**-149, 2.0**-1074], strict=True))
LARGEST = dict(zip(FLOATS, [65504.0, 3.38e38, 3.4e38, 1.79e308], strict=True))


def holder(dtype):
    return "float64" if dtype in FLOATS else dtype


def whole_range(dtype):
    if dtype in INTEGERS:
        return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    return np.array([False, True] if dtype == "bool" else [-np.inf, np.inf])


def to_float(dtype):
    return dtype if dtype in FLOATS else "float32"


def computed_in(dtype):
    return "float32" if dtype in HALVES else dtype


def promote(a, b):
    if a == b:
        return a
    if (a in FLOATS) != (b in FLOATS):
        return a if a in FLOATS else b
    if a in FLOATS:
        return max(computed_in(a), computed_in(b))
    common = np.promote_types(a, b).name
    if common in FLOATS:
        raise TypeError("uint64 has no common type with a signed integer")
    return common


def convert(values, dtype):
    """Rounds to a float, or truncates to an integer and saturates."""
    values = np.asarray(values)
    if dtype == "bfloat16":
        values = values.astype("float64")
        step = np.ldexp(1.0, np.maximum(np.frexp(values)[1], -125) - 8)
        return (np.round(values / step) * step).astype("float32").astype("float64")
    if dtype in INTEGERS and values.dtype.kind == "f":
        least, most = whole_range(dtype)
        inside = np.clip(np.nan_to_num(values), least, np.nextafter(most + 1.0, 0))
        return np.where(values >= most, most, inside.astype(dtype))
    return values.astype(dtype, copy=False).astype(holder(dtype), copy=False)
