"""Assembles with ptxas the PTX that the simulated driver has saved.

Exits with the status 77, which ctest reports as a skip, where ptxas is missing.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ARCHITECTURES = [80, 90]
# ptxas may fuse these, unless they name a rounding mode.
UNROUNDED = re.compile(r"^\s*(?:add|sub|mul)\.f(?:32|64)\b.*", re.MULTILINE)
SPILLS = re.compile(r"properties for (\S+)\n.* ([1-9]\d*) bytes spill stores")


def assemble(ptxas: str, file: Path, options: list[str]) -> tuple[int, list[str]]:
    """How many kernels `file` has, and what is wrong with them."""
    text = file.read_text(encoding="utf-8")
    problems = [f"no rounding mode: {line}" for line in UNROUNDED.findall(text)[:1]]
    target = int(re.findall(r"\.target sm_(\d+)", text)[0])
    for architecture in (a for a in ARCHITECTURES if a >= target):
        command = [ptxas, *options, f"-arch=sm_{architecture}", str(file)]
        command += ["-o", str(file.with_suffix(".cubin"))]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            problems.append(f"sm_{architecture}: {result.stderr}")
        for kernel, count in SPILLS.findall(result.stderr):
            problems.append(f"sm_{architecture}: {kernel} spills {count} bytes")
    return text.count(".entry "), problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a LATTEN_SIM_PTX_DIR")
    parser.add_argument("--no-spills", action="store_true", help="optimize, too")
    arguments = parser.parse_args()
    path = os.environ.get("PATH", "") + os.pathsep + "/usr/local/cuda/bin"
    ptxas = shutil.which("ptxas", path=path)
    if not ptxas:
        print("Skipped: ptxas, which is part of the CUDA toolkit, is not installed")
        return 77
    options = ["--verbose"] if arguments.no_spills else ["--opt-level=0"]
    kernels = failures = 0
    for file in sorted(arguments.folder.glob("*.ptx")):
        count, problems = assemble(ptxas, file, options)
        kernels += count
        failures += len(problems)
        for problem in problems:
            print(f"{file}: {problem}")
    print(f"{kernels} kernels, {failures} problems")
    return 0 if kernels and not failures else 1


if __name__ == "__main__":
    sys.exit(main())
