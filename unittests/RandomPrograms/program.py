"""A program as text, and what the reference says that it should read."""

import ast
import dataclasses
import typing

import numpy as np
import reference
from reference import bounds, dtypes, tensor

# What the reference raises for a statement that is wrong, or that it does not model.
REJECTIONS = (ValueError, TypeError, IndexError, ZeroDivisionError, OverflowError)


class Round(typing.NamedTuple):
    """One run of a program: a size, an offset, a number, and the seed of its data."""

    n: int
    k: int
    s: float
    seed: int


@dataclasses.dataclass
class Program:
    """Python statements, which see `lt`, a round's numbers, and these functions:

    `data(number, dtype, shape, kind)` is an input, `read(number, *tensors)` checks
    values, and `barrier()` is Latten's. The mode `compile` makes a function of the
    statements between `enter()` and `leave()`.
    """

    rounds: list[Round]
    lines: list[str]

    def __str__(self):
        return "\n".join([str([tuple(each) for each in self.rounds]), *self.lines, ""])

    @staticmethod
    def parse(text):
        rounds, *lines = [line for line in text.splitlines() if line[:1] not in "#"]
        return Program([Round(*each) for each in ast.literal_eval(rounds)], lines)

    def predict(self):
        predictions = [Prediction(each) for each in self.rounds]
        for prediction in predictions:
            for line in self.lines:
                prediction.run(line)
        return predictions


class Input(typing.NamedTuple):
    dtype: str
    values: np.ndarray
    is_leaf: bool


def draw(generator, dtype, shape, kind):
    """`kind` names a distribution, or is the size of an axis to index."""
    if isinstance(kind, int):
        return generator.integers(-kind * dtype.startswith("int"), kind, shape)
    if dtype == "bool":
        return generator.random(shape) < (0.1 if kind == "wild" else 0.6)
    if dtype in dtypes.INTEGERS and kind == "wild":
        return generator.integers(*dtypes.whole_range(dtype), shape, dtype, True)
    if dtype in dtypes.INTEGERS or kind == "whole":
        return generator.integers(-3 * (not dtype.startswith("u")), 4, shape)
    values = np.asarray(generator.normal(size=shape))
    if kind == "wild" and values.size:
        odd = [np.inf, -np.inf, np.nan, 0, -0.0, 1e-40, 200, -200]
        values.flat[generator.integers(values.size, size=3)] = generator.choice(odd, 3)
    return abs(values) + 0.5 if kind == "positive" else values


class Prediction:
    """One round on the reference."""

    def __init__(self, numbers):
        self.numbers, self.inputs, self.reads = numbers, {}, {}
        self.names = {
            **numbers._asdict(),
            **dict.fromkeys(["barrier", "enter", "leave"], lambda: None),
            "lt": reference.lt,
            "data": self.make_input,
            "read": self.note_read,
        }

    def make_input(self, number, dtype, shape, kind, leaf=False):
        bounds.check_size(shape)
        generator = np.random.default_rng([self.numbers.seed, number])
        values = dtypes.convert(draw(generator, dtype, shape, kind), dtype)
        self.inputs[number] = Input(dtype, values, leaf)
        result = tensor.Tensor(bounds.Bounds(dtype, values))
        return result.requires_grad_() if leaf else result

    def note_read(self, number, *tensors):
        self.reads[number] = [x.values for x in tensors]

    def run(self, line):
        with np.errstate(all="ignore"):
            exec(line, self.names)  # noqa: S102
