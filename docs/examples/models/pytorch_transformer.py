"""Transformer.h in PyTorch, for the tests and benchmarks to compare with."""

from typing import Any

import torch
from torch import nn

VOCABULARY, CONTEXT, BATCH_SIZE, LAYERS, HEADS = 256, 64, 32, 4, 4


class Model(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.characters = nn.Embedding(VOCABULARY, width)
        self.positions = nn.Embedding(CONTEXT, width)
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, VOCABULARY)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, HEADS, 4 * width, 0.0, "gelu", batch_first=True, norm_first=True
            )
            for _ in range(LAYERS)
        )
        self.mask = nn.Transformer.generate_square_subsequent_mask(CONTEXT)

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        """The loss."""
        x = self.characters(windows[:, :-1]) + self.positions.weight
        for layer in self.layers:
            x = layer(x, self.mask, is_causal=True)
        logits = self.head(self.norm(x))
        return nn.functional.cross_entropy(
            logits.flatten(0, 1), windows[:, 1:].flatten()
        )


def learn(model: Any, optimizer: Any, windows: torch.Tensor) -> torch.Tensor:
    optimizer.zero_grad()
    loss = model(windows)
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    return loss.detach()
