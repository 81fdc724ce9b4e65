"""Trains a model in one process and on all ranks, and prints what sharding changes.

usage: mpirun -n RANKS python sharding.py
"""

from collections.abc import Callable
from typing import Any

import latten as lt
from latten import distributed, nn

VOCABULARY, WIDTH, BATCH, STEPS = 256, 256, 96, 50
MAX_NORM = 1.0

Step = Callable[[Any], Any]


def create_model() -> Any:
    lt.random.seed(0)
    layers = [nn.Embedding(VOCABULARY, WIDTH)]
    for _ in range(3):
        layers += [nn.Linear(WIDTH, 4 * WIDTH), nn.gelu, nn.Linear(4 * WIDTH, WIDTH)]
        layers.append(nn.LayerNorm(WIDTH))
    return nn.Sequential(*layers, nn.Linear(WIDTH, VOCABULARY))


def loss_of(model: Any, tokens: Any) -> Any:
    return nn.cross_entropy(model(tokens), tokens * tokens % VOCABULARY)


def step_alone(model: Any) -> Step:
    optimizer = lt.optim.AdamW(model.parameters())

    def step(tokens: Any) -> Any:
        loss = loss_of(model, tokens)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), MAX_NORM)
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    return step


def step_on_ranks(model: Any) -> Step:
    optimizer = distributed.ShardedOptimizer(model, lt.optim.AdamW, max_norm=MAX_NORM)

    def step(tokens: Any) -> Any:
        loss = loss_of(model, distributed.shard_of(tokens))
        optimizer.step(lt.grad(loss, optimizer.parameters()))
        return distributed.all_reduce(loss.detach(), "mean")

    return step


def train(create_step: Callable[[Any], Step]) -> tuple[list[float], int, int]:
    """The losses, the bytes that the steps copy, and those that the optimizer keeps."""
    model = create_model()
    batches = [lt.random.integers(0, VOCABULARY, (BATCH,)) for _ in range(STEPS)]
    lt.barrier()
    in_use = lt.stats().bytes_in_use
    step = lt.compile(create_step(model))
    lt.barrier()
    copied = lt.stats().bytes_copied
    losses = [step(tokens).item() for tokens in batches]
    lt.barrier()
    return losses, lt.stats().bytes_copied - copied, lt.stats().bytes_in_use - in_use


def main() -> None:
    distributed.init()
    if BATCH % distributed.world_size():
        raise SystemExit(f"the number of ranks must divide {BATCH}")
    expected, _, whole_state = train(step_alone)
    losses, *counts = train(step_on_ranks)
    copied, state = distributed.all_reduce(lt.asarray(counts), "max").tolist()
    gap = max(abs(a - b) for a, b in zip(losses, expected, strict=True))
    if distributed.rank() == 0:
        print(f"ranks: {distributed.world_size()}")
        print(f"loss: from {losses[0]:.4f} to {losses[-1]:.4f} in {STEPS} steps")
        print(f"largest difference from one process: {gap:.1e}")
        print(f"most bytes copied by a rank: {copied:,}")
        print(f"most optimizer bytes on a rank: {state:,} of {whole_state:,}")


if __name__ == "__main__":
    main()
