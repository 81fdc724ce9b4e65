"""Prints one table of latten-bench beside PyTorch, JAX and ONNX Runtime.

Peers that this Python lacks are left out. Only one process is timed at once.
`--first-calls` compares first calls and start-up with JAX instead.
"""

import argparse
import contextlib
import importlib.util
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

# For each peer of peers.py, its heading and the module that it needs.
PEERS = {
    "eager": ("PyTorch", "torch"),
    "jax": ("JAX", "jax"),
    "compile": ("torch.compile", "torch"),
    "onnx": ("ONNX Runtime", "onnxruntime"),
}
COPY_BYTES = 256 << 20
COPY = f"copy/{COPY_BYTES}"

# What was measured for each case, such as "matmul/1024".
Results = dict[str, dict[str, Any]]


def run(command: list[str], environment: dict[str, str], end: float) -> tuple[int, str]:
    """The status and output of `command`, which is killed at the time `end`."""
    with subprocess.Popen(
        command,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            process.communicate(timeout=max(0, end - time.monotonic()))
        except subprocess.TimeoutExpired:
            print("Out of time:", *command[:3], file=sys.stderr)
        finally:
            # Compilers leave workers behind, which would hold the pipe open.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        output = process.communicate()[0]
        return process.returncode, output


class Comparison:
    def __init__(self, options: argparse.Namespace, cache: str) -> None:
        self.options = options
        self.end = time.monotonic() + options.limit
        self.environment = {
            "JAX_COMPILATION_CACHE_DIR": f"{cache}/jax",
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
            "TORCHINDUCTOR_CACHE_DIR": f"{cache}/inductor",
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }

    def share(self, part: float) -> float:
        """The time at which `part` of what remains will be spent."""
        now = time.monotonic()
        return float(now + (self.end - now) * part)

    def run_bench(self, flags: list[str], pattern: str) -> list[dict[str, Any]]:
        options = self.options
        command = [options.bench, *flags, "--benchmark_format=json"]
        command += [f"--benchmark_filter={pattern}"]
        command += [f"--benchmark_min_time={options.seconds}"]
        device = {"LATTEN_DEVICE": "cpu" if options.device == "cpu" else "cuda:0"}
        status, output = run(command, device, self.share(0.25))
        if status != 0:
            sys.exit(f"{' '.join(command)} ended with the status {status}")
        return list(json.loads(output or "{}").get("benchmarks", []))

    def time_latten(self, flags: list[str]) -> Results:
        return {
            f"{row['name'].split('/')[0]}/{row['size']:.0f}": row
            for row in self.run_bench(flags, f"({self.options.filter}).*/manual_time")
            if "size" in row
        }

    def time_peer(
        self, peer: str, cases: list[str], seconds: float, end: float
    ) -> Results:
        command = [sys.executable, str(Path(__file__).with_name("peers.py")), peer]
        command += [*cases, f"--device={self.options.device}", f"--seconds={seconds}"]
        # Freed blocks stay mapped, as they do in Latten's pool.
        malloc = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 32)}
        lines = run(command, self.environment | malloc, end)[1].splitlines()
        rows = [json.loads(line) for line in lines if line.startswith('{"case"')]
        return {row["case"]: row for row in rows}

    def fill_caches(self, peers: list[str], cases: list[str]) -> None:
        """Compiles side by side, which one process after another has no time for."""
        count, end = len(os.sched_getaffinity(0)) // 4, self.share(0.45)
        jobs = [
            (peer, cases[first::count])
            for peer in peers
            for first in range(min(count, len(cases)))
            if peer in ("jax", "compile") and count > 1
        ]
        with ThreadPoolExecutor(max(1, len(jobs))) as pool:
            for peer, part in jobs:
                pool.submit(self.time_peer, peer, part, 0, end)

    def time_peers(self, cases: list[str]) -> dict[str, Results]:
        peers = [p for p in self.options.peers if importlib.util.find_spec(PEERS[p][1])]
        peers = [p for p in peers if p != "onnx" or self.options.device == "cpu"]
        self.fill_caches(peers, cases)
        return {
            peer: self.time_peer(
                peer,
                [COPY, *cases] if peer == "eager" else cases,
                self.options.seconds,
                self.share(1 / (len(peers) - done)),
            )
            for done, peer in enumerate(peers)
        }


def cell(value: float | None, style: str) -> str:
    return format(value, style) if value else "-"


def print_rows(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")


def find_ratios(ours: Results, theirs: dict[str, Results]) -> dict[str, float]:
    """The fastest peer's time over Latten's, wherever both have one."""
    ratios = {}
    for case, row in ours.items():
        times = [results.get(case, {}).get("ms") for results in theirs.values()]
        if any(times):
            ratios[case] = min(filter(None, times)) / row["median_ms"]
    return ratios


def draw_chart(ratios: dict[str, dict[str, float]], path: str) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "latten"})
    cases = list(ratios["plain"])
    figure = Figure(figsize=(7, 1 + 0.3 * len(cases)), layout="constrained")
    axes = figure.subplots()
    for number, (mode, each) in enumerate(ratios.items()):
        places = [cases.index(case) + 0.4 * number - 0.2 for case in each]
        axes.barh(places, [x - 1 for x in each.values()], 0.4, left=1, label=mode)
    ticks = [0.5, 1, 2, 4, 8, 16]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.set_yticks(range(len(cases)), [case.split("/")[0] for case in cases])
    axes.set(xlabel="Speed, relative to the fastest peer", ylim=(len(cases), -1))
    axes.minorticks_off()
    axes.grid(axis="x", alpha=0.3)
    axes.legend()
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def print_table(ours: Results, compiled: Results, theirs: dict[str, Results]) -> None:
    copy_ms = theirs.get("eager", {}).get(COPY, {}).get("ms")
    bandwidth = copy_ms and 2 * COPY_BYTES / copy_ms / 1e6
    ratios = [find_ratios(ours, theirs), find_ratios(compiled, theirs)]
    headings = ["Latten", "compiled", *(PEERS[peer][0] for peer in theirs)]
    rows = [["ms", *headings, "best/Latten", "best/compiled"]]
    rows[0] += ["GB/s", "of copy", "TFLOP/s"]
    for case, row in ours.items():
        ms = row["median_ms"]
        times = [ms, compiled.get(case, {}).get("median_ms")]
        times += [results.get(case, {}).get("ms") for results in theirs.values()]
        speed = row["traffic_MB"] / ms
        rows.append(
            [
                case,
                *(cell(value, ".4f" if ms < 0.1 else ".3f") for value in times),
                *(cell(each.get(case), ".2f") for each in ratios),
                f"{speed:.0f}",
                cell(bandwidth and speed / bandwidth, ".0%"),
                cell(row.get("GFLOP", 0) / ms, ".2f"),
            ]
        )
    means = [statistics.geometric_mean(x.values()) if x else 0 for x in ratios]
    cells = [cell(mean, ".2f") for mean in means]
    rows.append(["geometric mean", *[""] * len(headings), *cells, "", "", ""])
    print_rows(rows)
    print(f"\nPyTorch's copy: {cell(bandwidth, '.0f')} GB/s, read and written")
    for peer, results in theirs.items():
        for case in ours:
            if problem := results.get(case, {"error": "not reached"}).get("error"):
                print(f"{PEERS[peer][0]}, {case}: {problem}")


def compare_first_calls(comparison: Comparison, ours: Results) -> None:
    """JAX has started its compiler, as Latten has only in its first column."""
    names = "|".join(case.split("/")[0] for case in ours)
    fresh = {
        row["name"].split("/")[1]: row
        for row in comparison.run_bench(["--compilation"], f"first_call/({names})/")
    }
    jax: Results = {}
    if importlib.util.find_spec("jax"):
        comparison.environment["JAX_ENABLE_COMPILATION_CACHE"] = "false"
        jax = comparison.time_peer("jax", list(ours), 0, comparison.share(0.9))

    headings = ["empty", "new, empty", "new, warm"]
    rows = [["first call, ms", "JAX", *headings, *(f"JAX/{h}" for h in headings)]]
    ratios = []
    for case, row in ours.items():
        new = fresh[case.split("/")[0]]
        if new["warm_kernels"]:
            sys.exit(f"{case} compiled kernels although the cache was warm")
        times = [row["first_ms"], new["cold_ms"], new["warm_ms"]]
        theirs = jax.get(case, {}).get("first_ms", 0)
        speedups = [theirs / ms for ms in times]
        ratios += [speedups] if theirs else []
        rows.append([case, *(cell(x, ".1f") for x in [theirs, *times, *speedups])])
    if ratios:
        means = map(statistics.geometric_mean, zip(*ratios, strict=True))
        rows.append(["geometric mean", *[""] * 4, *(f"{x:.1f}" for x in means)])
    print_rows(rows)


def time_python(program: str) -> float:
    """The least milliseconds of a whole process, with an empty disk cache."""
    times = []
    for _ in range(5):
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | {"LATTEN_CACHE_DIR": cache}
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", program], env=environment, check=True)
            times.append(time.perf_counter() - start)
    return min(times) * 1e3


def compare_start_up(comparison: Comparison) -> None:
    (native,) = comparison.run_bench(["--compilation"], "start_up")
    rows = [["start to a result", "ms"], ["C++", f"{native['real_time']:.1f}"]]
    rows.append(["Python alone", f"{time_python('pass'):.1f}"])
    for module in "latten", "jax.numpy":
        if importlib.util.find_spec(module.split(".")[0]):
            program = f"import {module} as m; m.sum(m.exp(m.ones(1000) * 2)).item()"
            rows.append([f"Python, {module}", f"{time_python(program):.1f}"])
    print_rows(rows)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench", default="build/bin/latten-bench")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--large", action="store_true", help="add the grown sizes")
    mode.add_argument("--first-calls", action="store_true", help="time compiling")
    parser.add_argument("--filter", default=".", help="a regex for workloads")
    parser.add_argument("--chart", metavar="SVG", help="draw it, with Matplotlib")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--seconds", type=float, default=0.2, help="for each case")
    parser.add_argument("--limit", type=float, default=3600, help="seconds in all")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        comparison = Comparison(options, cache)
        ours = comparison.time_latten([])
        if options.large:
            ours |= comparison.time_latten(["--large"])
        if not ours:
            sys.exit(f"no workload matches {options.filter}")
        if options.first_calls:
            compare_first_calls(comparison, ours)
            print()
            compare_start_up(comparison)
        else:
            compiled = comparison.time_latten(["--compiled"])
            theirs = comparison.time_peers(list(ours))
            print_table(ours, compiled, theirs)
            if options.chart:
                modes = {"plain": ours, "compiled": compiled}
                ratios = {name: find_ratios(x, theirs) for name, x in modes.items()}
                draw_chart(ratios, options.chart)


if __name__ == "__main__":
    main(sys.argv[1:])
