"""Times what laziness itself costs from Python, beside PyTorch's eager mode.

The tensors hold 8 floats. Each figure is the best of many short runs, and the
libraries take turns, so that a busy machine slows both alike.
"""

import timeit
from collections.abc import Callable
from typing import Any

import latten as lt
import numpy as np
import torch

ROUNDS = 200
CALLS = 50


def chain(x: Any, y: Any) -> Any:
    """100 ops."""
    for _ in range(50):
        x = x * 0.5 + y
    return x


def scale(x: Any, rate: float) -> Any:
    return x * rate


def main() -> None:
    values = np.arange(8, dtype=np.float32)
    ours, theirs = lt.asarray(values), torch.tensor(values)
    compiled_chain, compiled_scale = lt.compile(chain), lt.compile(scale)
    cases: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
        "100 ops, recorded and run": (
            lambda: lt.materialize(chain(ours, ours)),
            lambda: chain(theirs, theirs),
        ),
        "100 ops, compiled": (
            lambda: lt.materialize(compiled_chain(ours, ours)),
            lambda: chain(theirs, theirs),
        ),
        "1 op, recorded and run": (
            lambda: lt.materialize(scale(ours, 0.5)),
            lambda: scale(theirs, 0.5),
        ),
        "1 op, compiled": (
            lambda: lt.materialize(compiled_scale(ours, 0.5)),
            lambda: scale(theirs, 0.5),
        ),
        "a NumPy view": (lambda: np.asarray(ours), lambda: np.asarray(theirs)),
    }
    print(f"{'microseconds':28}{'Latten':>8}{'PyTorch':>9}{'ratio':>7}")
    for name, pair in cases.items():
        rounds = [
            [timeit.timeit(call, number=CALLS) / CALLS * 1e6 for call in pair]
            for _ in range(ROUNDS)
        ]
        latten, pytorch = np.min(rounds, axis=0)
        print(f"{name:28}{latten:8.2f}{pytorch:9.2f}{pytorch / latten:7.1f}")


if __name__ == "__main__":
    main()
