"""Runs one model on one engine, for models.py, and prints each call's seconds."""

import contextlib
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

sys.path.append(str(Path(__file__).parents[2] / "docs" / "examples" / "models"))

Work = Callable[[], Any]
RANK = int(os.environ.get("OMPI_COMM_WORLD_RANK", "0"))


def on_latten(case: str, engine: str, weights: Path, x: Any) -> Work:
    import latten as lt
    import resnet18
    import sentence_embeddings

    x = lt.asarray(x)
    if case == "minilm":
        model, arguments = sentence_embeddings.load(weights), [x, x != 0]
    else:
        model, arguments = resnet18.load(weights), [x]
    lt.materialize(*arguments)
    function = lt.no_grad()(model.forward)
    if engine == "latten-compile":
        function = lt.compile(function)
    return lambda: np.asarray(function(*arguments))


def load_peer(case: str, weights: Path) -> Any:
    """The model as a PyTorch module of one input and one output."""
    import timm
    import torch
    import transformers

    class Embed(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.bert = transformers.BertModel.from_pretrained(
                weights, add_pooling_layer=False
            )

        def forward(self, tokens: Any) -> Any:
            is_real = tokens != 0
            states = self.bert(tokens, is_real).last_hidden_state
            return torch.nn.functional.normalize((states * is_real[..., None]).sum(1))

    class Predict(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.gpt2 = transformers.GPT2LMHeadModel.from_pretrained(weights)

        def forward(self, tokens: Any) -> Any:
            return self.gpt2(tokens[None], use_cache=False, logits_to_keep=1).logits[
                0, 0
            ]

    if case == "resnet":
        return timm.create_model(f"local-dir:{weights}", pretrained=True).eval()
    return (Embed() if case == "minilm" else Predict()).eval()


def infer_on_peer(case: str, engine: str, weights: Path, x: Any, scratch: Path) -> Work:
    import torch

    torch.set_grad_enabled(False)
    model, tensor = load_peer(case, weights), torch.asarray(x)
    if engine == "onnxruntime":
        import onnxruntime

        path = str(scratch / "model.onnx")
        with contextlib.redirect_stdout(sys.stderr):
            torch.onnx.export(model, (tensor,), path, input_names=["x"])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        session = onnxruntime.InferenceSession(path, options)
        return lambda: session.run(None, {"x": x})[0]
    if case == "resnet":
        model = model.to(memory_format=torch.channels_last)
    if engine == "torch-compile":
        model = torch.compile(model, options={"freezing": True})
    return lambda: model(tensor)


def generate_on_pytorch(weights: Path, prompt: Any) -> Work:
    import torch

    torch.set_grad_enabled(False)
    model = load_peer("prompt", weights).gpt2
    tokens, cache = torch.asarray(prompt)[None], None

    def work() -> Any:
        nonlocal tokens, cache
        output = model(tokens, past_key_values=cache, logits_to_keep=1)
        tokens, cache = output.logits.argmax(-1), output.past_key_values
        return output.logits[0, 0]

    return work


def train_on_pytorch(
    engine: str, weights: Path, windows: Any, meeting: Path | None = None
) -> Work:
    """With a file at which to meet, the ranks that mpirun has started share it."""
    import pytorch_transformer
    import safetensors.torch
    import torch

    state = safetensors.torch.load_file(weights)
    model = pytorch_transformer.Model(len(state["norm.bias"]))
    model.load_state_dict(state)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    if meeting:
        size = int(os.environ["OMPI_COMM_WORLD_SIZE"])
        torch.distributed.init_process_group(
            "gloo", meeting.as_uri(), world_size=size, rank=RANK
        )
        model = torch.nn.parallel.DistributedDataParallel(
            model, gradient_as_bucket_view=True
        )
        windows = np.split(windows, size)[RANK]
    if engine == "torch-compile":
        model.compile()

    def work() -> Any:
        loss = pytorch_transformer.learn(model, optimizer, torch.asarray(windows))
        if meeting:
            torch.distributed.all_reduce(loss)
            loss /= size
        return loss

    return work


def read_memory(engine: str, count: int) -> Work:
    """Sums `count` floats."""
    if engine == "torch":
        import torch

        return torch.rand(count).sum  # type: ignore[no-any-return]
    import latten as lt

    x = lt.random.uniform(count)
    lt.materialize(x)
    return lambda: lt.sum(x).item()


def main() -> None:
    engine, case, weights, source, output, calls, *trace = sys.argv[1:]
    x = np.load(source)
    if case == "read":
        work = read_memory(engine, int(x))
    elif engine.startswith("latten"):
        work = on_latten(case, engine, Path(weights), x)
    elif case == "train":
        work = train_on_pytorch(engine, Path(weights), x)
    elif case == "train-ranks":
        work = train_on_pytorch(engine, Path(weights), x, Path(f"{output}.{engine}"))
    elif case == "generate":
        work = generate_on_pytorch(Path(weights), x)
    else:
        work = infer_on_peer(case, engine, Path(weights), x, Path(output).parent)
    for left in range(int(calls), 0, -1):
        with contextlib.ExitStack() as scope:
            if trace and left == 1:
                scope.enter_context(sys.modules["latten"].profile(trace[0]))
            start = time.perf_counter()
            result = work()
            if RANK == 0:
                print(time.perf_counter() - start)
    if RANK == 0:
        np.save(output, np.asarray(result))


if __name__ == "__main__":
    main()
