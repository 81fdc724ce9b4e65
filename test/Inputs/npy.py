"""Writes .npy files for the tests, well-formed or not, without NumPy.

As a program: npy.py FILE TYPE SHAPE VALUE..., as in `x.npy f4 2x2 1 2 3 4`.
"""

import struct
import sys
from pathlib import Path


def encode(header: str, data: bytes = b"", version: int = 1) -> bytes:
    text = header.encode() + b"\n"
    length = struct.pack("<H" if version == 1 else "<I", len(text))
    return b"\x93NUMPY" + bytes([version, 0]) + length + text + data


def describe(descr: object, shape: tuple[int, ...], fortran: bool = False) -> str:
    return repr({"descr": descr, "fortran_order": fortran, "shape": shape})


def decode(file: bytes) -> tuple[str, bytes]:
    """The header and the data of a file of version 1."""
    end = 10 + int.from_bytes(file[8:10], "little")
    return file[10:end].decode(), file[end:]


def save(path: str, code: str, shape: str, *values: str) -> None:
    layout = {"f4": "f", "f8": "d", "i4": "i", "i8": "q"}[code]
    numbers = map(float if code[0] == "f" else int, values)
    sizes = tuple(int(size) for size in shape.split("x") if size)
    data = struct.pack(f"<{len(values)}{layout}", *numbers)
    Path(path).write_bytes(encode(describe("<" + code, sizes), data))


if __name__ == "__main__":
    save(*sys.argv[1:])
