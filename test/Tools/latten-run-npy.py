# RUN: rm -rf %t && mkdir %t && cd %t && %{python} %s
"""Passes .npy files of every flavour, and damaged ones, through latten-run."""

import struct
import subprocess
import unittest
from pathlib import Path

import npy

GRID = npy.describe("<i4", (2, 3))
DATA = struct.pack("<6i", *range(6))
PRINTED = "int32[2, 3] = [[0, 1, 2], [3, 4, 5]]\n"


def run(file: bytes, shape: str, *flags: str) -> subprocess.CompletedProcess[str]:
    """Runs the identity function on `file`."""
    Path("in.npy").write_bytes(file)
    t = f"tensor<{shape}>"
    return subprocess.run(
        ["latten-run", "-", "--input=in.npy", *flags],
        input=f"func.func @f(%x: {t}) -> {t} {{ return %x : {t} }}",
        capture_output=True,
        text=True,
        check=False,
    )


class Reading(unittest.TestCase):
    def check(
        self, file: bytes, shape: str = "2x3xi32", printed: str = PRINTED
    ) -> None:
        result = run(file, shape)
        self.assertEqual((result.stderr, result.stdout), ("", printed))

    def test_versions(self) -> None:
        for version in (1, 2, 3):
            self.check(npy.encode(GRID, DATA, version))
        self.check(npy.encode(GRID + " " * 70000, DATA, version=2))

    def test_other_spellings(self) -> None:
        header = '{ "shape":(2L,3L,), "fortran_order" : False,"descr":"=i4", }'
        self.check(npy.encode(header, DATA))

    def test_big_endian(self) -> None:
        data = struct.pack(">6i", *range(6))
        self.check(npy.encode(npy.describe(">i4", (2, 3)), data))

    def test_fortran_order(self) -> None:
        data = struct.pack(">12h", 0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11)
        self.check(
            npy.encode(npy.describe(">i2", (2, 3, 2), fortran=True), data),
            "2x3x2xi16",
            "int16[2, 3, 2] = [[[0, 1], [2, 3], [4, 5]], [[6, 7], [8, 9], [10, 11]]]\n",
        )

    def test_scalar_and_empty(self) -> None:
        scalar = npy.encode(npy.describe("<f8", ()), struct.pack("<d", 0.1))
        self.check(scalar, "f64", "float64[] = 0.1\n")
        empty = npy.encode(npy.describe("<f2", (2, 0), fortran=True))
        self.check(empty, "2x0xf16", "float16[2, 0] = []\n")

    def test_bfloat16(self) -> None:
        file = npy.encode(npy.describe("|V2", (1,)), b"\xc0\x3f")
        self.check(file, "1xbf16", "bfloat16[1] = [1.5]\n")


class Writing(unittest.TestCase):
    def test_header_and_bool(self) -> None:
        file = npy.encode(npy.describe("|b1", (3,)), b"\0\1\xfe")
        self.assertEqual(run(file, "3xi1", "--output=out.npy").stdout, "")
        header, data = npy.decode(Path("out.npy").read_bytes())
        wanted = "{'descr': '|b1', 'fortran_order': False, 'shape': (3, )}"
        self.assertEqual(header, wanted.ljust(128 - 11) + "\n")
        self.assertEqual(data, b"\0\1\1")


class Refusing(unittest.TestCase):
    def check(self, file: bytes, message: str) -> None:
        result = run(file, "2x3xi32")
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, f"error: in.npy: .*{message}")

    def test_truncated(self) -> None:
        file = npy.encode(GRID, DATA)
        self.check(file[:0], "not a .npy file")
        self.check(file[:7], "truncated: its version")
        self.check(file[:9], "truncated: its header length")
        self.check(file[:30], "truncated: its header needs")
        self.check(file[:-1], "truncated: its data needs 24 bytes, but there are 23")
        self.check(npy.encode(npy.describe("<i4", (2**47,))), "truncated: its data")

    def test_version(self) -> None:
        self.check(npy.encode(GRID, DATA, version=4), "version 4.0")

    def test_types(self) -> None:
        self.check(npy.encode(npy.describe("|O", (1,))), "pickled")
        self.check(npy.encode(npy.describe([("x", "<f4")], (1,))), "records")
        self.check(npy.encode(npy.describe("<c8", (1,))), "'<c8' is not supported")

    def test_shapes(self) -> None:
        for shape, message in [
            ((-1,), "negative or too large"),
            ((2**40, 2**40), "negative or too large"),
            ((2**64,), "expected a size"),
            ((1,) * 9, "at most 8 axes"),
        ]:
            self.check(npy.encode(npy.describe("<i4", shape)), message)

    def test_headers(self) -> None:
        for header, message in [
            ("", "expected {"),
            ("{'descr", "expected '"),
            ("{'descr': '<i4', 'shape': ()}", "no 'fortran_order'"),
            ("{'shape': (), 'shape': ()}", "unexpected key 'shape'"),
            (GRID.replace("False", "0"), "expected False"),
            (GRID + "}", "text after"),
        ]:
            self.check(npy.encode(header, DATA), message)


if __name__ == "__main__":
    unittest.main()
