"""Runs a program on Latten, and compares what it reads with the predictions."""

import hashlib
import re

import latten as lt
import numpy as np
from program import Round
from reference import dtypes


class Mismatch(Exception):
    pass


def upload(given):
    # NumPy has no bfloat16.
    carrier = "float32" if given.dtype == "bfloat16" else given.dtype
    x = lt.asarray(given.values.astype(carrier))
    if carrier != given.dtype:
        x = lt.astype(x, lt.bfloat16)
        lt.materialize(x)
    return x.requires_grad_() if given.is_leaf else x


def download(x):
    if x.dtype == lt.bfloat16:
        x = lt.astype(x.detach(), lt.float32)
    return np.array(x.detach())


def compare(x, expected):
    """Gives a hash of the bits, in which all NaNs are alike."""
    if (x.dtype, x.shape) != (getattr(lt, expected.dtype), expected.low.shape):
        raise Mismatch(f"{x.dtype}{x.shape}, not {expected.dtype}{expected.low.shape}")
    values = download(x).astype(dtypes.holder(expected.dtype))
    wrong = ~expected.accepts(values)
    if wrong.any():
        first = tuple(np.argwhere(wrong)[0].tolist())
        raise Mismatch(
            f"{np.count_nonzero(wrong)} wrong in {x.shape}; {first} is {values[first]}, "
            f"not from {expected.low[first]} to {expected.high[first]}"
        )
    if expected.dtype in dtypes.FLOATS:
        values = np.where(np.isnan(values), np.nan, values)
    return hashlib.sha1(values.tobytes()).digest()


def check_one_bit_pattern(x):
    """Computes `x` in two programs, in different orders, before it is stored."""
    turn = tuple(reversed(range(x.ndim)))
    copy, turned = lt.clone(x.detach()), lt.clone(lt.permute_dims(x.detach(), turn))
    copies = [download(copy), download(turned).T]
    if not all(np.array_equal(each, download(x), equal_nan=True) for each in copies):
        raise Mismatch("its readers see different values")


def execute(lines, names, inputs):
    """An input has no other handle, so that its memory can be reused."""
    names.update(lt=lt, data=lambda number, *_, **__: inputs.pop(number))
    exec("\n".join(lines), names)  # noqa: S102


def find_inputs(lines):
    return [int(number) for number in re.findall(r"data\((\d+)", "\n".join(lines))]


class CompiledPart:
    """Statements as a compiled function of the variables that they use."""

    def __init__(self, lines):
        self.lines = [
            line for line in lines if not line.startswith(("read", "barrier"))
        ]
        self.used = sorted(
            set(re.findall(r"\b(?:v\d+|[nks]|seed)\b", " ".join(self.lines)))
        )
        self.captured, self.function = {}, None

    def capture(self, inputs):
        """Keeps some inputs from call to call, as a model keeps its weights."""
        latest = {n: inputs.pop(n) for n in list(inputs) if n % 2}

        def describe(tensors):
            return {n: (x.shape, x.requires_grad) for n, x in tensors.items()}

        if not self.function or describe(latest) != describe(self.captured):
            self.captured, self.function = latest, lt.compile(self.record)
            return
        with lt.no_grad():
            for number, x in self.captured.items():
                x[...] = latest[number]
                x.grad = None

    def record(self, arguments, inputs):
        names = dict(arguments)
        execute(self.lines, names, inputs | self.captured)
        return {
            name: names[name] for name in self.used if name[0] == "v" and name in names
        }

    def __call__(self, names, all_inputs):
        inputs = {number: all_inputs.pop(number) for number in find_inputs(self.lines)}
        self.capture(inputs)
        arguments = {name: names[name] for name in self.used if name in names}
        for name in arguments.keys() - set(Round._fields):
            del names[name]
        names.update(self.function(arguments, inputs))


class Runner:
    def __init__(self, program, compiles):
        self.before, self.compiled, self.after = program.lines, None, []
        if compiles and {"enter()", "leave()"} <= set(program.lines):
            first, last = map(program.lines.index, ["enter()", "leave()"])
            self.before, self.after = program.lines[:first], program.lines[last + 1 :]
            self.compiled = CompiledPart(program.lines[first + 1 : last])
        self.input_numbers = find_inputs(program.lines)

    def run(self, prediction):
        """Maps the number of each read, and of the tensor in it, to a hash."""
        hashes = {}

        def read(number, *tensors):
            if number % 4 == 0:
                check_one_bit_pattern(tensors[0])
            lt.materialize(*tensors)
            for place, x in enumerate(tensors):
                try:
                    hashes[number, place] = compare(x, prediction.reads[number][place])
                except Mismatch as error:
                    raise Mismatch(
                        f"{prediction.numbers}, tensor {place} of read {number}: {error}"
                    ) from None

        lt.random.seed(prediction.numbers.seed)
        inputs = {n: upload(prediction.inputs[n]) for n in self.input_numbers}
        names = prediction.numbers._asdict() | {"read": read, "barrier": lt.barrier}
        names |= dict.fromkeys(["enter", "leave"], lambda: None)
        execute(self.before, names, inputs)
        if self.compiled:
            self.compiled(names, inputs)
            execute(self.after, names, inputs)
        return hashes
