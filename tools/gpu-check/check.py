"""Tests Latten on this machine's first GPU, and times it beside its peers.

Run it in the pack that `./build.sh gpu-check` makes. Other options go to
compare.py.
"""

import argparse
import importlib.util
import os
import re
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import compare

PACK = Path(__file__).resolve().parent
# The sanitizer's tools, and the op tests that each watches.
SAMPLES = {
    "memcheck": "*EveryArrangement*:*Scatter*:*.Gather:*Pad:*LargeEnoughToSplit",
    "racecheck": "*SizesAroundTheTiles*:*LayerNorm*:*CumulativeSumOfEachLength*",
    "synccheck": "*EveryNumberType*:*SoftmaxOfEachLength*:*Transposes",
}


def extend_library_path() -> None:
    """Adds the pack's libraries, and the cuBLASLt that PyTorch's wheels bring."""
    folders = [str(PACK / "lib"), os.environ.get("LD_LIBRARY_PATH", "")]
    wheels = importlib.util.find_spec("nvidia")
    for root in (wheels and wheels.submodule_search_locations) or []:
        folders += {str(p.parent) for p in Path(root).glob("*/lib/libcublasLt.so.*")}
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))


def run_tests(
    name: str, command: list[str], settings: dict[str, str], end: float
) -> bool:
    settings = settings | {"LATTEN_DEVICE": "cuda:0", "LATTEN_VERIFY": "1"}
    start = time.monotonic()
    status, output = compare.run([*command, "--gtest_brief=1"], settings, end)
    counts = re.findall(r"\[ +(PASSED|SKIPPED) +\] (\d+) test", output)
    summary = ", ".join(f"{count} {word.lower()}" for word, count in counts)
    if status != 0:
        summary = f"FAILED with the status {status}\n{output[-3000:]}"
    print(f"{name} ({time.monotonic() - start:.0f} s): {summary}", flush=True)
    return status == 0


def run_all_tests(pattern: str, end: float) -> bool:
    jobs: list[tuple[str, list[str], dict[str, str]]] = []
    if sanitizer := shutil.which("compute-sanitizer"):
        for tool, sample in SAMPLES.items():
            command = [sanitizer, f"--tool={tool}", "--error-exitcode=1"]
            command += [str(PACK / "bin/LattenAPITests"), f"--gtest_filter={sample}"]
            jobs.append((f"compute-sanitizer {tool}", command, {}))
    else:
        print("Skipped: compute-sanitizer is not on the PATH")
    cores = len(os.sched_getaffinity(0))
    shards = max(1, cores // 5)
    for program in sorted(PACK.glob("bin/*Tests")):
        for shard in range(shards):
            name = f"{program.name} {shard + 1}/{shards}"
            share = {"GTEST_SHARD_INDEX": str(shard), "GTEST_TOTAL_SHARDS": str(shards)}
            jobs.append((name, [str(program), f"--gtest_filter={pattern}"], share))
    with ThreadPoolExecutor(cores) as pool:
        verdicts = [pool.submit(run_tests, *job, end=end) for job in jobs]
    return all(verdict.result() for verdict in verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--tests", default="*", help="a GoogleTest filter")
    parser.add_argument("--limit", type=float, default=460, help="seconds in all")
    parser.add_argument("--no-large", action="store_true", help="only the usual sizes")
    options, rest = parser.parse_known_args()
    start = time.monotonic()
    extend_library_path()
    passed = run_all_tests(options.tests, start + options.limit / 3)
    print(flush=True)
    rest += [] if options.no_large else ["--large"]
    left = start + options.limit - time.monotonic()
    bench = PACK / "bin/latten-bench"
    compare.main([f"--bench={bench}", "--device=cuda", f"--limit={left}", *rest])
    verdict = "passed" if passed else "FAILED"
    print(f"\nThe tests {verdict}. The check took {time.monotonic() - start:.0f} s.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
