"""The ways to run a program, each in a new process."""

import dataclasses
import os
import pickle
import platform
import signal
import traceback
from pathlib import Path

import latten
import numpy as np
from runner import Mismatch, Runner

TIME_LIMIT_SECONDS = 300


@dataclasses.dataclass
class Mode:
    # `LATTEN_` variables.
    settings: dict
    compiles: bool = False
    # How often each round runs.
    repeats: int = 1
    # Whether even sums must have the bits that they have in the mode `fused`.
    has_same_sums: bool = False


# The build puts the package in `python/latten`.
SIMULATOR = Path(latten.__file__).parents[2] / "lib" / "libLattenSimulator.so"
MODES = {
    "fused": Mode({"GUARD_PAGES": 1}),
    "eager": Mode({"EAGER": 1}),
    "threads2": Mode({"NUM_THREADS": 2}, has_same_sums=True),
    "threads5": Mode({"NUM_THREADS": 5}, has_same_sums=True),
    "small-caches": Mode({"LEVEL1_KB": 4, "LEVEL2_KB": 32, "NUM_THREADS": 3}),
    "compile": Mode({}, compiles=True, repeats=2),
    "avx2": Mode({"CPU": "avx2", "GUARD_PAGES": 1}),
    "sse4.2": Mode({"CPU": "sse4.2", "GUARD_PAGES": 1}),
    "simulator": Mode(
        {"DEVICE": "cuda:0", "CUDA_DRIVER": SIMULATOR, "CUBLASLT": SIMULATOR}
    ),
    # A size that stays for 50 runs may get code of its own.
    "hot": Mode({}, repeats=55),
    "gpu": Mode({"DEVICE": "cuda:0"}),
}
USUAL_MODES = [
    name
    for name, mode in MODES.items()
    if name not in ("hot", "gpu")
    and ("CPU" not in mode.settings or platform.machine() == "x86_64")
]


def run_here(program, predictions, mode):
    """Latten reads its settings when it is first used."""
    for name, value in ({"NUM_THREADS": 1, "VERIFY": 1} | mode.settings).items():
        os.environ[f"LATTEN_{name}"] = str(value)
    signal.alarm(TIME_LIMIT_SECONDS)
    runner, hashes = Runner(program, mode.compiles), []
    try:
        with np.errstate(all="ignore"):
            for prediction in predictions:
                runs = [runner.run(prediction) for _ in range(mode.repeats)]
                if any(run != runs[0] for run in runs) and not mode.compiles:
                    return "bits: they differ between repeats of a round"
                hashes.append(runs[-1])
    except Mismatch as error:
        return f"value: {error}"
    except Exception as error:  # noqa: BLE001
        return f"{type(error).__name__}: {traceback.format_exc(-1)}"
    return hashes


def run_apart(program, predictions, mode):
    """Gives the hashes of each round, or a message that starts with a kind of fault."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            with open(writing, "wb") as pipe:
                pickle.dump(run_here(program, predictions, mode), pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        answer = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return pickle.loads(answer) if answer else f"crash: status {status}"


def find_fault(program, predictions, mode_names):
    """Gives the first mode that goes wrong and a message, or None."""
    fused = None
    for name in mode_names:
        outcome = run_apart(program, predictions, MODES[name])
        if isinstance(outcome, str):
            return name, outcome
        fused = outcome if name == "fused" else fused
        for prediction, own, other in zip(
            predictions, outcome, fused or [], strict=False
        ):
            for (read, place), bits in own.items():
                is_fixed = not prediction.reads[read][place].varies
                if bits != other[read, place] and (
                    is_fixed or MODES[name].has_same_sums
                ):
                    return (
                        name,
                        f"bits: tensor {place} of read {read} is not as in `fused`",
                    )
    return None
