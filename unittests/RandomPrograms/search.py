"""Looks for a random program that Latten gets wrong. See docs/testing.md."""

import argparse
import collections
import os
import sys
import tempfile
import textwrap
import time
from pathlib import Path

# Each run is a fork of this process, which should have no other threads.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from generator import Generator
from modes import MODES, USUAL_MODES, find_fault
from program import Program
from shrink import shrink
from themes import THEMES


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("files", nargs="*", type=Path, help="programs to run instead of random ones")
    add("--first", type=int, default=0, help="the seed of the first program")
    add("--count", type=int, default=100_000, help="how many programs to make")
    add("--seconds", type=float, default=float("inf"), help="when to stop early")
    add("--themes", nargs="+", choices=sorted({theme.name for theme in THEMES}))
    add("--modes", nargs="+", choices=MODES, default=USUAL_MODES)
    add(
        "--rotate",
        action="store_true",
        help="run the first mode, and one other in turn",
    )
    add("--no-shrink", action="store_true", help="report programs as they are")
    add("--save", type=Path, help="a folder for the programs that fail")
    return parser.parse_args()


def list_programs(options):
    for path in options.files:
        program = Program.parse(path.read_text())
        yield path.stem, program, program.predict()
    if not options.files:
        for seed in range(options.first, options.first + options.count):
            yield f"seed-{seed}", *Generator(seed, options.themes).generate()


def report(name, program, mode, message, options):
    if not options.no_shrink:
        program, message = shrink(program, mode, message)
    text = textwrap.indent(f"{name} in mode {mode}: {message.strip()}", "# ")
    print(f"{text}\n{program}", flush=True)
    if options.save:
        options.save.mkdir(parents=True, exist_ok=True)
        (options.save / f"{name}.txt").write_text(f"{text}\n{program}")


def search(options):
    runs, faults, tight, total = collections.Counter(), 0, 0, 0
    end = time.monotonic() + options.seconds
    for number, (name, program, predictions) in enumerate(list_programs(options)):
        first, *others = options.modes
        if options.rotate and others:
            others = [others[number % len(others)]]
        runs.update([first, *others])
        if fault := find_fault(program, predictions, [first, *others]):
            faults += 1
            report(name, program, *fault, options)
        for tensors in predictions[0].reads.values():
            total += len(tensors)
            tight += sum(x.find_tight().mean() if x.low.size else 1 for x in tensors)
        if runs[first] % 500 == 0:
            print(f"{runs[first]} programs, up to {name}", file=sys.stderr)
        if time.monotonic() > end:
            break
    print(f"{faults} faults in {runs[first]} programs: {dict(runs)}")
    print(f"Of a tensor that was read, the reference pinned down {tight / total:.0%}")
    return faults


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache, np.errstate(all="ignore"):
        os.environ.setdefault("LATTEN_CACHE_DIR", cache)
        sys.exit(search(parse_options()) > 0)
