"""Makes a random program from a seed.

A step proposes statements with little care for types and shapes, since the writer
rejects those that are wrong in any round.
"""

import contextlib
import math
import random

from program import Round
from reference import dtypes, pointwise, reductions
from themes import STEPS, THEMES
from writer import Rejected, Writer

NUMBERS = [0, 1, 2, 3, -1, 0.5, -1.5, 0.25]
ACTIVATIONS = [
    "relu",
    "relu",
    "relu6",
    "hardtanh",
    "hardsigmoid",
    "hardswish",
    "leaky_relu",
    "elu",
    "silu",
    "softplus",
    "mish",
    "logsigmoid",
    "gelu",
]
REDUCTIONS = [
    "sum",
    "sum",
    "sum",
    "sum",
    "max",
    "max",
    "min",
    "argmax",
    "argmin",
    "any",
    "all",
    "count_nonzero",
    "prod",
    "mean",
    "mean",
    "var",
    "std",
    "logsumexp",
]
SCANS = ["cumulative_sum"] * 4 + ["cumulative_prod", "sort", "argsort"]
assert set(REDUCTIONS + SCANS + ["matmul"]) == set(reductions.FUNCTIONS)


def listed(items):
    return "(" + "".join(f"{item}, " for item in items).removesuffix(" ") + ")"


class Generator(random.Random):
    def __init__(self, seed, themes=None):
        super().__init__(seed)
        themes = [theme for theme in THEMES if not themes or theme.name in themes]
        (self.theme,) = self.choices(themes, [theme.weight for theme in themes])
        others = self.pick(dtypes.ALL[:-1], dtypes.FLOATS, ["float64"])
        self.dtype = "float32" if self.chance(0.6) else self.choice(others)
        self.kind = self.pick("whole", "real")
        self.leaf_rate = self.choice(self.theme.leaf_rates)
        self.drop_rate = self.choice(self.theme.drop_rates)
        # A program that drops its values late can use them twice, and still fuses.
        self.drops_late = self.chance(0.5)

    def chance(self, probability):
        return self.random() < probability

    def pick(self, *choices):
        return self.choice(choices)

    # The whole program

    def start(self):
        """Chooses the rounds, and gives the shape of the first input."""
        theme = self.theme
        while True:
            axes = self.choice(theme.shapes)
            shape = [self.choice(sizes) for sizes in axes]
            if theme.least_elements <= math.prod(shape) <= theme.most_elements:
                break
        axis = self.randrange(len(shape))
        n, others = shape[axis], math.prod(shape[:axis] + shape[axis + 1 :])
        sizes = [size for size in axes[axis] if size * others <= theme.most_elements]
        shape[axis] = "n"
        rounds = [Round(n, self.randrange(3), 2.0, 0)]
        for seed in range(1, self.pick(1, 2, theme.most_rounds, theme.most_rounds)):
            n, k, *_ = rounds[-1]
            n = self.pick(n, n, n + 1, self.choice(sizes), self.choice(sizes))
            rounds.append(Round(n, k + self.pick(0, 1, 2), self.pick(0.5, -1.5), seed))
        self.writer = Writer(rounds, int(1.1 * theme.most_elements))
        return shape

    def generate(self):
        shape = self.start()
        self.writer.define(self.data(shape, kind=self.kind))
        count = self.randint(2, self.theme.most_steps)
        enter = self.pick(0, 0, self.randrange(count))
        leave = self.pick(count - 1, self.randrange(enter, count))
        for number in range(count):
            if number == enter:
                self.writer.add("enter()")
            self.take_step()
            if number == leave:
                self.drop_old()
                self.writer.add("leave()")
        if self.leaf_rate:
            with contextlib.suppress(Rejected):
                self.differentiate(self.writer.variables[-1])
        self.read(self.writer.variables[-1])
        self.writer.add(
            f"read({self.number()}, {', '.join(self.writer.variables[-8:])})"
        )
        return self.writer.program, self.writer.predictions

    def take_step(self):
        weights = STEPS | self.theme.steps
        for _ in range(10):
            (step,) = self.choices(list(weights), list(weights.values()))
            before = self.writer.variables
            x = before[-1] if self.chance(0.65) else self.choice(before)
            with contextlib.suppress(Rejected):
                getattr(self, step)(x)
                spent = [name for name in self.writer.variables if name not in before]
                if not self.drops_late:
                    self.drop(
                        n for n in [x, *spent][:-1] if self.chance(self.drop_rate)
                    )
                return

    def drop_old(self, kept=None):
        names = [name for name in self.writer.variables[:-1] if name != kept]
        rate = self.drop_rate if self.drops_late else 0.15
        self.drop(name for name in names if self.chance(rate))

    def drop(self, names):
        if names := [name for name in names if not self.writer[name].is_leaf]:
            self.writer.add(f"del {', '.join(names)}")

    # Parts of statements

    def number(self):
        return next(self.writer.numbers)

    def size(self):
        return (
            "n"
            if self.chance(0.15) and self.writer["n"] < 3000
            else self.choice(self.theme.sizes)
        )

    def shape(self, x):
        return [f"{x}.shape[{axis}]" for axis in range(self.writer[x].ndim)]

    def require(self, x, least_rank, most_rank=8):
        if not least_rank <= self.writer[x].ndim <= most_rank:
            raise Rejected

    def axis(self, x):
        self.require(x, 1)
        return self.randrange(self.writer[x].ndim)

    def axes(self, x):
        if self.writer[x].ndim and self.chance(0.6):
            return (self.pick(-1 % self.writer[x].ndim, self.axis(x)),)
        return tuple(a for a in range(self.writer[x].ndim) if self.chance(0.6))

    def data(self, shape, dtype=None, kind=None):
        dtype = dtype or self.dtype
        kind = kind or repr("wild" if self.chance(0.06) else self.kind)
        kind = repr(kind) if kind == self.kind else kind
        leaf = ", leaf=True" * (dtype in dtypes.FLOATS and self.chance(self.leaf_rate))
        return f"data({self.number()}, {dtype!r}, {listed(shape)}, {kind}{leaf})"

    def operand(self, shape, x):
        """A new tensor to go with `x`, which may be a view or be computed."""
        dtype = self.writer[x].dtype
        dtype = self.choice(dtypes.ALL) if self.chance(0.04) else dtype
        match self.randrange(12):
            case 0 | 1 if len(shape) > 1:
                order = self.sample(range(len(shape)), len(shape))
                stored = [shape[order.index(axis)] for axis in range(len(shape))]
                return f"lt.permute_dims({self.data(stored, dtype)}, {listed(order)})"
            case 2 if shape:
                stored = self.data([*shape[:-1], f"2 * {shape[-1]} + k"], dtype)
                return stored + self.pick("[..., k::2]", f"[..., k:k + {shape[-1]}]")
            case 3:
                return f"lt.full({listed(shape)}, {self.pick(0, 1, 2)}, lt.{dtype})"
            case 4:
                stored = [self.pick(1, size) for size in shape]
                return f"lt.broadcast_to({self.data(stored, dtype)}, {listed(shape)})"
            case 5:
                return f"({self.data(shape, dtype)} {self.pick('* 2', '+ 1', '* s')})"
        name = self.writer.define(self.data(shape, dtype))
        return name

    def partner(self, x):
        """Something that broadcasts with `x`."""
        shape, own = self.shape(x), self.writer[x].shape
        others = [
            name
            for name in self.writer.variables
            if all(
                a == b or 1 in (a, b)
                for a, b in zip(self.writer[name].shape[::-1], own[::-1], strict=False)
            )
        ]
        if self.chance(1 - 0.8 ** len(others)):
            return self.choice(others)
        if self.chance(0.25):
            return self.pick("s", *map(str, NUMBERS))
        if self.chance(0.1) and shape:
            return self.pick(
                f"lt.arange({shape[-1]})",
                f"lt.eye({shape[-len(shape[-2:])]}, {shape[-1]}, 1, lt.{self.dtype})",
                f"(lt.random.uniform({listed(shape)}, lt.float32) * 0.001 + 1)",
            )
        shape = shape[self.pick(0, self.randint(0, len(shape))) :]
        return self.operand([1 if self.chance(0.2) else size for size in shape], x)

    def key(self, x):
        """Plain indices."""
        items = []
        for size, length in zip(self.writer[x].shape, self.shape(x), strict=True):
            first = self.randint(0, size // 2)
            items.append(
                self.pick(
                    *[":"] * 5,
                    f"{first}:",
                    f":{-first or None}",
                    f"{first}::{self.pick(2, 3)}",
                    f"::{self.pick(-1, -2)}",
                    f"k:k + {length} // 2",
                    self.pick("k", "-1", str(first), "None, :"),
                )
            )
        return ", ".join(items) or "..."

    def indices(self, shape, size):
        dtype = self.pick("int64", "int64", "int32", "uint32")
        return self.data(shape, dtype, kind=size)

    # Steps

    def unary(self, x):
        name = self.pick(*pointwise.UNARY, *["negative", "abs", "tanh", "exp"] * 3)
        if name.startswith(("log", "sqrt", "rsqrt", "acosh")) and self.chance(0.8):
            x = f"lt.abs({x}) + 1"
        self.writer.define(f"lt.{name}({x})")

    def binary(self, x):
        name = self.pick(*pointwise.BINARY, *["add", "subtract", "multiply"] * 12)
        self.writer.define(f"lt.{name}{listed(self.sample([x, self.partner(x)], 2))}")

    def cast(self, x):
        self.writer.define(
            f"lt.astype({x}, lt.{self.pick(self.dtype, self.choice(dtypes.ALL))})"
        )

    def select(self, x):
        a, b = self.sample([x, self.partner(x)], 2)
        self.writer.define(f"lt.where({x} > {self.partner(x)}, {a}, {b})")

    def activation(self, x):
        name = self.choice(ACTIVATIONS)
        form = ", 'tanh'" * (name == "gelu" and self.chance(0.5))
        self.writer.define(f"lt.nn.{name}({x}{form})")

    def regroup(self, x):
        """A shape with as many elements, in which neighbours are split or merged."""
        shape = self.shape(x)
        axis = self.axis(x)
        if axis and self.chance(0.5):
            shape[axis - 1 : axis + 1] = [f"{shape[axis - 1]} * {shape[axis]}"]
            return shape
        factors = [f for f in range(2, 18) if self.writer[x].size % f == 0] or [1]
        factor = self.choice(factors)
        if self.writer[x].shape[axis] % factor:
            return self.sample([factor, -1], 2)
        shape[axis : axis + 1] = self.sample([factor, f"{shape[axis]} // {factor}"], 2)
        return shape

    def view(self, x):
        shape = self.shape(x)
        match self.randrange(5):
            case 0:
                axis = self.randint(0, len(shape))
                shape.insert(axis, self.pick(1, 2, 3, self.size()))
                text = f"lt.broadcast_to(lt.expand_dims({x}, {axis}), {listed(shape)})"
            case 1:
                text = self.pick(f"lt.flip({x}, {self.axes(x)})", f"{x}.detach()")
            case 2:
                axis = self.axis(x)
                first = self.pick("k", f"{shape[axis]} // 2")
                pieces = f"lt.split({x}, [{first}, -1], {axis})"
                text = self.pick(
                    f"{pieces}[0]", f"{pieces}[1]", f"lt.concat({pieces}, {axis})"
                )
            case _:
                text = f"lt.reshape({x}, {listed(self.regroup(x))})"
        self.writer.define(text)

    def turn(self, x):
        self.require(x, 2)
        order = self.sample(range(self.writer[x].ndim), self.writer[x].ndim)
        self.writer.define(f"lt.permute_dims({x}, {listed(order)})")

    def window(self, x):
        self.writer.define(f"{x}[{self.key(x)}]")

    def assemble(self, x):
        axis, shape = self.axis(x), self.shape(x)
        match self.randrange(8):
            case 0 | 1:
                widths = [
                    listed(self.pick(0, 0, 1, 3) for _ in shape) for _ in range(2)
                ]
                text = f"lt.pad({x}, {', '.join(widths)}, {self.pick(0, 1)})"
            case 2:
                text = self.pick(
                    f"lt.tile({x}, {listed(self.pick(1, 2) for _ in shape)})",
                    f"lt.repeat({x}, {self.pick(2, 3)}, {axis})",
                    f"lt.{self.pick('tril', 'triu')}({x}, {self.pick(0, 1, -2)})",
                    f"lt.clone({x})",
                )
            case 3:
                text = f"lt.roll({x}, ({self.pick(1, -2, 'k')},), ({axis},))"
            case 4:
                parts = self.sample([x, self.pick(f"-{x}", self.operand(shape, x))], 2)
                text = f"lt.stack({listed(parts)}, {self.pick(axis, -1)})"
            case _:
                shape[axis] = self.pick(1, 2, self.size())
                parts = [x, self.pick(f"{x} * 2", self.operand(shape, x)), x]
                text = (
                    f"lt.concat({listed(self.sample(parts, self.pick(2, 3)))}, {axis})"
                )
        self.writer.define(text)

    def index(self, x):
        axis, shape = self.axis(x), self.shape(x)
        if self.writer[x].size > 5000 * self.writer[x].shape[axis]:
            raise Rejected
        size, shape[axis] = shape[axis], self.pick(1, shape[axis], self.size())
        match self.randrange(7):
            case 0:
                text = f"lt.take({x}, {self.indices([shape[axis]], size)}, {axis})"
            case 1:
                text = f"{x}[{':, ' * axis}{self.indices([2, self.size()], size)}]"
            case 2:
                text = f"lt.take_along_axis({x}, {self.indices(shape, size)}, {axis})"
            case 3:
                self.require(x, 2, 2)
                rows = self.data([self.size()], "uint32", f"{x}.shape[0]")
                text = f"lt.nn.embedding({rows}, {x})"
            case 4:
                text = f"lt.take_along_axis({self.operand(self.shape(x), x)}, lt.argmax({x}, {axis}, keepdims=True), {axis})"
            case _:
                values = self.data(shape, self.writer[x].dtype)
                name = self.pick("scatter", "scatter_add")
                text = f"lt.{name}({x}, {axis}, {self.indices(shape, size)}, {values})"
        self.writer.define(text)

    def reduce(self, x):
        call = f"lt.{self.choice(REDUCTIONS)}({x}, {self.axes(x)}"
        if self.chance(0.4):
            self.writer.define(f"{x} {self.pick('-', '*')} {call}, keepdims=True)")
        else:
            self.writer.define(f"{call}, keepdims={self.chance(0.5)})")

    def scan(self, x):
        self.writer.define(f"lt.{self.choice(SCANS)}({x}, {self.axis(x)})")

    def normalize(self, x):
        axis, shape = self.axis(x), self.shape(x)
        form = self.randrange(8 if len(shape) > 1 else 4)
        length = shape[-1 if form < 4 else 1]

        def vectors(count):
            return ", ".join(self.operand([length], x) for _ in range(count))

        match form:
            case 0 | 1:
                text = (
                    f"{self.pick('softmax', 'log_softmax')}({x}, {self.pick(axis, -1)})"
                )
            case 2:
                text = f"layer_norm({x}, {vectors(2)})"
            case 3:
                text = self.pick(
                    f"rms_norm({x}, {vectors(1)}, 0.5)", f"normalize({x}, axis={axis})"
                )
            case 4:
                text = f"group_norm({x}, {self.pick(1, 2, 4, length)}, {vectors(2)})"
            case 5:
                text = f"batch_norm({x}, None, None, {vectors(2)}, True)"
            case 6:
                running = [
                    self.data([length], "float32", "'positive'") for _ in range(2)
                ]
                text = f"batch_norm({x}, {', '.join(running)}, {vectors(2)}, False)"
            case _:
                labels = self.data([shape[0], *shape[2:]], "uint32", length)
                text = f"cross_entropy({x}, {labels})"
        self.writer.define(f"lt.nn.{text}")

    def multiply(self, x):
        self.require(x, 1)
        *batch, depth = self.shape(x)
        size = self.size()
        match self.randrange(7 if batch else 3):
            case 0:
                text = (
                    f"{x} @ {self.operand([depth, size][: self.pick(1, 2, 2, 2)], x)}"
                )
            case 1 | 2:
                weights = self.operand([size, depth], x)
                text = f"lt.nn.linear({x}, {weights}, {self.operand([size], x)})"
            case 3:
                text = f"{self.operand([size, batch[-1]], x)} @ {x}"
            case 4:
                other = self.choice(self.writer.variables)
                self.require(other, 2)
                text = self.pick(f"{x} @ {other}.mT", f"{x} @ {other}")
            case _:
                text = f"{x} @ {self.operand([*batch[:-1], depth, size], x)}"
        self.writer.define(text)

    def mask(self, batch, queries, keys):
        """True where a query sees a key."""
        rows, columns = f"lt.arange({queries})[:, None]", f"lt.arange({keys})"
        return self.pick(
            f"({columns} <= {rows} + k)",
            f"({columns} >= {rows} * 2)",
            f"(lt.abs({columns} - {rows}) < {self.pick(2, 20)})",
            f"({columns} {self.pick('<', '>=')} {keys} // {self.pick(2, 3)})",
            self.data([queries, keys], "bool"),
            self.data([*batch, self.pick(1, queries), keys], "bool"),
            self.data([queries, 1], "bool"),
            self.data([keys, queries], "bool") + ".mT",
            f"lt.tril(lt.full(({queries}, {keys}), 1, lt.bool), 0)",
        )

    def attend(self, x):
        self.require(x, 2, 4)
        *batch, length, width = self.shape(x)
        other, shared = self.size(), [self.pick(1, size, size) for size in batch]
        role = self.randrange(4)
        queries, keys = [(length, other), (other, length), (length, length)][
            min(role, 2)
        ]
        query = x if role != 1 else self.operand([*batch, queries, width], x)
        key = x if role in (1, 2) else self.operand([*shared, keys, width], x)
        value = self.operand([*shared, keys, self.pick(width, self.size())], x)
        value = x if keys == length and self.chance(0.3) else value
        mask = self.mask(batch, queries, keys)
        bias = self.operand([self.pick(1, queries), keys], x)
        if self.chance(0.5):
            mask = self.pick(
                None, mask, mask, bias, f"lt.where({mask}, {bias}, -lt.inf)"
            )
            options = f"{mask}, causal={self.chance(0.4)}"
            self.writer.define(f"lt.nn.attention({query}, {key}, {value}, {options})")
            return
        scores = f"({query} @ {key}.mT) * {self.pick(0.25, 's')}"
        scores = self.pick(scores, f"{scores} + {bias}", f"lt.tanh({scores}) * 3")
        fill = self.pick("-lt.inf", "-1e4", "-110.0", "0.0")
        scores = self.pick(
            scores,
            f"lt.where({mask}, {scores}, {fill})",
            f"lt.where({mask}, {fill}, {scores})",
        )
        self.writer.define(f"lt.nn.softmax({scores}) @ {value}")

    def pair(self, *choices):
        first = self.choice(choices)
        return (first, first if self.chance(0.8) else self.choice(choices))

    def convolve(self, x):
        self.require(x, 4, 4)
        channels = self.writer[x].shape[1]
        if self.chance(0.9 if self.theme.name == "winograd" else 0.3):
            taps, stride, dilation, groups = (3, 3), (1, 1), (1, 1), 1
        else:
            taps, stride = self.pair(1, 2, 3, 3, 5), self.pair(1, 1, 2, 3)
            dilation, groups = self.pair(1, 1, 2), self.pick(1, 1, 2, channels or 1)
        if self.writer[x].size * math.prod(taps) > 1_200_000:
            raise Rejected
        filters = groups * (
            self.pick(1, 2, 8) if groups > 2 else self.choice(self.theme.sizes)
        )
        weight = self.operand([filters, f"{x}.shape[1] // {groups}", *taps], x)
        bias = self.operand([filters], x) if self.chance(0.5) else None
        options = f"{stride}, {self.pair(0, 1, 1, 2)}, {dilation}, {groups}"
        self.writer.define(f"lt.nn.conv2d({x}, {weight}, {bias}, {options})")

    def pool(self, x):
        self.require(x, 4, 4)
        size = self.pair(1, 2, 3, 3, 4)
        if self.chance(0.2):
            self.writer.define(f"lt.nn.adaptive_avg_pool2d({x}, {size})")
            return
        padding = tuple(self.randint(0, taps // 2) for taps in size)
        options = f"{size}, {self.pair(1, 2, 2, 3)}, {padding}"
        self.writer.define(f"lt.nn.{self.pick('max', 'avg')}_pool2d({x}, {options})")

    def add_neighbours(self, x):
        reaches = [self.pick(0, 1, 2, 2, 3) for _ in self.shape(x)]
        thinning = self.pick(*[""] * 12, "[::2]", "[::-1]", "[..., ::-1]", "[..., ::2]")

        def shifted():
            firsts = [self.randint(0, reach) for reach in reaches]
            items = [f"{a}:{a - b or ''}" for a, b in zip(firsts, reaches, strict=True)]
            return f"{x}[{', '.join(items)}]{thinning}"

        terms = [
            f" {self.pick('+', '-')} {shifted()}" for _ in range(self.randint(2, 4))
        ]
        return f"({shifted()}{''.join(terms)})"

    def stencil(self, x):
        """Several steps, which may also read earlier ones and other tensors."""
        self.require(x, 1)
        steps = [x]
        for _ in range(self.randint(1, 4)):
            x = self.writer.define(self.add_neighbours(steps[-1]))
            corner = ", ".join(f":{size}" for size in self.shape(x))
            finish = self.pick(
                f"{x} * 0.25",
                f"lt.abs({x})",
                f"{x} + {self.choice(steps)}[{corner}]",
                f"{x} - {self.operand(self.shape(x)[self.pick(0, -1) :], x)}",
                f"lt.astype({x}, lt.{self.pick(self.dtype, 'float64', 'int16')})",
            )
            steps.append(self.writer.define(finish))
            self.drop([x])

    def write(self, x):
        if self.chance(0.15):
            axis = self.axis(x)
            rows = self.indices([self.pick(1, 3)], f"{x}.shape[{axis}]")
            target = self.pick(f"{x}[{':, ' * axis}{rows}]", f"{x}[{x} > 1]")
            self.writer.add(f"{target} = {self.pick(0, 2)}")
            return
        key = self.pick("...", self.key(x), self.key(x))
        part = self.writer.define(f"{x}[{key}]")
        value = self.pick(self.partner(part), f"lt.flip({part}, {self.axes(part)})")
        scope = "with lt.no_grad(): " * (self.writer[x].is_leaf or self.chance(0.1))
        if self.chance(0.5):
            self.writer.add(f"{scope}{part} {self.pick('+=', '-=', '*=')} {value}")
        else:
            self.writer.add(f"{scope}{x}[{key}] = {value}")
        if self.chance(0.7):
            self.writer.add(f"del {part}")

    def append(self, x):
        """Writes one row of a cache, and takes the part that is filled."""
        self.require(x, 2)
        row = self.operand([*self.shape(x)[:-2], self.shape(x)[-1]], x)
        place = f"k + {self.randint(0, self.writer[x].shape[-2] * 2 // 3)}"
        self.writer.add(f"{x}[..., {place}, :] = {row}")
        self.writer.define(f"{x}[..., :{place} + 1, :]")

    def differentiate(self, x):
        if not self.writer[x].requires_grad:
            raise Rejected
        weights = self.data(self.shape(x), self.writer[x].dtype).replace(
            ", leaf=True", ""
        )
        loss = self.writer.define(f"lt.sum({x} * {self.pick(weights, weights, x, 1)})")
        leaves = [
            name
            for name in self.writer.variables
            if self.writer[name].is_leaf
            and self.writer[name].places is None
            and self.writer[loss].depends_on(self.writer[name])
        ]
        if not leaves:
            raise Rejected
        leaves = self.sample(leaves, min(len(leaves), self.randint(1, 4)))
        names = [f"v{self.number()}" for _ in leaves]
        if self.chance(0.2):
            self.writer.add(f"{loss}.backward()")
            gradients = listed(f"lt.clone({leaf}.grad)" for leaf in leaves)
        else:
            option = self.pick("", "", ", retain_graph=True", ", create_graph=True")
            gradients = f"lt.grad({loss}, {listed(leaves)}{option})"
        self.writer.add(f"{listed(names)} = {gradients}")
        if self.chance(0.3):
            for leaf, name in zip(leaves, names, strict=True):
                self.writer.add(f"with lt.no_grad(): {leaf} -= {name} * 0.25")

    def read(self, x):
        self.drop_old(kept=x)
        names = self.writer.variables
        chosen = {x: None} | dict.fromkeys(self.choices(names, k=self.pick(0, 1, 3)))
        if self.chance(0.15):
            self.writer.add("barrier()")
        self.writer.add(f"read({self.number()}, {', '.join(chosen)})")
