# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %{python} %s %{binary}/include/latten/Ops/Ops.inc '%{run-upstream}'
"""Runs each primitive on each type through the JIT and through linalg.

The two must give the same bits. Ops that may reorder their terms get small
integers, so that every order gives the exact result.
"""

import math
import random
import re
import struct
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import npy

Shape = tuple[int, ...]

# NumPy's name for each element type.
CODES = {
    "i1": "b1",
    **{f"i{8 * size}": f"i{size}" for size in (1, 2, 4, 8)},
    **{f"ui{8 * size}": f"u{size}" for size in (1, 2, 4, 8)},
    **{f"f{8 * size}": f"f{size}" for size in (2, 4, 8)},
    "bf16": "V2",
}
INFINITY = {"f16": 0x7C00, "bf16": 0x7F80, "f32": 0xFF << 23, "f64": 0x7FF << 52}
TYPE_SETS = {
    "Any": set(CODES),
    "Number": set(CODES) - {"i1"},
    "Float": set(INFINITY),
    "Bits": set(CODES) - set(INFINITY),
    "Integer": set(CODES) - set(INFINITY) - {"i1"},
    "Word": {"ui64"},
}
POINTWISE = re.compile(r'"(\w+)", OpClass::Pointwise, TypeSet::(\w+),.*?infer(\w+)(.*)')


@dataclass(frozen=True)
class Tensor:
    element: str
    shape: Shape

    def __str__(self) -> str:
        return f"tensor<{'x'.join([*map(str, self.shape), self.element])}>"

    @property
    def width(self) -> int:
        return int(CODES[self.element][1])

    def encode(self, value: int) -> bytes:
        if self.element == "bf16":
            return struct.pack("<f", value)[2:]
        if self.element in INFINITY:
            return struct.pack({2: "<e", 4: "<f", 8: "<d"}[self.width], value)
        if self.element == "i1":
            return bytes([value > 0])
        return value.to_bytes(self.width, "little", signed=True)

    def fill(self, values: list[int], noise: float = 0) -> bytes:
        """Elements drawn from `values`, and a share of arbitrary bit patterns."""
        return b"".join(
            random.randbytes(self.width)
            if self.element != "i1" and random.random() < noise
            else self.encode(random.choice(values))
            for _ in range(math.prod(self.shape))
        )

    def normalize(self, word: int) -> int | None:
        """The bits of one element, or None for any NaN."""
        magnitude = word % 2 ** (8 * self.width - 1)
        is_nan = magnitude > INFINITY.get(self.element, magnitude)
        return None if is_nan else word % 2 ** (8 * self.width)


def list_pointwise(table: str, t: Tensor) -> Iterator[tuple[str, Tensor]]:
    flags = Tensor("i1", t.shape)
    for name, types, rule, operands in POINTWISE.findall(table):
        if (name, t.element) == ("copysign", "bf16"):
            continue  # LLVM 22 miscompiles the linalg version; see docs/tools.md.
        if rule in {"Pointwise", "Compare"} and t.element in TYPE_SETS[types]:
            names = ["%a", "%b", "%c"][: operands.count("Arity::") - 1]
            yield f"{name} {', '.join(names)} : {t}", flags if rule == "Compare" else t
    yield f"select %flags, %a, %b : {flags}, {t}", t
    for element in CODES:
        target = Tensor(element, t.shape)
        yield f"cast %a to {element} : {t}", target
        if target.width == t.width and "i1" not in (element, t.element):
            yield f"bitcast %a to {element} : {t}", target


def list_structural(x: Tensor, y: Tensor, i: Tensor) -> Iterator[tuple[str, Tensor]]:
    def to(op: str, *shape: int) -> tuple[str, Tensor]:
        result = Tensor(x.element, shape)
        return f"{op} : {x} -> {result}", result

    yield to("reshape %x to [19, 30]", 19, 30)
    yield to("permute %x by [2, 0, 1]", 19, 5, 6)
    yield to("broadcast %x to [2, 5, 6, 19]", 2, 5, 6, 19)
    yield to("slice %x starts [4, 2, 18] sizes [3, 1, 9] steps [-2, 7, -2]", 3, 1, 9)
    yield to("window %x offset 500 shape [2, 3, 17] strides [0, 1, -20]", 2, 3, 17)
    yield to("max %x over [0]", 6, 19)
    yield to("min %x over [0, 2]", 6)
    yield f"detach %x : {x}", x
    joined = Tensor(x.element, (5, 12, 19))
    yield f"concat %x, %x axis 1 : {x}, {x} -> {joined}", joined
    yield f"write %y into %x offset 569 strides [-114, -1, -19] : {y} into {x}", x
    for axis in range(3):
        yield f"gather %x[%i] axis {axis} : {x}, {i}", x
        yield f"scatter %z into %x[%i] axis {axis} : {x} into {x}, {i}", x
    if x.element == "i1":
        return
    yield to("sum %x over [2]", 5, 6)
    yield to("sum %x over [0, 1, 2]")
    yield to(f"sum %x times %z : {x} over [1]", 5, 19)
    yield to("prod %x over [0]", 6, 19)
    yield f"scatter %z into %x[%i] axis 2 accumulate : {x} into {x}, {i}", x
    for axis in range(3):
        yield f"cumsum %x axis {axis} : {x}", x
    if x.element == "i64":
        yield f"sort %x : {x}", x
    product = Tensor(x.element, (5, 6, 6))
    yield f"matmul %x, %y : {x}, {y} -> {product}", product


def define(inputs: dict[str, Tensor], cases: list[tuple[str, Tensor]]) -> str:
    arguments = ", ".join(f"%{name}: {tensor}" for name, tensor in inputs.items())
    types = ", ".join(str(tensor) for _, tensor in cases)
    values = ", ".join(f"%r{n}" for n in range(len(cases)))
    body = "".join(f"%r{n} = lazy.{op}\n" for n, (op, _) in enumerate(cases))
    return f"func.func @f({arguments}) -> ({types}) {{\n{body}return {values} : {types}\n}}\n"


def drive(inputs: list[tuple[Tensor, bytes]], results: list[Tensor]) -> str:
    """A `main` that calls `f` and prints the bits of each result."""
    lines = ["func.func private @printMemrefI64(tensor<*xi64>)", "func.func @main() {"]
    for n, (tensor, data) in enumerate(inputs):
        bits = Tensor(f"i{8 * tensor.width}", tensor.shape)
        cast = "cast" if tensor.element == "i1" else "bitcast"
        lines += [
            f'%data{n} = arith.constant dense<"0x{data.hex()}"> : {bits}',
            f"%in{n} = lazy.{cast} %data{n} to {tensor.element} : {bits}",
        ]
    operands = ", ".join(f"%in{n}" for n in range(len(inputs)))
    types = [", ".join(map(str, side)) for side in ([t for t, _ in inputs], results)]
    lines += [f"%r:{len(results)} = call @f({operands}) : ({types[0]}) -> ({types[1]})"]
    for n, tensor in enumerate(results):
        bits = Tensor(f"i{8 * tensor.width}", tensor.shape)
        words = Tensor("i64", tensor.shape)
        cast = "cast" if tensor.element == "i1" else "bitcast"
        lines += [
            f"%bits{n} = lazy.{cast} %r#{n} to {bits.element} : {tensor}",
            f"%words{n} = lazy.cast %bits{n} to i64 : {bits}",
            f"%any{n} = tensor.cast %words{n} : {words} to tensor<*xi64>",
            f"call @printMemrefI64(%any{n}) : (tensor<*xi64>) -> ()",
        ]
    return "\n".join([*lines, "return", "}"])


def run_jit(
    program: str, inputs: list[tuple[Tensor, bytes]], results: list[Tensor]
) -> list[list[int]]:
    command = ["latten-run", "-"]
    for n, (tensor, data) in enumerate(inputs):
        header = npy.describe("<" + CODES[tensor.element], tensor.shape)
        Path(f"in{n}.npy").write_bytes(npy.encode(header, data))
        command.append(f"--input=in{n}.npy")
    command += [f"--output=out{n}.npy" for n in range(len(results))]
    subprocess.run(command, input=program, text=True, check=True)
    words = []
    for n, tensor in enumerate(results):
        data = npy.decode(Path(f"out{n}.npy").read_bytes())[1]
        layout = {1: "<B", 2: "<H", 4: "<I", 8: "<Q"}[tensor.width]
        words.append([word for (word,) in struct.iter_unpack(layout, data)])
    return words


def run_upstream(program: str, runner: str) -> list[list[int]]:
    command = f"latten-opt --lazy-to-linalg --lazy-expand-math | {runner}"
    printed = subprocess.check_output(command, input=program, shell=True, text=True)
    return [
        [int(word) for word in re.findall(r"-?\d+", text.partition("data =")[2])]
        for text in printed.split("Unranked")[1:]
    ]


def find_mismatches(element: str, table: str, runner: str) -> Iterator[str]:
    t = Tensor(element, (3, 37))
    flags = Tensor("i1", t.shape)
    x, y = Tensor(element, (5, 6, 19)), Tensor(element, (5, 19, 6))
    i = Tensor("i64", x.shape)
    small = [-3, -2, -1, 1, 2, 3]
    inputs = {
        **{name: (t, t.fill([0, *small], noise=0.5)) for name in "abc"},
        **{name: (v, v.fill(small)) for name, v in zip("xyz", (x, y, x), strict=True)},
        "flags": (flags, flags.fill([0, 1])),
        "i": (i, i.fill(list(range(-1, 21)))),
    }
    cases = [*list_pointwise(table, t), *list_structural(x, y, i)]
    program = define({name: tensor for name, (tensor, _) in inputs.items()}, cases)
    signature = list(inputs.values()), [tensor for _, tensor in cases]
    Path(f"{element}.mlir").write_text(program, encoding="utf-8")

    jit = run_jit(program, *signature)
    upstream = run_upstream(program + drive(*signature), runner)
    for (op, tensor), ours, theirs in zip(cases, jit, upstream, strict=True):
        for n, (our, their) in enumerate(zip(ours, theirs, strict=True)):
            if tensor.normalize(our) != tensor.normalize(their):
                yield f"{op}: element {n} is {our:#x}, but {their:#x} through linalg"
                break


def main() -> int:
    table = Path(sys.argv[1]).read_text(encoding="utf-8")
    assert POINTWISE.search(table), "the op table's format has changed"
    random.seed(0)
    mismatches = [m for e in CODES for m in find_mismatches(e, table, sys.argv[2])]
    print(*mismatches, sep="\n")
    return 1 if mismatches else 0


if __name__ == "__main__":
    sys.exit(main())
