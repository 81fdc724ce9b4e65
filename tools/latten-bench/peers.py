"""Times workloads in one other library, and prints a line of JSON for each.

As in latten-bench, a call lasts until its results are ready, and float32
products stay float32. compare.py runs this.
"""

import argparse
import io
import json
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from peer_workloads import WORKLOADS, Input, Run, Tensor, Tensors

Loss = Callable[[Tensors], Tensor]


class Eager:
    """PyTorch, one op at a time."""

    def __init__(self, device: str) -> None:
        import torch

        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        self.device, self.math, self.nn = device, torch, torch.nn.functional
        self.erf, self.sigmoid, self.split = torch.erf, torch.sigmoid, torch.chunk
        self.gelu, self.relu, self.softmax = self.nn.gelu, torch.relu, torch.softmax
        self.cross_entropy = self.nn.cross_entropy

    def layer_norm(self, x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        return self.nn.layer_norm(x, gain.shape, gain, bias)

    def attention(self, *qkv: Tensor) -> Tensor:
        return self.nn.scaled_dot_product_attention(*qkv, is_causal=True)

    def convolve(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return self.nn.conv2d(x, weight, bias, padding=1)

    def differentiate(self, loss: Loss, weights: Tensors) -> tuple[Tensor, Tensors]:
        leaves = [weight.detach().requires_grad_() for weight in weights]
        value = loss(leaves)
        return value.detach(), self.math.autograd.grad(value, leaves)

    def upload(self, array: Any) -> Tensor:
        return self.math.from_numpy(array).to(self.device)

    def refresh(self, inputs: Tensors) -> Tensors:
        """On the CPU, latten-bench too copies its inputs before each call."""
        return [x.clone() for x in inputs] if self.device == "cpu" else inputs

    def prepare(self, run: Run) -> Any:
        return partial(run, self)

    def wait(self, results: Any) -> None:
        if self.device != "cpu":
            self.math.cuda.synchronize()


class Compiled(Eager):
    """PyTorch under `torch.compile`."""

    def differentiate(self, loss: Loss, weights: Tensors) -> tuple[Tensor, Tensors]:
        slopes, value = self.math.func.grad_and_value(loss)(weights)
        return value, slopes

    def prepare(self, run: Run) -> Any:
        # Each workload starts afresh, so that none meets the recompilation limit.
        self.math.compiler.reset()
        return self.math.compile(lambda x: run(self, x), fullgraph=True, dynamic=False)


class Exported(Eager):
    """ONNX Runtime on the CPU, with the graph that PyTorch exports."""

    def differentiate(self, loss: Loss, weights: Tensors) -> tuple[Tensor, Tensors]:
        raise NotImplementedError("it does not train")

    def upload(self, array: Any) -> Tensor:
        return array

    def refresh(self, inputs: Tensors) -> Tensors:
        return [x.copy() for x in inputs]

    def prepare(self, run: Run) -> Any:
        import onnxruntime

        session: Any = None

        def call(inputs: Tensors) -> Any:
            nonlocal session
            feed = {f"x{number}": x for number, x in enumerate(inputs)}
            if session is None:
                module, model = self.math.nn.Module(), io.BytesIO()
                module.forward = lambda *x: run(self, x)
                example = tuple(map(self.math.from_numpy, inputs))
                self.math.onnx.export(
                    module, example, model, input_names=list(feed), dynamo=False
                )
                session = onnxruntime.InferenceSession(model.getvalue())
            return session.run(None, feed)

        return call


class Jitted:
    """JAX under `jax.jit`."""

    def __init__(self, device: str) -> None:
        import jax

        jax.config.update("jax_platforms", device)
        jax.config.update("jax_default_matmul_precision", "highest")
        self.jax, self.math, self.split = jax, jax.numpy, jax.numpy.split
        self.erf, self.sigmoid, self.relu = jax.lax.erf, jax.nn.sigmoid, jax.nn.relu
        self.gelu = partial(jax.nn.gelu, approximate=False)
        self.softmax, self.upload = jax.nn.softmax, jax.device_put
        self.wait = jax.block_until_ready

    def layer_norm(self, x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        return self.jax.nn.standardize(x, epsilon=1e-5) * gain + bias

    def attention(self, *qkv: Tensor) -> Tensor:
        by_position = [x.swapaxes(1, 2) for x in qkv]
        mixed = self.jax.nn.dot_product_attention(*by_position, is_causal=True)
        return mixed.swapaxes(1, 2)

    def convolve(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return self.jax.lax.conv(x, weight, (1, 1), "SAME") + bias.reshape(-1, 1, 1)

    def cross_entropy(self, logits: Tensor, labels: Tensor) -> Tensor:
        rows = self.math.arange(len(labels))
        return -self.jax.nn.log_softmax(logits)[rows, labels].mean()

    def differentiate(self, loss: Loss, weights: Tensors) -> Any:
        return self.jax.value_and_grad(loss)(weights)

    def refresh(self, inputs: Tensors) -> Tensors:
        """Arrays are immutable here, so a program would not copy them."""
        return inputs

    def prepare(self, run: Run) -> Any:
        return self.jax.jit(partial(run, self))


PEERS: dict[str, Callable[[str], Eager | Jitted]] = {
    "eager": Eager,
    "compile": Compiled,
    "jax": Jitted,
    "onnx": Exported,
}


def draw(generator: Any, spec: Input) -> Any:
    if spec.classes:
        return generator.integers(spec.classes, size=spec.shape)
    return generator.random(spec.shape, np.float32) * (spec.high - spec.low) + spec.low


def time_calls(
    library: Eager | Jitted, function: Any, inputs: Tensors, seconds: float
) -> dict[str, float]:
    """The milliseconds of the first call, and the median of those after it."""

    def call() -> float:
        fresh = library.refresh(inputs)
        start = time.perf_counter()
        results = function(fresh)
        library.wait(results)
        return time.perf_counter() - start

    first = call()
    end, times = time.perf_counter() + seconds, [call()]
    while time.perf_counter() < end:
        times.append(call())
    return {"first_ms": first * 1e3, "ms": statistics.median(times) * 1e3}


def measure(
    library: Eager | Jitted, name: str, size: int, seconds: float
) -> dict[str, float]:
    if name == "copy":
        pair = [library.upload(np.ones(size, np.uint8)) for _ in range(2)]
        return time_calls(library, lambda _: pair[0].copy_(pair[1]), [], seconds)
    describe, run = WORKLOADS[name]
    generator = np.random.default_rng(0)
    inputs = [library.upload(draw(generator, spec)) for spec in describe(size)]
    return time_calls(library, library.prepare(run), inputs, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("cases", nargs="+", metavar="NAME/SIZE")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--seconds", type=float, default=0.2, help="for each case")
    arguments = parser.parse_args()
    library = PEERS[arguments.peer](arguments.device)
    # No first call should pay for starting the compiler.
    start = library.prepare(lambda lib, x: lib.math.sqrt(x[0]))
    time_calls(library, start, [library.upload(np.ones(3, np.float32))], 0)
    for case in arguments.cases:
        name, size = case.split("/")
        result: dict[str, object] = {"case": case}
        try:
            result |= measure(library, name, int(size), arguments.seconds)
        except Exception as error:  # noqa: BLE001, so that the other rows survive
            result["error"] = f"{type(error).__name__}: {error}".splitlines()[0][:160]
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
