"""Times each family of ops beside PyTorch eager, and prints the worst first.

Every result is compared with PyTorch's. `LATTEN_NUM_THREADS` sets the threads of
both. For AVX2, set `LATTEN_CPU=avx2 ATEN_CPU_CAPABILITY=avx2`, and
`MKL_ENABLE_INSTRUCTIONS=AVX2 ONEDNN_MAX_CPU_ISA=AVX2`.
"""

import argparse
import re
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import latten as lt
import numpy as np
import torch
from sweep_cases import Case, list_cases


def draw(case: Case) -> list[Any]:
    generator = np.random.default_rng(0)
    return [
        generator.integers(x.below, size=x.shape)
        if x.below
        else generator.random(x.shape, np.float32) * 4 - 2
        for x in case.operands
    ]


def to_torch(case: Case, arrays: list[Any]) -> list[Any]:
    return [
        torch.as_tensor(array).to(getattr(torch, x.dtype))
        for array, x in zip(arrays, case.operands, strict=True)
    ]


def time_calls(call: Callable[[], object], seconds: float) -> float:
    """The median of the seconds that a call takes, once it is compiled."""
    call()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def agrees(ours: Any, theirs: Any) -> bool:
    actual = np.asarray(lt.astype(ours, lt.float64))
    expected = theirs.to(torch.float64).numpy()
    tolerance = 1e-3 if theirs.element_size() > 2 else 5e-2
    return actual.shape == expected.shape and bool(
        np.abs(actual - expected).max(initial=0)
        <= tolerance * max(1, np.abs(expected).max(initial=0))
    )


def time_ours(case: Case, seconds: float) -> float:
    arrays = draw(case)
    ours = [
        lt.astype(lt.asarray(array), getattr(lt, x.dtype))
        for array, x in zip(arrays, case.operands, strict=True)
    ]
    lt.materialize(*ours)
    theirs = to_torch(case, arrays)
    if not agrees(case.ours(*ours), case.theirs(*theirs)):
        sys.exit(f"{case.name}: the results differ")
    return time_calls(lambda: lt.materialize(case.ours(*ours)), seconds)


def time_theirs(case: Case, seconds: float) -> float:
    theirs = to_torch(case, draw(case))
    return time_calls(lambda: case.theirs(*theirs), seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default=".", help="a regex for cases")
    parser.add_argument("--most", type=float, default=1e7, help="elements, up to 1e8")
    parser.add_argument("--seconds", type=float, default=0.03, help="for each case")
    parser.add_argument("--show", type=int, default=40, help="how many to print")
    options = parser.parse_args()
    cases = [c for c in list_cases(options.most) if re.search(options.filter, c.name)]
    # One library at a time, since the workers of each spin after its last call.
    torch.set_num_threads(1)
    our_times = [time_ours(case, options.seconds) for case in cases]
    time.sleep(0.2)
    torch.set_num_threads(lt.num_threads())
    their_times = [time_theirs(case, options.seconds) for case in cases]
    rows = [
        (theirs / ours, case.name, ours * 1e6, theirs * 1e6)
        for case, ours, theirs in zip(cases, our_times, their_times, strict=True)
    ]
    print(f"{'us':58} {'Latten':>10} {'PyTorch':>10}  ratio")
    for ratio, name, ours, theirs in sorted(rows)[: options.show]:
        print(f"{name:58} {ours:10.1f} {theirs:10.1f} {ratio:6.2f}")
    ratios = [row[0] for row in rows]
    print(
        f"{len(rows)} cases, geometric mean {statistics.geometric_mean(ratios):.2f},",
        f"{sum(ratio < 1 for ratio in ratios)} below 1",
    )


if __name__ == "__main__":
    main()
