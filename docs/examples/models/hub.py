"""Finds a model's files."""

from pathlib import Path


def find_model(name: str) -> Path:
    """`name` if it is a folder, and else a download from the Hugging Face hub."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download

    files = ["config.json", "model.safetensors", "tokenizer.json"]
    return Path(snapshot_download(name, allow_patterns=files))
