"""Prints how alike each pair of sentences is, by a BERT encoder's embeddings."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import latten as lt
from hub import find_model
from latten import Tensor, nn


class AddAndNorm(nn.Module):
    def __init__(self, inputs: int, config: dict[str, Any]) -> None:
        super().__init__()
        self.dense = nn.Linear(inputs, config["hidden_size"])
        self.LayerNorm = nn.LayerNorm(config["hidden_size"], config["layer_norm_eps"])

    def forward(self, x: Tensor, residual: Tensor) -> Tensor:
        return self.LayerNorm(self.dense(x) + residual)


class Layer(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        width, inner = config["hidden_size"], config["intermediate_size"]
        self.heads = config["num_attention_heads"]
        self.projections = [nn.Linear(width, width) for _ in range(3)]
        for name, linear in zip(
            ["query", "key", "value"], self.projections, strict=True
        ):
            self.add_module(f"attention.self.{name}", linear)
        self.attention = nn.ModuleDict({"output": AddAndNorm(width, config)})
        self.intermediate = nn.ModuleDict({"dense": nn.Linear(width, inner)})
        self.output = AddAndNorm(inner, config)

    def forward(self, x: Tensor, sees: Tensor) -> Tensor:
        by_head = (*x.shape[:2], self.heads, -1)
        query, key, value = (
            lt.moveaxis(lt.reshape(linear(x), by_head), 2, 1)
            for linear in self.projections
        )
        mixed = lt.moveaxis(nn.attention(query, key, value, sees), 1, 2)
        x = self.attention.output(lt.reshape(mixed, x.shape), x)
        return self.output(nn.gelu(self.intermediate.dense(x)), x)


class Encoder(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        if (config["model_type"], config["hidden_act"]) != (
            "bert",
            "gelu",
        ) or config.get("position_embedding_type", "absolute") != "absolute":
            raise ValueError("the model must be BERT, with GELU and absolute positions")
        width = config["hidden_size"]
        self.max_length = config["max_position_embeddings"]
        self.embeddings = nn.ModuleDict(
            {
                "word_embeddings": nn.Embedding(config["vocab_size"], width),
                "position_embeddings": nn.Embedding(self.max_length, width),
                "token_type_embeddings": nn.Embedding(config["type_vocab_size"], width),
                "LayerNorm": nn.LayerNorm(width, config["layer_norm_eps"]),
            }
        )
        layers = nn.ModuleList(
            Layer(config) for _ in range(config["num_hidden_layers"])
        )
        self.encoder = nn.ModuleDict({"layer": layers})

    @lt.no_grad()
    def forward(self, tokens: Tensor, is_real: Tensor) -> Tensor:
        """A unit vector for each row of `tokens`, from those that are not padding."""
        tables = self.embeddings
        x = tables.word_embeddings(tokens) + tables.token_type_embeddings.weight[0]
        x = tables.LayerNorm(x + tables.position_embeddings.weight[: tokens.shape[1]])
        for layer in self.encoder.layer:
            x = layer(x, is_real[:, None, None, :])
        return nn.normalize(lt.sum(lt.where(is_real[..., None], x, 0), axis=1))


def load(folder: Path) -> Encoder:
    encoder = Encoder(json.loads((folder / "config.json").read_text()))
    # Checkpoints also hold a pooler, which these embeddings do not use.
    encoder.load(folder, allow_unexpected=True)
    return encoder


def pad(rows: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
    """Tokens as long as the longest row, and which of them are real."""
    length = max(map(len, rows))
    tokens = lt.asarray([[*row] + [0] * (length - len(row)) for row in rows])
    return tokens, lt.arange(length) < lt.asarray([[len(row)] for row in rows])


def tokenize(folder: Path, sentences: list[str], max_length: int) -> list[list[int]]:
    from tokenizers import Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
    encodings = tokenizer.encode_batch(
        sentences, padding=None, truncation=Truncation(max_length)
    )
    return [encoding.ids for encoding in encodings]


def embed(encoder: Encoder, rows: list[list[int]], batch_size: int = 32) -> Tensor:
    batches = []
    for first in range(0, len(rows), batch_size):
        batches.append(encoder(*pad(rows[first : first + batch_size])))
        lt.materialize(batches[-1])
    return lt.concat(batches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", nargs="+")
    parser.add_argument(
        "--model", default="sentence-transformers/all-MiniLM-L6-v2", help="or a folder"
    )
    options = parser.parse_args()
    folder = find_model(options.model)
    encoder = load(folder)
    vectors = embed(encoder, tokenize(folder, options.sentences, encoder.max_length))
    for row, sentence in zip(
        (vectors @ vectors.T).tolist(), options.sentences, strict=True
    ):
        print(*(f"{cosine:5.2f}" for cosine in row), sentence)


if __name__ == "__main__":
    main()
