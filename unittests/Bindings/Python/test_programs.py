"""Laziness, gradients, errors, and living in an interpreter."""

import inspect
import json
import math
import re
import signal
import subprocess
import sys
import threading

import latten as lt
import numpy as np
import pytest
from oracle import assert_same


def test_work_waits_and_fuses():
    x = lt.asarray([0.0, 1.0])
    before = lt.stats()
    y = lt.erf(x * 2) + 1
    assert not y.is_materialized
    assert "lazy.erf" in lt.to_mlir(y)
    assert lt.stats().programs_run == before.programs_run
    lt.materialize(y)
    assert y.is_materialized
    assert lt.stats().kernels_launched == before.kernels_launched + 1
    assert y.tolist() == pytest.approx([1, 1 + math.erf(2)])
    z = y + 1
    lt.barrier()
    assert z.is_materialized


def test_explaining_and_profiling(tmp_path):
    y = lt.tanh(lt.asarray([1.0, 2.0]))
    assert "tanh" in lt.explain(y)
    assert lt.to_graphviz(y).startswith("digraph")
    assert not y.is_materialized
    with lt.profile(tmp_path / "trace.json"):
        lt.materialize(y)
    assert json.loads((tmp_path / "trace.json").read_text())["traceEvents"]


def test_attributes_and_conversions():
    x = lt.reshape(lt.arange(6), (2, 3))
    assert (x.shape, x.ndim, x.size, len(x), x.mT.shape) == ((2, 3), 2, 6, 2, (3, 2))
    assert [row.tolist() for row in x] == [[0, 1, 2], [3, 4, 5]]
    one = x[0, 1]
    assert (bool(one), int(one), float(one), complex(one), "ab"[one]) == (
        1,
        1,
        1,
        1,
        "b",
    )
    assert f"{one / 3:.2f} {x[0]}" == "0.33 [0, 1, 2]"
    assert repr(x) == "Tensor([[0, 1, 2],\n        [3, 4, 5]], dtype=int64)"
    assert x.__array_namespace__(api_version="2024.12") is lt
    assert_same(x.to_device(x.device), np.asarray(x))


def test_gradients():
    w = lt.ones((4, 3)).requires_grad_()
    rows = lt.split_by_ref(w * 2, [1, -1])
    loss = lt.sum(rows[1] * rows[1].detach())
    (gradient,) = lt.grad(loss, [w], retain_graph=True)
    assert gradient[:, 0].tolist() == [0, 4, 4, 4]
    assert w.grad is None
    loss.backward()
    with pytest.raises(ValueError, match="leaf"):
        w -= w.grad
    with lt.no_grad():
        w -= w.grad
    assert w[:, 0].tolist() == [1, -3, -3, -3]
    w.grad = None
    assert w.grad is None
    assert not lt.no_grad()(lambda: w * 2)().requires_grad
    assert lt.is_grad_enabled()


def test_random_numbers_repeat():
    def draw():
        lt.random.seed(3)
        return (
            lt.random.uniform(9),
            lt.random.normal((3, 3)),
            lt.random.integers(0, 2, 9),
        )

    first = draw()
    assert_same(draw(), [np.asarray(x) for x in first])
    assert len(set(first[0].tolist())) == 9


def test_nn_takes_its_options():
    x = lt.reshape(lt.arange(4.0), (2, 2))
    low = 1 / (1 + math.exp(2))
    assert lt.nn.softmax(x, axis=0)[0, 0].item() == pytest.approx(low)
    loss = lt.nn.cross_entropy(x.T, lt.asarray([0, 0]))
    assert loss.item() == pytest.approx(-math.log(low))
    assert lt.nn.layer_norm(x, bias=x[1], eps=0)[0].tolist() == pytest.approx([1, 4])
    assert lt.nn.attention(x, x, x, causal=True)[0].tolist() == [0, 1]
    sums = lt.nn.conv2d(x[None, None], lt.ones((1, 1, 2, 2)), stride=2, padding=1)
    assert sums[0, 0].tolist() == x.tolist()


def test_functions_beyond_the_standard():
    x, indices = lt.ones(3), lt.asarray([2, 2])
    assert lt.scatter(x, 0, indices, 5).tolist() == [1, 1, 5]
    assert lt.scatter_add(x, 0, indices, 5).tolist() == [1, 1, 11]
    assert lt.pad(x, [1], [0], 7).tolist() == [7, 1, 1, 1]
    assert [piece.shape for piece in lt.split(x, 3)] == [(1,)] * 3


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda x: x + lt.ones(2)),
        (ValueError, lambda x: lt.zeros((1,) * 9)),
        (ValueError, lambda x: lt.sum(x, axis=1)),
        (ValueError, lambda x: bool(x)),
        (ValueError, lambda x: x[::0]),
        (TypeError, lambda x: x & x),
        (TypeError, lambda x: x + "a"),
        (TypeError, lambda x: x + None),
        (TypeError, lambda x: lt.zeros(1.5)),
        (TypeError, lambda x: lt.materialize(x, 1)),
        (TypeError, lambda x: list(x[0])),
        (TypeError, lambda x: lt.Tensor()),
        (IndexError, lambda x: x[3]),
        (IndexError, lambda x: x[0.5]),
        (MemoryError, lambda x: lt.materialize(lt.arange(2**47))),
    ],
)
def test_errors(error, call):
    with pytest.raises(error):
        call(lt.ones(3))


def test_a_late_error_names_the_python_line():
    picked, line = lt.ones(3)[lt.asarray([5])], inspect.currentframe().f_lineno
    with pytest.raises(IndexError, match=re.escape(f"{__file__}:{line}: index 5")):
        picked.item()


@pytest.mark.parametrize("is_read", [True, False], ids=["read", "automatic cut"])
def test_other_threads_run_meanwhile(is_read):
    # With a long interval, this thread lets go of the lock only when it chooses to.
    interval, woken = sys.getswitchinterval(), threading.Event()
    x, other = lt.asarray([0.5]), threading.Thread(target=woken.wait)
    sys.setswitchinterval(1000)
    try:
        other.start()
        woken.set()
        for _ in range(200_000):
            x = lt.flip(x) + 1
            if is_read:
                x.item()
            if not other.is_alive():
                break
        assert not other.is_alive()
    finally:
        sys.setswitchinterval(interval)


LOOP = """
import signal, threading
import latten as lt

# A job in the background inherits an ignored SIGINT.
signal.signal(signal.SIGINT, signal.default_int_handler)

def spin():
    x = lt.ones((64, 64))
    while True:
        x = lt.tanh(x @ x)
        lt.materialize(x)

threading.Thread(target=spin, daemon=True).start()
try:
    print("started", lt.ones(1).item(), flush=True)
    spin()
except KeyboardInterrupt:
    print("stopped", lt.sum(lt.ones(2)).item())
"""


def test_ctrl_c_stops_a_loop_and_a_daemon_lets_the_process_end():
    with subprocess.Popen(
        [sys.executable, "-c", LOOP],
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            assert process.stdout.readline() == "started 1.0\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == "stopped 2.0\n"
            assert process.returncode == 0
        finally:
            process.kill()
