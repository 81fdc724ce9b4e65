"""Times the example models beside PyTorch and ONNX Runtime, in float32.

Each engine has a process of its own, and its result is checked against PyTorch's.
A time is the median of the calls after the first few.
"""

import argparse
import collections
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import latten as lt
import numpy as np

HERE = Path(__file__).parent
sys.path.append(str(HERE.parents[1] / "docs" / "examples" / "models"))

from hub import find_model

PEERS = ["torch", "torch-compile", "onnxruntime"]
WARM_UP = 4
# Generation starts from this many tokens.
PROMPT = np.arange(1000, 1016)
# Two ranks of one thread each, which talk only within this machine.
MPIRUN = """mpirun -n 2 --allow-run-as-root --map-by hwthread --bind-to hwthread
    --use-hwthread-cpus --mca btl self,vader --mca oob_tcp_if_include lo
    -x OMP_NUM_THREADS=1 -x LATTEN_NUM_THREADS=1 -x GLOO_SOCKET_IFNAME=lo"""


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        threads = str(lt.num_threads())
        self.environment = os.environ | {"OMP_NUM_THREADS": threads}

    def measure(
        self, engine: str, case: str, weights: Path, x: Any, calls: int = 0
    ) -> tuple[float, Any]:
        """The seconds of a call, and the last result."""
        source, output, trace = (self.scratch / n for n in ("x.npy", "y.npy", "trace"))
        np.save(source, x)
        is_ours = engine.startswith("latten")
        command: list[Any] = [sys.executable, HERE / "model_engines.py", engine, case]
        if is_ours and case in ("prompt", "generate", "train"):
            variant = case + engine.removeprefix("latten")
            command = [self.options.bin / "latten-bench-models", variant]
        if case == "train-ranks":
            ours = [self.options.bin / "latten-bench-models", case]
            command = [*MPIRUN.split(), *(ours if is_ours else command)]
        command += [
            weights,
            source,
            output,
            str(WARM_UP + (calls or self.options.calls)),
        ]
        profiles = is_ours and self.options.profile and case != "read"
        done = subprocess.run(
            command + [trace] * profiles,
            env=self.environment,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            sys.exit(f"{engine} failed on {case}:\n{done.stderr}")
        seconds = statistics.median(map(float, done.stdout.split()[WARM_UP:]))
        print(f"  {engine:16}{seconds * 1e3:9.2f} ms", flush=True)
        if profiles:
            show_kernels(trace)
        return seconds, np.load(output)

    def compare(
        self, case: str, weights: Path, x: Any, engines: list[str], calls: int = 0
    ) -> dict[str, float]:
        seconds, results = {}, {}
        for engine in engines:
            if engine not in self.options.skip:
                seconds[engine], results[engine] = self.measure(
                    engine, case, weights, x, calls
                )
        if "torch" in results:
            for engine, result in results.items():
                error = (
                    abs(result - results["torch"]).max() / abs(results["torch"]).max()
                )
                if not error <= 1e-4:
                    sys.exit(f"{engine} is off by {error:.1e} on {case}")
        best = min((seconds[peer] for peer in PEERS if peer in seconds), default=None)
        for engine, own in seconds.items():
            if best and engine not in PEERS:
                print(f"  {engine}: {best / own:.2f} times the fastest peer")
        return seconds

    def minilm(self) -> None:
        print("MiniLM, 16 sentences of 34 to 64 tokens")
        tokens = np.random.default_rng(0).integers(1000, 20000, (16, 64))
        tokens *= np.arange(64) < np.arange(34, 65, 2)[:, None]
        weights = find_model("sentence-transformers/all-MiniLM-L6-v2")
        self.compare("minilm", weights, tokens, ["latten", "latten-compile", *PEERS])

    def resnet(self) -> None:
        weights = find_model("timm/resnet18.a1_in1k")
        for batch in 1, 16:
            print(f"ResNet-18, a batch of {batch}")
            images = np.random.default_rng(0).standard_normal(
                (batch, 3, 224, 224), np.float32
            )
            self.compare(
                "resnet", weights, images, ["latten", "latten-compile", *PEERS]
            )

    def prompt(self) -> None:
        print("GPT-2, a prompt of 128 tokens")
        self.compare("prompt", find_gpt2(), np.arange(1000, 1128), ["latten", *PEERS])

    def generate(self) -> None:
        folder, calls = find_gpt2(), 100
        print(f"GPT-2, each of {calls} tokens")
        wide = self.compare("generate", folder, PROMPT, ["latten", "torch"], calls)[
            "latten"
        ]
        half, _ = self.measure("latten-bfloat16", "generate", folder, PROMPT, calls)
        print(f"  bfloat16: {wide / half:.2f} times the rate of float32")
        size = count_bytes(folder)[0]
        print(f"Reading the weights' {size / 1e6:.0f} MB once")
        engines = [
            name for name in ("latten", "torch") if name not in self.options.skip
        ]
        read = min(self.measure(name, "read", folder, size // 4)[0] for name in engines)
        print(f"  generation has {read / wide:.0%} of {size / read / 1e9:.1f} GB/s")

    def prepare_training(self) -> tuple[Path, Any]:
        """The first weights, and a batch."""
        text, weights = Path(__file__), self.scratch / "weights.safetensors"
        program = self.options.bin / "train_transformer"
        subprocess.run(
            [program, "-s0", text, self.scratch], capture_output=True, check=True
        )
        state = lt.load(self.scratch / "checkpoint.safetensors").items()
        prefix = "model."
        lt.save(
            weights,
            {n.removeprefix(prefix): x for n, x in state if n.startswith(prefix)},
        )
        windows = np.frombuffer(text.read_bytes(), np.uint8, 32 * 65).reshape(32, 65)
        return weights, windows.astype(np.int64)

    def train(self) -> None:
        print("A training step of the character-level transformer")
        engines = ["latten", "latten-compile", "torch", "torch-compile"]
        self.compare("train", *self.prepare_training(), engines)

    def ranks(self) -> None:
        print("That step on 2 ranks of one thread, beside DistributedDataParallel")
        engines = ["latten", "torch", "torch-compile"]
        self.compare("train-ranks", *self.prepare_training(), engines)

    def run_gpt2(self, folder: Path, count: int, cache: str) -> tuple[float, int]:
        """The seconds to the first token, and the peak bytes in memory."""
        command = [self.options.bin / "gpt2", f"-n{count}", folder, *map(str, PROMPT)]
        environment = self.environment | {"LATTEN_CACHE_DIR": str(self.scratch / cache)}
        start = time.perf_counter()
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE
        ) as process:
            assert process.stdout
            process.stdout.readline()
            seconds = time.perf_counter() - start
            process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("gpt2 failed")
        return seconds, usage.ru_maxrss * 1024

    def start(self) -> None:
        print("GPT-2, from the start of the process to the first token, median of 5")
        folder = find_gpt2()
        for name in "empty", "warm":
            seconds = [self.run_gpt2(folder, 1, f"cache{run}")[0] for run in range(5)]
            print(f"  {name} kernel cache: {statistics.median(seconds):.2f} s")

    def memory(self) -> None:
        folder, length = find_gpt2(), 256
        print(f"GPT-2, the peak memory up to {length} tokens")
        peak = self.run_gpt2(folder, length - len(PROMPT), "cache")[1]
        weights, per_token = count_bytes(folder)
        ratio = (peak - per_token * length) / weights
        print(f"  {peak / 1e6:.0f} MB: {ratio:.2f} times the weights, plus the cache")


def find_gpt2() -> Path:
    return find_model("openai-community/gpt2")


def count_bytes(folder: Path) -> tuple[int, int]:
    """Of GPT-2's weights, and of one token's keys and values."""
    config = json.loads((folder / "config.json").read_text())
    width, layers = config["n_embd"], config["n_layer"]
    rows = config["vocab_size"] + config["n_positions"] + 2 + layers * (12 * width + 13)
    return 4 * rows * width, 4 * 2 * layers * width


def show_kernels(trace: Path) -> None:
    times = collections.defaultdict(list)
    for event in json.loads(trace.read_text())["traceEvents"]:
        if event.get("cat") == "kernel":
            times[event["name"]].append(event["dur"] / 1e3)
    spans = [span for each in times.values() for span in each]
    print(f"{sum(spans):27.2f} ms in the last call's {len(spans)} kernels")
    for name in sorted(times, key=lambda name: -sum(times[name]))[:12]:
        print(f"{sum(times[name]):27.2f} ms {len(times[name]):3} x {name}")


def main() -> None:
    cases = ["minilm", "resnet", "prompt", "generate", "train", "ranks"]
    cases += ["start", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    parser.add_argument("--skip", nargs="+", choices=PEERS, default=[])
    parser.add_argument("--calls", type=int, default=20)
    parser.add_argument("--bin", type=Path, default=Path("build/bin"))
    parser.add_argument("--profile", action="store_true", help="list the top kernels")
    options = parser.parse_args()
    print("Threads:", lt.num_threads())
    with tempfile.TemporaryDirectory() as scratch:
        for case in options.cases:
            getattr(Bench(options, Path(scratch)), case)()


if __name__ == "__main__":
    main()
