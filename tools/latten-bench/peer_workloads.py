"""The workloads of Workloads.cpp, for libraries that have a Python interface."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

# A tensor of some library, and one of the adapters in peers.py.
Tensor = Any
Library = Any
Tensors = Sequence[Tensor]


@dataclass(frozen=True)
class Input:
    """Uniform float32 values from `low` to `high`, or labels below `classes`."""

    shape: tuple[int, ...]
    low: float = -2
    high: float = 2
    classes: int = 0


def noise(*shapes: tuple[int, ...]) -> list[Input]:
    return [Input(shape) for shape in shapes]


def layers(*widths: int) -> list[Input]:
    """A matrix and a bias from each width to the next."""
    inputs = []
    for rows, columns in pairwise(widths):
        bound = (3 / rows) ** 0.5
        inputs += [Input((rows, columns), -bound, bound), Input((columns,), -0.2, 0.2)]
    return inputs


def block_inputs(width: int) -> list[Input]:
    norm = [Input((width,), 0.5, 1.5), Input((width,), -0.2, 0.2)]
    mixing = layers(width, 3 * width) + layers(width, width)
    return norm + mixing + norm + layers(width, 4 * width, width)


def adam_inputs(n: int) -> list[Input]:
    inputs = []
    for shape in 8 * [(n, n), (n,), (n, n // 4), (n // 4,)]:
        inputs += [*noise(shape, shape, shape), Input(shape, 0.1, 1)]
    return inputs


def linear(x: Tensor, weights: Tensors) -> Tensor:
    return x @ weights[0] + weights[1]


def block(lib: Library, x: Tensor, w: Tensors, heads: int) -> Tensor:
    packed = linear(lib.layer_norm(x, w[0], w[1]), w[2:])
    by_head = packed.reshape(*x.shape[:2], 3 * heads, -1)
    mixed = lib.attention(*(t.swapaxes(1, 2) for t in lib.split(by_head, 3, 2)))
    y = x + linear(mixed.swapaxes(1, 2).reshape(x.shape), w[4:])
    return y + linear(lib.gelu(linear(lib.layer_norm(y, w[6], w[7]), w[8:])), w[10:])


def descend(lib: Library, w: Tensors, loss: Callable[[Tensors], Tensor]) -> Tensors:
    value, slopes = lib.differentiate(loss, w)
    return [value, *(w[i] - 0.1 * slope for i, slope in enumerate(slopes))]


def black_scholes(lib: Library, x: Tensors) -> Tensors:
    def cdf(z: Tensor) -> Tensor:
        return 0.5 + 0.5 * lib.erf(z * 0.70710678)

    spread = 0.3 * lib.math.sqrt(x[2])
    d1 = (lib.math.log(x[0] / x[1]) + 0.065 * x[2]) / spread
    discounted = x[1] * lib.math.exp(-0.02 * x[2])
    call = x[0] * cdf(d1) - discounted * cdf(d1 - spread)
    return [call, call - x[0] + discounted]


def adam(lib: Library, x: Tensors) -> Tensors:
    results = []
    for i in range(0, len(x), 4):
        first = 0.9 * x[i + 2] + 0.1 * x[i + 1]
        second = 0.999 * x[i + 3] + 0.001 * x[i + 1] * x[i + 1]
        results += [x[i] - 1e-3 * first / (lib.math.sqrt(second) + 1e-8), first, second]
    return results


def nbody(lib: Library, x: Tensors) -> Tensor:
    delta = x[0][None] - x[0][:, None]
    r2 = (delta * delta).sum(-1) + 0.01
    return (delta * (x[1] / (r2 * lib.math.sqrt(r2)))[..., None]).sum(1)


def heat(_: Library, x: Tensors) -> Tensor:
    inner, ahead, behind = slice(1, -1), slice(2, None), slice(-2)
    u = x[0]
    for _step in range(8):
        column = u[inner, inner] + u[ahead, inner] + u[behind, inner]
        u = 0.2 * (column + u[inner, ahead] + u[inner, behind])
    return u


def nearest_centre(lib: Library, x: Tensors) -> Tensor:
    delta = x[0][:, None] - x[1][None]
    return lib.math.amin((delta * delta).sum(-1), 1)


def residual_conv(lib: Library, x: Tensors) -> Tensor:
    hidden = lib.relu(lib.convolve(x[0], x[1], x[2]))
    return lib.relu(lib.convolve(hidden, x[3], x[4]) + x[0])


def train_mlp(lib: Library, x: Tensors) -> Tensors:
    def loss(w: Tensors) -> Tensor:
        hidden = lib.relu(linear(lib.relu(linear(x[0], w)), w[2:]))
        return lib.cross_entropy(linear(hidden, w[4:]), x[1])

    return descend(lib, x[2:], loss)


def train_lstm(lib: Library, x: Tensors) -> Tensors:
    def loss(w: Tensors) -> Tensor:
        hidden, cell = x[1], x[2]
        for step in range(len(x[0])):
            gates = lib.split(x[0][step] @ w[0] + hidden @ w[2] + w[1] + w[3], 4, -1)
            kept = lib.sigmoid(gates[1]) * cell
            cell = kept + lib.sigmoid(gates[0]) * lib.math.tanh(gates[2])
            hidden = lib.sigmoid(gates[3]) * lib.math.tanh(cell)
        return lib.cross_entropy(linear(hidden, w[4:]), x[3])

    return descend(lib, x[4:], loss)


def train_gpt(lib: Library, x: Tensors) -> Tensors:
    def loss(w: Tensors) -> Tensor:
        hidden = x[0]
        for first in (0, 12, 24):
            hidden = block(lib, hidden, w[first:], 4)
        return lib.cross_entropy(linear(hidden, w[36:]).reshape(-1, 96), x[1])

    return descend(lib, x[2:], loss)


def pendulums(lib: Library, x: Tensors) -> Tensors:
    angle, speed = x
    for _ in range(20):
        speed = speed - 0.01 * lib.math.sin(angle)
        angle = angle + 0.01 * speed
    return [angle, speed]


def logistic_step(lib: Library, x: Tensors) -> Tensors:
    def loss(w: Tensors) -> Tensor:
        return ((lib.sigmoid(x[0] @ w[0]) - x[1]) ** 2).mean()

    return descend(lib, x[2:], loss)


Run = Callable[[Library, Tensors], Any]

# For each name, the inputs of a given size, and what to compute from them.
WORKLOADS: dict[str, tuple[Callable[[int], list[Input]], Run]] = {
    "bias_gelu": (
        lambda n: noise((n, 1024), (1024,), (n, 1024)),
        lambda lib, x: lib.gelu(x[0] + x[1]) + x[2],
    ),
    "softmax": (
        lambda n: noise((n, 1000), (1000,)),
        lambda lib, x: lib.softmax(x[0] * 0.125 + x[1], -1),
    ),
    "layer_norm": (
        lambda n: noise((n, 768), (n, 768), (768,), (768,)),
        lambda lib, x: lib.layer_norm(x[0] + x[1], x[2], x[3]),
    ),
    "black_scholes": (
        lambda n: [Input((n,), 5, 30), Input((n,), 1, 100), Input((n,), 0.25, 10)],
        black_scholes,
    ),
    "adam": (adam_inputs, adam),
    "nbody": (lambda n: [Input((n, 3)), Input((n,), 0.5, 2)], nbody),
    "heat": (lambda n: noise((n, n)), heat),
    "nearest_centre": (lambda n: noise((n, 12), (40, 12)), nearest_centre),
    "matmul": (lambda n: noise((n, n), (n, n)), lambda _, x: x[0] @ x[1]),
    "small_matmuls": (
        lambda n: noise((n, 24, 40), (n, 40, 36)),
        lambda _, x: x[0] @ x[1],
    ),
    "attention": (
        lambda n: 3 * noise((n, 12, 1024, 64)),
        lambda lib, x: lib.attention(*x),
    ),
    "residual_conv": (
        lambda n: (
            noise((n, 64, 56, 56))
            + 2 * [Input((64, 64, 3, 3), -0.07, 0.07), Input((64,))]
        ),
        residual_conv,
    ),
    "transformer_block": (
        lambda n: noise((n, 256, 768)) + block_inputs(768),
        lambda lib, x: block(lib, x[0], x[1:], 12),
    ),
    "train_mlp": (
        lambda n: [
            Input((n, 784)),
            Input((n,), classes=10),
            *layers(784, 256, 128, 10),
        ],
        train_mlp,
    ),
    "train_lstm": (
        lambda n: [
            *noise((24, n, 32), (n, 64), (n, 64)),
            Input((n,), classes=10),
            *layers(32, 256),
            *layers(64, 256),
            *layers(64, 10),
        ],
        train_lstm,
    ),
    "train_gpt": (
        lambda n: [
            Input((n, 64, 128)),
            Input((n * 64,), classes=96),
            *3 * block_inputs(128),
            *layers(128, 96),
        ],
        train_gpt,
    ),
    "pendulums": (lambda n: noise((n,), (n,)), pendulums),
    "logistic_step": (
        lambda n: [Input((n, 32)), Input((n,), 0, 1), Input((32,), -0.3, 0.3)],
        logistic_step,
    ),
}
