"""Runs the fuzzers of a build with the preset `asan`. See docs/testing.md."""

import argparse
import json
import os
import struct
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def npy(version, descr, is_fortran, shape, size):
    header = str({"descr": descr, "fortran_order": is_fortran, "shape": shape}) + "\n"
    length = struct.pack("<H" if version == 1 else "<I", len(header))
    return b"\x93NUMPY" + bytes([version, 0]) + length + header.encode() + bytes(size)


def safetensors():
    header = {
        "__metadata__": {"format": "pt"},
        "w": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]},
        "é": {"dtype": "BOOL", "shape": [], "data_offsets": [24, 25]},
        "none": {"dtype": "BF16", "shape": [0, 7], "data_offsets": [25, 25]},
    }
    text = json.dumps(header).encode()
    file = struct.pack("<Q", len(text)) + text + bytes(25)
    return [file, file + b'INDEX{"weight_map": {"w": "a"}}']


def functions_of_lit_tests():
    for path in sorted(ROOT.glob("test/**/*.mlir")):
        lines = [line for line in path.read_text().splitlines() if "//" not in line]
        for text in "\n".join(lines).split("\n}"):
            yield f"{text.strip()}\n}}".encode()


SEEDS = {
    "CacheEntry": [b"\x03key\x04code\x00"],
    "Dialect": list(functions_of_lit_tests()),
    "Einsum": [b"ij,jk->ik", b"...ii->...i", b"a...b, bC ,C", b"i,j,k->"],
    "Npy": [
        npy(1, "<f4", False, (2, 3), 24),
        npy(2, ">i8", True, (2, 1, 2), 32),
        npy(3, "|b1", False, (), 1),
    ],
    "Safetensors": safetensors(),
}


def fuzz(name, options):
    folder = options.build / "fuzz" / name
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name]):
        (folder / f"seed-{number}").write_bytes(seed)
    command = [
        options.build / "bin" / f"Latten{name}Fuzzer",
        folder,
        f"-artifact_prefix={folder}-",
        f"-max_total_time={options.seconds}",
        *["-max_len=2048", "-timeout=10", "-malloc_limit_mb=256"],
        *["-verbosity=0", "-print_final_stats=1"],
    ]
    print(name, flush=True)
    return subprocess.run(command, check=False).returncode


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SEEDS, default=list(SEEDS))
    parser.add_argument("--seconds", type=int, default=900, help="for each")
    parser.add_argument("--build", type=Path, default=ROOT / "build-asan")
    options = parser.parse_args()
    os.environ["ASAN_OPTIONS"] = "allow_user_poisoning=0"
    sys.exit(sum(fuzz(name, options) != 0 for name in options.only))
