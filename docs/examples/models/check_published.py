"""Compares the examples with `transformers` and `timm`, on published weights."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import latten as lt
import numpy as np
import resnet18
import sentence_embeddings
import timm
import torch
import transformers
from hub import find_model
from PIL import Image

TOLERANCE = 1e-4
SENTENCES = [
    "A cat sleeps.",
    "Compilers turn array programs into loops, and fuse those that share data.",
    "The kitten is taking a nap on the windowsill.",
    "No",
    "It rained for three days, " * 12,
]


def compare(name: str, ours: Any, theirs: Any) -> bool:
    """The error of each row is relative to its largest element."""
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    error = (abs(ours - theirs).max(-1) / abs(theirs).max(-1)).max()
    print(f"{name}: relative error {error:.1e}")
    return bool(ours.shape == theirs.shape and error <= TOLERANCE)


def check_gpt2(folder: Path, program: str, scratch: Path) -> bool:
    # With 100 more tokens, it reaches a second page of the cache.
    text = (
        "The lighthouse keeper had lived alone on the rock for eleven years when, one "
        "morning in March, a small boat with no sail and no oars drifted out of the fog, and"
    )
    prompt = transformers.AutoTokenizer.from_pretrained(folder)(text).input_ids
    path = scratch / "logits.npy"
    command = [program, "-n", "100", "-l", str(path), str(folder), *map(str, prompt)]
    tokens = [int(token) for token in subprocess.check_output(command).split()]
    model = transformers.GPT2LMHeadModel.from_pretrained(folder)
    # If each token is their choice after the same text, the greedy runs agree.
    logits = model(torch.tensor([prompt + tokens[:-1]])).logits[0, len(prompt) - 1 :]
    agreeing = (logits.argmax(-1) == torch.tensor(tokens)).sum().item()
    print(f"GPT-2: {agreeing} of 100 greedy tokens agree")
    return compare("GPT-2", np.load(path), logits) and agreeing == 100


def check_embeddings(folder: Path) -> bool:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    batch = tokenizer(SENTENCES, padding=True, return_tensors="pt")
    states = transformers.BertModel.from_pretrained(folder)(**batch).last_hidden_state
    theirs = torch.nn.functional.normalize(
        (states * batch.attention_mask[..., None]).sum(1)
    )
    encoder = sentence_embeddings.load(folder)
    ours = sentence_embeddings.embed(encoder, tokenizer(SENTENCES).input_ids, 2)
    return compare("MiniLM", ours, theirs)


def check_resnet(folder: Path, scratch: Path) -> bool:
    bands = [
        Image.effect_mandelbrot((400, 300), (-2, -1, 1, 1), n) for n in (9, 30, 90)
    ]
    image = Image.merge("RGB", bands)
    image.save(scratch / "image.png")
    model = timm.create_model(f"local-dir:{folder}", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    pixels = resnet18.read_image(scratch / "image.png", folder)
    ours = resnet18.load(folder)(pixels[None])
    return compare("ResNet-18", ours, model(prepare(image)[None]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="build/bin/gpt2")
    parser.add_argument("--gpt2", default="openai-community/gpt2")
    parser.add_argument("--minilm", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--resnet", default="timm/resnet18.a1_in1k")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad(), lt.no_grad():
        results = [
            check_gpt2(find_model(options.gpt2), options.program, Path(scratch)),
            check_embeddings(find_model(options.minilm)),
            check_resnet(find_model(options.resnet), Path(scratch)),
        ]
    if not all(results):
        sys.exit(f"A token differs, or an error is above {TOLERANCE}.")


if __name__ == "__main__":
    main()
