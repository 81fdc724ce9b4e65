"""Derives Coefficients.h by weighted minimax fits. Needs mpmath and NumPy.

Usage: python fit.py | clang-format --assume-filename=Coefficients.h > Coefficients.h
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from mpmath import mp

Number: TypeAlias = Any
Function: TypeAlias = Callable[[Number], Number]

mp.prec = 256
PRECISIONS = (24, 53)
GRID_POINTS = 400
MAX_EXCHANGES = 50


@dataclass
class Fit:
    """A polynomial P that minimizes max |weight * (P - target)| on [low, high]."""

    name: str
    comment: str
    target: Function
    weight: Function
    low: Number
    high: tuple[Number, Number]  # For f32 and f64, like `terms`.
    terms: tuple[int, int]


def rounded(value: Number, bits: int) -> Number:
    with mp.workprec(bits):
        return +value


def alternating_peaks(errors: list[Number], count: int, floor: Number) -> list[int]:
    """Indices of `count` extrema above `floor` whose signs alternate."""
    peaks: list[int] = []
    for i, error in enumerate(errors):
        if abs(error) < floor:
            continue
        if not peaks or (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(i)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = i
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def remez(
    xs: list[Number], ys: list[Number], weights: list[Number], terms: int
) -> list[Number]:
    """The exchange algorithm on a grid. Returns the constant term first."""
    peaks = [(2 * i + 1) * len(xs) // (2 * terms + 3) for i in range(terms + 1)]
    for _ in range(MAX_EXCHANGES):
        rows = [
            [xs[p] ** k for k in range(terms)] + [(-1) ** i / weights[p]]
            for i, p in enumerate(peaks)
        ]
        *result, level = mp.lu_solve(rows, [ys[p] for p in peaks])
        errors = [
            w * (mp.polyval(result[::-1], x) - y)
            for x, y, w in zip(xs, ys, weights, strict=True)
        ]
        if max(map(abs, errors)) < 1.01 * abs(level):
            return list(result)
        peaks = alternating_peaks(errors, terms + 1, 0.999 * abs(level))
    raise ArithmeticError("the exchange did not converge")


def solve(fit: Fit, column: int) -> tuple[list[Number], Number]:
    """Rounds one coefficient at a time, so that the rest absorb its error."""
    span = fit.high[column] - fit.low
    xs = [
        fit.low + span * mp.sin(mp.pi * (i + 0.5) / (2 * GRID_POINTS)) ** 2
        for i in range(GRID_POINTS)
    ]
    ys = [fit.target(x) for x in xs]
    weights = [abs(fit.weight(x)) for x in xs]
    result = []
    for terms in range(fit.terms[column], 0, -1):
        result.append(rounded(remez(xs, ys, weights, terms)[0], PRECISIONS[column]))
        ys = [(y - result[-1]) / x for x, y in zip(xs, ys, strict=True)]
        weights = [abs(w * x) for x, w in zip(xs, weights, strict=True)]
    return result, max(abs(w * y) for y, w in zip(ys, weights, strict=True))


def solve_rational_erf() -> tuple[list[float], list[float], float]:
    """Fits P and Q in erf(x) = N / (N + Q(x)^2), with N = x + x^3 P(x^2), for f32.

    That is not linear in them, so this takes Gauss-Newton steps under Lawson's
    weights, from the best start that a search over the degrees found.
    """
    xs = 4 * np.sin(np.pi * (np.arange(GRID_POINTS) + 0.5) / (2 * GRID_POINTS)) ** 2
    ys = np.array([float(mp.erf(x)) for x in xs])
    # erf(4) stands for every larger x, so it has to round to exactly 1.
    emphasis = np.where(xs > 3.97, 8, 1)
    odd_powers = xs[:, None] ** np.arange(3, 11, 2)
    powers = xs[:, None] ** np.arange(7)
    p = [0.17, 0.049, 0.0036, 0.00038]
    q = [0.9414, -0.5311, 0.087, -0.04111, 0.02797, -0.006846, 0.0005556]
    values = np.array(q + p)
    weights = np.ones(GRID_POINTS)
    free = list(range(len(values)))
    for next_to_round in [0, 1, 7, 2, 3, 8, 4, 5, 9, 6, 10]:
        for step in range(300):
            root = powers @ values[: len(q)]
            numerator = xs + odd_powers @ values[len(q) :]
            total = numerator + root**2
            errors = emphasis * (numerator / total / ys - 1)
            if step > 10:
                weights *= np.abs(errors)
                weights = weights / weights.max() + 1e-6
            slopes = np.vstack(
                [-2 * numerator * root * powers.T, root**2 * odd_powers.T]
            ) / (total**2 * ys / emphasis)
            scale = np.sqrt(weights)
            values[free] -= np.linalg.lstsq((slopes[free] * scale).T, errors * scale)[0]
        values[next_to_round] = np.float32(values[next_to_round])
        free.remove(next_to_round)
    return list(values[len(q) :]), list(values[: len(q)]), np.abs(errors).max()


def odd_fit(
    name: str,
    formula: str,
    function: Function,
    limits: tuple[Number, Number],
    terms: tuple[int, int],
) -> Fit:
    """Fits function(x) = x + x^3 P(x^2) for relative error."""
    return Fit(
        name,
        f"{formula} = x + x^3 P(x^2)",
        lambda s: (function(mp.sqrt(s)) / mp.sqrt(s) - 1) / s,
        lambda s: s * mp.sqrt(s) / function(mp.sqrt(s)),
        0,
        (limits[0] ** 2, limits[1] ** 2),
        terms,
    )


def fits() -> list[Fit]:
    # The margins cover a reduction that rounds to the second nearest multiple.
    exp_limit = mp.ln2 / 2 + 0.0001
    log_limit = 3 - 2 * mp.sqrt(2) + 0.0001
    angle_limits = (0.815, 0.786)
    angle_squares = (angle_limits[0] ** 2, angle_limits[1] ** 2)
    return [
        Fit(
            "expTail",
            "exp(x) = 1 + x + x^2 P(x)",
            lambda x: (mp.expm1(x) - x) / x**2,
            lambda x: x**2 / mp.exp(x),
            -exp_limit,
            (exp_limit, exp_limit),
            (5, 10),
        ),
        Fit(
            "expm1Tail",
            "expm1(x) = x + x^2 P(x)",
            lambda x: (mp.expm1(x) - x) / x**2,
            lambda x: x**2 / mp.expm1(x),
            -exp_limit,
            (exp_limit, exp_limit),
            (5, 10),
        ),
        odd_fit("tanhTail", "tanh(x)", mp.tanh, (exp_limit / 2,) * 2, (2, 6)),
        Fit(
            "erfExponent",
            "erf(x) = -expm1(x P(x))",
            lambda x: mp.log(mp.erfc(x)) / x,
            lambda x: x * mp.erfc(x) / mp.erf(x),
            0,
            (4, 6),
            (0, 24),
        ),
        Fit(
            "logTail",
            "log1p(x) = x + x^2 P(x)",
            lambda x: (mp.log1p(x) - x) / x**2,
            lambda x: x**2 / mp.log1p(x),
            mp.sqrt(0.5) - 1.0001,
            (mp.sqrt(2) - 0.9999,) * 2,
            (8, 0),
        ),
        Fit(
            "atanhTail",
            "2 atanh(x) = 2x + x^3 P(x^2)",
            lambda s: 2 * (mp.atanh(mp.sqrt(s)) / mp.sqrt(s) - 1) / s,
            lambda s: s / 2,
            0,
            (log_limit**2,) * 2,
            (0, 7),
        ),
        Fit(
            "preciseAtanhTail",
            "2 atanh(x) = 2x + 2x^3 / 3 + x^5 P(x^2)",
            lambda s: 2 * (mp.atanh(mp.sqrt(s)) / mp.sqrt(s) - 1 - s / 3) / s**2,
            lambda s: s**2 / 2,
            0,
            (log_limit**2,) * 2,
            (3, 7),
        ),
        odd_fit("sinTail", "sin(x)", mp.sin, angle_limits, (3, 6)),
        Fit(
            "cosTail",
            "cos(x) = 1 + x^2 P(x^2)",
            lambda s: (mp.cos(mp.sqrt(s)) - 1) / s,
            lambda s: s / mp.cos(mp.sqrt(s)),
            0,
            angle_squares,
            (3, 6),
        ),
        Fit(
            "cotTail",
            "x cot(x) = 1 + x^2 P(x^2)",
            lambda s: (mp.sqrt(s) * mp.cot(mp.sqrt(s)) - 1) / s,
            lambda s: mp.sqrt(s) * mp.tan(mp.sqrt(s)),
            0,
            angle_squares,
            (4, 9),
        ),
        odd_fit("asinTail", "asin(x)", mp.asin, (0.5, 0.5), (5, 12)),
        odd_fit("atanTail", "atan(x)", mp.atan, (1, 1), (8, 19)),
    ]


def split(value: Number, widths: list[int]) -> list[Number]:
    parts: list[Number] = []
    for bits in widths:
        parts.append(rounded(value - sum(parts), bits))
    return parts


def print_table(name: str, comment: str, columns: list[list[Number]]) -> None:
    print(f"/// {comment}")
    arrays = []
    for suffix, column in zip(("F32", "F64"), columns, strict=True):
        arrays.append(name + suffix if column else "{}")
        if column:
            digits = 9 if suffix == "F32" else 17
            values = ", ".join(f"{float(value):.{digits}g}" for value in column)
            print(f"inline constexpr double {name}{suffix}[] = {{{values}}};")
    print(f"inline constexpr Table {name}{{{', '.join(arrays)}}};\n")


def main() -> None:
    print("// Generated by fit.py; do not edit. Polynomials start at the constant")
    print("// term, and split constants at their largest part.\n")
    print("#ifndef LATTEN_CONVERSION_MATH_COEFFICIENTS_H")
    print("#define LATTEN_CONVERSION_MATH_COEFFICIENTS_H\n")
    print('#include "Formula.h"\n\nnamespace latten::formula {\n')
    print("// NOLINTBEGIN(modernize-use-std-numbers)\n")
    for fit in fits():
        columns, errors = [], []
        for column, terms in enumerate(fit.terms):
            values, error = solve(fit, column) if terms else ([], 0)
            columns.append(values)
            errors += [f"{float(error):.1e}"] if terms else []
        comment = f"{fit.comment}. Relative error {', '.join(errors)}."
        print_table(fit.name, comment, columns)
    p, q, error = solve_rational_erf()
    print_table("erfNumerator", "N = x + x^3 P(x^2)", [p, []])
    comment = f"erf(x) = N / (N + P(x)^2). Relative error {error:.1e}."
    print_table("erfRoot", comment, [q, []])
    for name, comment, value, count in [
        ("piParts", "pi", mp.pi, 3),
        ("ln2Parts", "log(2)", mp.ln2, 2),
        ("log10Of2Parts", "log10(2)", mp.log10(2), 2),
        ("log10OfEParts", "log10(e)", 1 / mp.ln10, 2),
        ("twoThirdsParts", "2 / 3", mp.mpf(2) / 3, 2),
    ]:
        print_table(name, comment, [split(value, [p] * count) for p in PRECISIONS])
    print_table(
        "shortLn2Parts",
        "log(2), with a first part whose product with any exponent is exact.",
        [split(mp.ln2, [16, 24]), split(mp.ln2, [42, 53])],
    )
    print("// NOLINTEND(modernize-use-std-numbers)\n")
    with mp.workprec(1400):
        words = [int(mp.ldexp(1 / mp.pi, 64 * i)) % 2**64 for i in range(20)]
    print("/// 1 / pi in base 2^64, starting with its integer part.")
    listed = ", ".join(f"0x{word:016x}" for word in words)
    print(f"inline constexpr uint64_t inversePiWords[] = {{{listed}}};\n")
    print("} // namespace latten::formula\n")
    print("#endif // LATTEN_CONVERSION_MATH_COEFFICIENTS_H")


if __name__ == "__main__":
    main()
