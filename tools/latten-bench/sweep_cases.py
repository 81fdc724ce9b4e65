"""The cases of sweep.py. Sizes are odd, so that every kernel has a tail."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import latten as lt
import torch
import torch.nn.functional as nn

Function = Callable[..., Any]
FLOATS = ["float32", "float64", "float16", "bfloat16"]
INTEGERS = ["int8", "int32", "int64"]


@dataclass(frozen=True)
class Operand:
    shape: tuple[int, ...]
    dtype: str = "float32"
    # If not 0, the elements are whole numbers below this.
    below: int = 0


@dataclass(frozen=True)
class Case:
    name: str
    operands: list[Operand]
    ours: Function
    theirs: Function


def case(
    name: str, operands: list[Operand], ours: Function, theirs: Function | None = None
) -> Case:
    shapes = " ".join("x".join(map(str, x.shape)) for x in operands[:2])
    return Case(f"{name} {operands[0].dtype} {shapes}", operands, ours, theirs or ours)


def numbers(dtype: str, *shape: int) -> Operand:
    return Operand(shape, dtype, 0 if dtype in FLOATS else 100)


def list_matrices(size: int) -> list[tuple[int, int]]:
    """Square, and narrow both ways."""
    side = int(size**0.5) | 1
    shapes = [(side, side), *((size // n | 1, n) for n in (3, 19))]
    return [*shapes, *((columns, rows) for rows, columns in shapes[1:])]


def list_pointwise(size: int) -> Iterator[Case]:
    for dtype in FLOATS + INTEGERS:
        x = numbers(dtype, size)
        yield case("add", [x, x], lambda a, b: a + b)
        yield case("less", [x, x], lambda a, b: a < b)
        yield case(
            "cast", [x], lambda a: lt.astype(a, lt.int16), lambda a: a.to(torch.int16)
        )
        if dtype in INTEGERS:
            yield case("floor_divide", [x], lambda a: a // 7)
            continue
        yield case("divide", [x], lambda a: a / 7)
        for name in "exp", "tanh", "sin", "erf", "sigmoid":
            yield case(name, [x], getattr(lt, name), getattr(torch, name))
        yield case("log", [Operand((size,), dtype, 99)], lt.log1p, torch.log1p)
        yield case("pow", [Operand((size,), dtype, 99)], lambda a: a**0.7)
        yield case("gelu", [x], lt.nn.gelu, nn.gelu)
        yield case("relu", [x], lt.nn.relu, nn.relu)


def list_layouts(size: int) -> Iterator[Case]:
    for dtype, (rows, columns) in product(["float32", "int8"], list_matrices(size)):
        x = numbers(dtype, rows, columns)
        yield case(
            "transpose", [x], lambda a: lt.clone(a.T), lambda a: a.T.contiguous()
        )
        yield case(
            "add_transposed", [x, numbers(dtype, columns, rows)], lambda a, b: a + b.T
        )
        yield case("add_strided", [x], lambda a: a[::2, ::2] + 1)
        yield case("add_row", [x, numbers(dtype, columns)], lambda a, b: a + b)
        yield case("add_column", [x, numbers(dtype, rows, 1)], lambda a, b: a + b)
        yield case(
            "concat",
            [x],
            lambda a: lt.concat([a, a], axis=1),
            lambda a: torch.cat([a, a], 1),
        )


def list_reductions(size: int) -> Iterator[Case]:
    side = int(size ** (1 / 3)) | 1
    theirs = {"max": torch.amax}
    for shape in [(size,), *list_matrices(size), (side, side, side)]:
        x = Operand(shape)
        for axis in range(len(shape)):
            for name in "sum", "max", "argmax":
                yield case(
                    f"{name}/{axis}",
                    [x],
                    partial(getattr(lt, name), axis=axis),
                    partial(theirs.get(name, getattr(torch, name)), dim=axis),
                )
            yield case(
                f"var/{axis}",
                [x],
                partial(lt.var, axis=axis),
                partial(torch.var, dim=axis, correction=0),
            )
            yield case(
                f"softmax/{axis}",
                [x],
                partial(lt.nn.softmax, axis=axis),
                partial(torch.softmax, dim=axis),
            )
            yield case(
                f"cumsum/{axis}",
                [x],
                partial(lt.cumulative_sum, axis=axis),
                partial(torch.cumsum, dim=axis),
            )
    for dtype, axis in product(FLOATS[1:] + INTEGERS, (0, 1)):
        x = numbers(dtype, *list_matrices(size)[0])
        yield case(
            f"sum/{axis}", [x], partial(lt.sum, axis=axis), partial(torch.sum, dim=axis)
        )
        yield case(
            f"max/{axis}",
            [x],
            partial(lt.max, axis=axis),
            partial(torch.amax, dim=axis),
        )


def list_indexing(size: int) -> Iterator[Case]:
    for shape in [(size,), *list_matrices(size)[:3]]:
        x = Operand(shape)
        for axis, length in enumerate(shape):
            line, places = (Operand(s, "int64", length) for s in [(length,), shape])
            yield case(
                f"take/{axis}",
                [x, line],
                partial(lt.take, axis=axis),
                lambda a, i, axis=axis: torch.index_select(a, axis, i),
            )
            yield case(
                f"gather/{axis}",
                [x, places],
                partial(lt.take_along_axis, axis=axis),
                lambda a, i, axis=axis: torch.gather(a, axis, i),
            )
            yield case(
                f"scatter_add/{axis}",
                [x, places],
                lambda a, i, axis=axis: lt.scatter_add(a, axis, i, a),
                lambda a, i, axis=axis: torch.scatter_add(a, axis, i, a),
            )
            if size <= 2e6:
                yield case(
                    f"sort/{axis}",
                    [x],
                    partial(lt.sort, axis=axis),
                    lambda a, axis=axis: torch.sort(a, axis).values,
                )
        yield case("mask", [x], lambda a: a[a > 0])


def list_products() -> Iterator[Case]:
    sizes = [
        (3, 3, 3), (17, 19, 23), (97, 101, 103), (511, 513, 515), (1, 1531, 2049),
        (2049, 1531, 1), (5, 1531, 2049), (2049, 1531, 5), (33, 4099, 35),
        (4099, 7, 1025), (129, 771, 3073),
    ]  # fmt: skip
    for dtype, (m, k, n) in product(["float32", "float64", "bfloat16"], sizes):
        left, right = Operand((m, k), dtype), Operand((k, n), dtype)
        yield case("matmul", [left, right], lambda a, b: a @ b)
        yield case("matmul_nt", [left, Operand((n, k), dtype)], lambda a, b: a @ b.T)
        yield case("matmul_tn", [Operand((k, m), dtype), right], lambda a, b: a.T @ b)
    for batch, side in (10001, 3), (2001, 9), (301, 33), (21, 129):
        x = Operand((batch, side, side))
        yield case("batched_matmul", [x, x], lambda a, b: a @ b)
    for shape, causal in product(
        [(65, 4, 17, 16), (3, 5, 197, 64), (1, 2, 2049, 80)], (False, True)
    ):
        yield case(
            "causal_attention" if causal else "attention",
            [Operand(shape)] * 3,
            partial(lt.nn.attention, causal=causal),
            partial(nn.scaled_dot_product_attention, is_causal=causal),
        )


def list_images() -> Iterator[Case]:
    layers: list[tuple[tuple[int, ...], tuple[int, ...], dict[str, int]]] = [
        ((1, 3, 225, 225), (64, 3, 7, 7), {"padding": 3, "stride": 2}),
        ((3, 37, 29, 31), (70, 37, 3, 3), {"padding": 1}),
        ((9, 32, 33, 33), (32, 32, 3, 3), {}),
        ((2, 64, 57, 57), (128, 64, 3, 3), {"padding": 1, "stride": 2}),
        ((2, 64, 57, 57), (128, 64, 1, 1), {}),
        ((1, 512, 7, 7), (512, 512, 3, 3), {"padding": 1}),
        ((2, 96, 57, 57), (96, 1, 3, 3), {"padding": 1, "groups": 96}),
        ((63, 1, 29, 29), (6, 1, 5, 5), {}),
    ]
    for image, weight, options in layers:
        yield case(
            "conv2d",
            [Operand(image), Operand(weight)],
            partial(lt.nn.conv2d, **options),
            partial(nn.conv2d, **options),
        )
    for name, window in product(["max_pool2d", "avg_pool2d"], [(2, 2, 0), (3, 2, 1)]):
        options = dict(zip(["kernel_size", "stride", "padding"], window, strict=True))
        yield case(
            f"{name}/{window[0]}",
            [Operand((3, 64, 113, 113))],
            partial(getattr(lt.nn, name), **options),
            partial(getattr(nn, name), **options),
        )


def list_cases(most: float) -> Iterator[Case]:
    for size in 1, 1001, 100_003, 1_500_007, 9_999_991, 99_999_989:
        if size <= most:
            for family in list_pointwise, list_layouts, list_reductions, list_indexing:
                if size > 1 or family is list_pointwise:
                    yield from family(size)
    yield from list_products()
    yield from list_images()
