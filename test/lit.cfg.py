"""Configures lit. Run one test with `lit -v build/test/Dialect/folds.mlir`."""

import os
import platform
from typing import Any

import lit.formats  # type: ignore

config: Any = globals()["config"]

config.name = "Latten"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".py", ".test"]
config.excludes = ["Inputs", "lit.cfg.py"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(config.latten_binary_dir, "test")

config.available_features.add(platform.machine())

config.environment["PATH"] = os.pathsep.join(
    [
        os.path.join(config.latten_binary_dir, "bin"),
        config.llvm_tools_dir,
        config.environment["PATH"],
    ]
)
config.environment["CC"] = config.c_compiler
config.environment["LATTEN_CACHE_DIR"] = "off"
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"
config.environment["PYTHONPATH"] = os.path.join(config.test_source_root, "Inputs")

config.substitutions += [
    ("%{save}", "%{python} -m npy"),
    ("%{foreign-target}", "neon" if platform.machine() == "x86_64" else "avx2"),
    ("%{cc}", config.c_compiler),
    ("%{python}", config.python),
    ("%{source}", config.latten_source_dir),
    ("%{binary}", config.latten_binary_dir),
]

# %{run-upstream} runs the `main` of its input with only upstream's tools.
upstream_passes = [
    "one-shot-bufferize=bufferize-function-boundaries",
    "convert-linalg-to-loops",
    "expand-strided-metadata",
    "lower-affine",
    "convert-scf-to-cf",
    "convert-math-to-llvm",
    "convert-math-to-libm",
    "convert-vector-to-llvm",
    "convert-to-llvm",
    "reconcile-unrealized-casts",
]
runner_libraries = [
    os.path.join(config.llvm_library_dir, f"libmlir_{name}_utils.so")
    for name in ["runner", "c_runner"]
]
config.substitutions += [
    ("%{run-upstream}", "%{lower-upstream} | %{mlir-runner}"),
    ("%{lower-upstream}", "mlir-opt --" + " --".join(upstream_passes)),
    (
        "%{mlir-runner}",
        "mlir-runner --entry-point-result=void --shared-libs="
        + ",".join(runner_libraries),
    ),
]
