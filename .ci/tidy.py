"""Runs clang-tidy on each source file that has not passed in its present form.

A pass is remembered by a hash of the file, of all that it includes, of its
command and of the linter, so it holds across checkouts.
"""

import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-22"
ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "latten-tidy")


def capture(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.cache
def hash_file(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def hash_inputs(build: Path, entry: dict[str, str], linter: str) -> str:
    command = entry["command"].split()
    listing = capture(
        "ninja", "-C", build, "-t", "deps", command[command.index("-o") + 1]
    )
    includes = [
        build / line.strip() for line in listing.splitlines() if line[:1] == " "
    ]
    digest = hashlib.sha256((linter + entry["command"].replace(str(ROOT), "")).encode())
    for path in [ROOT / ".clang-tidy", Path(entry["file"]), *includes]:
        digest.update(hash_file(path))
    return digest.hexdigest()


def check(build: Path, linter: str, entry: dict[str, str]) -> bool:
    marker = CACHE / hash_inputs(build, entry, linter)
    if marker.exists():
        return True
    command = [TIDY, "--quiet", "-p", str(build), entry["file"]]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    marker.touch()
    return True


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    entries = json.loads((build / "compile_commands.json").read_text())
    CACHE.mkdir(parents=True, exist_ok=True)
    check_entry = functools.partial(check, build, capture(TIDY, "--version"))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(check_entry, entries))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} files are clean")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
