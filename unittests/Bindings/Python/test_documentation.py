"""The manual's examples, docstrings and type stubs."""

import doctest
import inspect
import re
from pathlib import Path

import latten as lt
import pytest
from mypy import api as mypy

DOCS = Path(__file__).parents[3] / "docs"

PROGRAM = """
import latten as lt

x = lt.reshape(lt.asarray([1, 2], dtype=lt.float32), (1, -1))
x += lt.nn.relu(2 * x.mT[0]) + lt.random.normal(2, device=x.device)
with lt.no_grad():
    best: lt.Tensor = lt.topk(x, 1).indices
size: int = lt.sum(x, axis=0, keepdims=True).shape[0]
lt.materialize(x, *lt.unstack(x))
model = lt.nn.Sequential(lt.nn.Linear(2, 3), lt.nn.relu).eval().to(lt.bfloat16)
optimizer = lt.optim.AdamW(model.parameters(), betas=(0.9, 0.95))
optimizer.lr = 0.5
optimizer.step(lt.grad(lt.sum(model(x)), model.parameters()))
lt.nn.utils.clip_grad_norm_(model.parameters(), 1)
lt.distributed.ShardedOptimizer(model, lt.optim.SGD, lr=0.1, max_norm=1).step()
x = lt.distributed.all_gather(lt.distributed.all_reduce(x, "max"), sections=[1])
lt.nn.Linear("wrong", 3)  # type: ignore[arg-type]
lt.compile(lt.exp)("wrong")  # type: ignore[arg-type]
lt.exp("wrong")  # type: ignore[arg-type]
"""


@pytest.mark.parametrize(
    "page", ["python.md", "compile.md", "models.md", "distributed.md"]
)
def test_the_manual_runs(page):
    outcome = doctest.testfile(str(DOCS / page), module_relative=False)
    assert outcome.attempted
    assert not outcome.failed


def test_public_functions_have_docstrings():
    for module in lt, lt.distributed, lt.nn, lt.nn.utils, lt.optim, lt.random:
        for name, value in vars(module).items():
            if callable(value) and not isinstance(value, type) and name[0] != "_":
                assert re.search(r"\.$", inspect.getdoc(value), re.MULTILINE), name


def test_stubs_tell_right_from_wrong(tmp_path):
    options = ["--strict", "--config-file=", f"--cache-dir={tmp_path}"]
    report, errors, status = mypy.run([*options, "-c", PROGRAM])
    assert status == 0, report + errors
