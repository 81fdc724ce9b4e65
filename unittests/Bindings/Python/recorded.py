"""PyTorch's results, kept in files so that the tests need no PyTorch.

With LATTEN_RECORD_PYTORCH=1, the tests that run compute theirs anew.
"""

import os
import zlib
from pathlib import Path

import numpy as np

IS_RECORDING = os.environ.get("LATTEN_RECORD_PYTORCH") == "1"


class Recorded:
    def __init__(self, stem):
        self.path = Path(__file__).parent / "recorded" / f"{stem}.npz"
        self.arrays = dict(np.load(self.path)) if self.path.exists() else {}

    def get(self, name, compute):
        """All the elements of the tensors that `compute(torch)` gives."""
        if IS_RECORDING:
            import torch

            self.arrays[name] = flatten(x.detach() for x in compute(torch))
        return self.arrays[name]

    def finish(self):
        if IS_RECORDING:
            np.savez_compressed(self.path, **self.arrays)


def flatten(tensors):
    """Each shape is part of the result, so that it is compared too."""
    arrays = [np.asarray(x) for x in tensors]
    return np.concatenate([part for x in arrays for part in (x.shape, x.ravel())])


def assert_close(tensors, expected, tolerance):
    actual = flatten(tensors)
    np.testing.assert_allclose(actual, expected, tolerance, tolerance, equal_nan=False)


def sample(name, *shape):
    """Normal numbers that float32 holds, the same for one name and shape."""
    generator = np.random.RandomState(zlib.crc32(name.encode()))
    return np.array(generator.standard_normal(shape), np.float32).astype(np.float64)


def sample_weight(name, shape):
    """A value for the tensor `name` that keeps a network's activations near 1."""
    if name.endswith("num_batches_tracked"):
        return np.array(3)
    values = sample(name, *shape)
    if len(shape) > 1:
        return values / np.sqrt(np.prod(shape[1:]))
    return values / 8 + name.endswith(("weight", "running_var"))
