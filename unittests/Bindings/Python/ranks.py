"""What each rank does in test_distributed.py: `mpirun python ranks.py NAME...`.

Every rank draws the inputs of all, so that it can check its own results.
"""

import functools
import itertools
import json
import os
import sys
import tempfile
import threading
import time
from pathlib import Path

import latten as lt
import numpy as np
from latten import distributed as dist
from latten import nn
from numpy.testing import assert_allclose, assert_array_equal

dist.init()
RANK, SIZE = dist.rank(), dist.world_size()
TOTAL = SIZE * (SIZE + 1) // 2
FOLDS = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}
rng = np.random.default_rng(0)


def own_part(x, sections=None):
    bounds = np.cumsum(sections or dist.even_sections(len(x)))
    return np.split(x, bounds)[RANK]


def stored(values):
    x = lt.asarray(values)
    lt.materialize(x)
    return x


def error_of(read):
    try:
        read()
    except (ValueError, IndexError, TypeError) as error:
        return str(error)
    raise AssertionError("nothing was raised")


def wait_for(path):
    while not path.exists():
        time.sleep(0.01)


# Values


def types():
    names = [f"{sign}int{width}" for sign in ("", "u") for width in (8, 16, 32, 64)]
    for name in ["bool", *names, "float16", "float32", "float64"]:
        # Any bits: sums overflow, and floats are subnormal, infinite or NaN.
        inputs = rng.integers(0, 256, (SIZE, 40000), np.uint8)
        inputs = inputs < 128 if name == "bool" else inputs.view(name)
        wide = inputs.astype(np.float32) if name == "float16" else inputs
        x = lt.asarray(inputs[RANK])
        for op, fold in FOLDS.items():
            with np.errstate(all="ignore"):
                expected = functools.reduce(fold, wide).astype(name)
            assert_array_equal(dist.all_reduce(x, op), expected, strict=True)
        assert_array_equal(dist.reduce_scatter(x, "min"), own_part(expected))
        assert_array_equal(dist.all_gather(x), inputs.ravel(), strict=True)
        assert_array_equal(dist.broadcast(x, SIZE - 1), inputs[-1], strict=True)


def halves_round_once():
    for dtype in lt.bfloat16, lt.float16:
        inputs = lt.astype(lt.asarray(rng.normal(0, 9, (SIZE, 999))), dtype)
        total = functools.reduce(np.add, np.asarray(lt.astype(inputs, lt.float32)))
        expected = lt.astype(lt.asarray(total / np.float32(SIZE)), dtype)
        assert lt.all(dist.all_reduce(inputs[RANK], "mean") == expected)


def shards():
    lopsided = [0] * (SIZE - 1) + [5]
    for rows, sections in (7, None), (1, None), (0, None), (5, lopsided):
        inputs = rng.integers(-9, 9, (SIZE, rows, 3))
        shard = dist.reduce_scatter(lt.asarray(inputs[RANK]), sections=sections)
        whole = dist.all_gather(shard, sections=sections or dist.even_sections(rows))
        assert_array_equal(shard, own_part(inputs.sum(0), sections), strict=True)
        assert_array_equal(whole, inputs.sum(0), strict=True)


def any_operand():
    assert dist.all_reduce(lt.full((), RANK + 1)).item() == TOTAL
    assert dist.all_gather(lt.full((), RANK)).tolist() == list(range(SIZE))
    assert dist.broadcast(lt.full((), RANK + 7)).item() == 7
    grid = np.arange(6).reshape(2, 3)
    x = stored(grid * (RANK + 1))
    assert_array_equal(dist.all_reduce(x.T), grid.T * TOTAL)
    # Only rank 0 has its shard in place.
    whole = stored(np.full(SIZE, RANK))
    whole[...] = dist.all_gather(whole[:1])
    assert whole.tolist() == list(range(SIZE))
    # A result is no alias.
    copy = dist.broadcast(x)
    lt.materialize(copy)
    copy += 1
    assert_array_equal(x, grid * (RANK + 1))


def no_copies():
    x = stored(np.arange(12 * SIZE).reshape(-1, 2))
    before = lt.stats().bytes_copied
    for piece in lt.split_by_ref(x, 3):
        for send in dist.all_reduce, dist.reduce_scatter, dist.all_gather:
            lt.materialize(send(piece))
        lt.materialize(dist.broadcast(piece))
    assert lt.stats().bytes_copied == before

    if lt.get_default_device() == lt.Device("cpu"):
        x = stored(np.full(1000 * SIZE, RANK))
        address = np.asarray(x).ctypes.data
        x[...] = dist.all_gather(dist.shard_of(x))
        assert_array_equal(x, np.repeat(range(SIZE), 1000))
        assert np.asarray(x).ctypes.data == address


def gradients():
    """Beside plain ops on the inputs of all ranks, whose losses are added."""
    inputs = rng.integers(0, 3, (SIZE, 7)).astype(float)

    def check(collective, plain):
        everything = lt.asarray(inputs).requires_grad_()
        results = [plain(everything, rank) for rank in range(SIZE)]
        weights = [lt.asarray(rng.normal(size=y.shape)) for y in results]
        loss = sum(lt.sum(y * w) for y, w in zip(results, weights, strict=True))
        x = lt.asarray(inputs[RANK]).requires_grad_()
        (found,) = lt.grad(lt.sum(collective(x) * weights[RANK]), [x])
        assert_allclose(found, lt.grad(loss, [everything])[0][RANK], 1e-12, 1e-12)

    for op in "sum", "mean", "prod", "max":
        fold = getattr(lt, op)
        check(
            lambda x, op=op: dist.all_reduce(x, op), lambda x, _, f=fold: f(x, axis=0)
        )
    sections = dist.even_sections(7)
    check(
        lambda x: dist.reduce_scatter(x, "min"),
        lambda x, rank: lt.split_by_ref(lt.min(x, axis=0), sections)[rank],
    )
    # Only rank 0 has an element of this, but all must take part in its gradient.
    check(
        lambda x: dist.shard_of(dist.all_reduce(x[:1])),
        lambda x, rank: lt.sum(x[:, :1], axis=0)[rank:],
    )
    check(dist.all_gather, lambda x, _: lt.reshape(x, (-1,)))
    check(lambda x: dist.broadcast(x, SIZE - 1), lambda x, _: x[-1])


def bad_arguments():
    x = lt.arange(4)
    for call, words in [
        (lambda: dist.all_reduce(x, "xor"), "not 'xor'"),
        (lambda: dist.all_reduce(x, "mean"), "a mean needs floats"),
        (lambda: dist.broadcast(x, SIZE), f"root {SIZE} is not in a group"),
        (lambda: dist.reduce_scatter(x[0]), "out of range for rank 0"),
        (lambda: dist.reduce_scatter(x, sections=[5] * SIZE), "add up to"),
        (lambda: dist.all_gather(x, sections=[4] * 9), "9 sections for"),
        (lambda: dist.all_gather(x, sections=[3] * SIZE), "section is 3"),
        (lambda: dist.DataParallel(nn.Module()), "no parameter"),
        (lambda: dist.ShardedOptimizer(nn.Linear(1, 1), len), "must make an optimizer"),
    ]:
        assert words in error_of(call)


def over_2_gb():
    size = 2**31 + 5
    x = lt.full(size, RANK + 1, dtype=lt.uint8)
    x[-1] = 9
    x[...] = dist.all_reduce(x)
    assert (lt.min(x).item(), lt.max(x[:-1]).item(), x[-1].item()) == (3, 3, 18)
    sections = [3, size - 3]
    lt.split_by_ref(x, sections)[RANK][...] += RANK
    x[...] = dist.all_gather(lt.split_by_ref(x, sections)[RANK], sections=sections)
    assert (x[2].item(), lt.min(x[3:]).item(), x[-1].item()) == (3, 4, 19)
    x += RANK
    x[...] = dist.broadcast(x, 1)
    assert (x[2].item(), lt.min(x[3:]).item(), x[-1].item()) == (4, 5, 20)
    shard = dist.reduce_scatter(x, sections=sections)
    assert (lt.min(shard).item(), shard[-1].item()) == [(8, 8), (10, 40)][RANK]


# Order


def laziness():
    x = stored([RANK + 1.0])
    before = lt.stats().programs_run
    y = dist.all_reduce(x)
    assert "lazy.all_reduce" in lt.to_mlir(y)
    assert ("all_reduce" in lt.explain(y)) == (SIZE > 1)
    assert not y.is_materialized and lt.stats().programs_run == before
    assert y.item() == TOTAL


def ranks_read_as_they_like():
    """Each rank reads, keeps or drops each result by its own dice."""
    dice = np.random.default_rng(RANK)
    compiled = lt.compile(lambda x: (dist.broadcast(x), dist.all_reduce(x))[1])
    kept = []
    for step in range(40):
        x = lt.asarray([step * (RANK + 1)])
        y = compiled(x) if step % 8 == 0 else dist.all_reduce(x)
        if dice.random() < 0.6:
            kept.append((y + 1, step * TOTAL + 1))
        del y
        if kept and dice.random() < 0.5:
            y, expected = kept.pop(dice.integers(len(kept)))
            assert y.item() == expected
    assert all(y.item() == expected for y, expected in reversed(kept))


def random_programs():
    """Collectives among views and writes, beside NumPy on the data of all ranks."""

    def gather_in_place(x, model):
        sections = dist.even_sections(len(x))
        dist.shard_of(x)[...] += RANK
        x[...] = dist.all_gather(dist.shard_of(x), sections=sections)
        owners = np.repeat(range(SIZE), sections)
        model[...] = model[owners, np.arange(len(owners))] + owners

    def scatter_in_place(x, model):
        dist.shard_of(x)[...] = dist.reduce_scatter(x)
        owners = np.repeat(range(SIZE), dist.even_sections(len(x)))
        model[owners, np.arange(len(owners))] = model.sum(0)

    def broadcast_in_place(x, model):
        x[...] = dist.broadcast(x, SIZE - 1)
        model[...] = model[-1]

    def join(x, model):
        parts = np.broadcast_arrays(model.sum(0), model[0], model)
        return lt.concat([dist.all_reduce(x), dist.broadcast(x), x]), np.hstack(parts)

    steps = [
        gather_in_place,
        scatter_in_place,
        broadcast_in_place,
        join,
        lambda x, model: (x[1:], model[:, 1:]),
        lambda x, model: (lt.flip(x), model[:, ::-1]),
        lambda x, model: (lt.cumulative_sum(x), model.cumsum(1)),
    ]
    dice = np.random.default_rng(RANK)
    for size in [0, 1, 2, 7, 5000] * 3:
        model = rng.integers(-9, 9, (SIZE, size))
        pool = [(lt.asarray(model[RANK]), model)]
        for step in rng.choice(steps, 12):
            pool += filter(None, [step(*pool[rng.integers(len(pool))])])
            if len(pool) > 1 and rng.random() < 0.4:
                del pool[rng.integers(len(pool))]
            if dice.random() < 0.15:
                lt.materialize(pool[dice.integers(len(pool))][0])
        for x, model in pool:
            assert_array_equal(x, model[RANK])


def each_runs_once():
    """Also if only a cheap or empty value is left of it."""
    y = dist.all_reduce(stored([RANK + 1])) * 2
    none = lt.sum(dist.reduce_scatter(lt.ones(1)))
    lt.materialize(dist.all_reduce(y + none))
    assert none.item() == (SIZE if RANK == 0 else 0)
    assert y.item() == 2 * TOTAL


def any_wait_pays_what_is_owed():
    folder = Path(os.environ["RANKS_FOLDER"])
    ready = stored([1])
    for number, wait in enumerate([ready.item, lt.barrier, lt.synchronize]):
        done = folder / f"read{number}"
        if RANK == 0:
            assert dist.all_reduce(ready).item() == SIZE
            done.touch()
        else:
            dist.all_reduce(ready)
            wait()
            wait_for(done)


def owed_work_is_bounded():
    x = stored([1])
    before = lt.stats().programs_run
    for _ in range(1100):
        dist.all_reduce(x)
    assert lt.stats().programs_run > before


def threads_read():
    results = [dist.all_reduce(stored([n * (RANK + 1)])) + 1 for n in range(4)]
    found = {}
    readers = [
        threading.Thread(target=lambda n=n: found.update({n: results[n].item()}))
        for n in range(4)
    ]
    for reader in readers:
        reader.start()
    for reader in readers:
        reader.join()
    assert found == {n: n * TOTAL + 1 for n in range(4)}


def a_child_is_no_rank():
    x = stored([1])
    y = dist.all_reduce(x)
    if (child := os.fork()) == 0:
        is_right = (x + 1).item() == 2 and "fork" in error_of(y.item)
        sys.exit(not is_right)
    assert os.waitpid(child, 0)[1] == 0
    assert y.item() == SIZE


def devices_take_turns():
    results = [
        dist.all_reduce(lt.asarray([n * (RANK + 1)], device=["cpu", "cuda"][n % 2]))
        for n in range(4)
    ]
    for n in range(4) if RANK == 0 else reversed(range(4)):
        assert results[n].item() == n * TOTAL


def exit_pays_what_is_owed():
    y = dist.all_reduce(lt.exp(lt.zeros(3)))
    if RANK == 0:
        assert y.tolist() == [SIZE] * 3
    if RANK != 1:
        message = error_of(dist.all_gather(y).tolist)
        assert "all_gather" in message and "has exited" in message


# Errors


def disagreements():
    odd = RANK == SIZE - 1
    x = lt.ones(3)
    for result, words in [
        (lambda: dist.all_reduce(lt.ones(3 + odd)), ["all_reduce(float32[4]", "[3]"]),
        (lambda: dist.broadcast(lt.ones(1, dtype=lt.int8) if odd else x), ["int8"]),
        (lambda: dist.broadcast(x, int(odd)), ["broadcast", "root 1", "root 0"]),
        (lambda: dist.all_gather(x[int(odd) :]), ["all_gather"]),
        (lambda: dist.reduce_scatter(x, "max" if odd else "min"), ["max", "min"]),
        (lambda: (dist.all_gather if odd else dist.all_reduce)(x), ["all_gather"]),
    ]:
        spoiled, sound = result() + 1, dist.all_reduce(x)
        message = error_of(spoiled.tolist)
        assert all(word in message for word in ["disagree", *words]), message
        assert sound.tolist() == [SIZE] * 3
    # A rank that has dropped the result hears of it once.
    dist.all_reduce(lt.ones(3 + odd))
    assert "all_reduce" in error_of(x.tolist)
    assert x.tolist() == [1] * 3


def a_bad_index_spoils_all_ranks():
    table = stored([1.0, 2.0])
    picked = lt.take(table, lt.asarray([5 if RANK == 1 else 0]))
    spoiled, sound = dist.all_reduce(picked), dist.all_reduce(table)
    later = dist.all_gather(spoiled)
    for result in spoiled, later, dist.broadcast(picked, 1):
        words = "index 5 is out of range" if RANK == 1 else "an error on rank 1"
        assert words in error_of(result.tolist)
    assert sound.tolist() == [SIZE, 2 * SIZE]


def an_unread_disagreement():
    dist.all_reduce(lt.ones(RANK + 1))


def one_rank_raises():
    """It does not wait for the others to settle what it owes."""
    dist.all_reduce(lt.ones(1))
    if RANK == 1:
        raise RuntimeError("on purpose")
    time.sleep(600)


# Training


class Network(nn.Module):
    """It has a scatter among its gradients, odd sizes, and a tie."""

    def __init__(self, seed):
        super().__init__()
        lt.random.seed(seed)
        self.table, self.dense = nn.Embedding(11, 6), nn.Linear(6, 6)
        self.again = nn.Linear(6, 6)
        self.again.weight = self.dense.weight
        self.head = nn.Linear(6, 5)

    def forward(self, tokens):
        x = self.again(lt.tanh(self.dense(self.table(tokens))))
        return nn.cross_entropy(self.head(x), tokens % 5)


BATCHES = np.random.default_rng(1).integers(0, 11, (6, 12))


def plain_step(model, optimizer, tokens, average=lambda: None):
    optimizer.zero_grad()
    loss = model(tokens)
    loss.backward()
    average()
    nn.utils.clip_grad_norm_(model.parameters(), 0.5)
    optimizer.step()
    return loss.detach()


@functools.cache
def train_alone():
    model = Network(0)
    optimizer = lt.optim.AdamW(model.parameters(), 0.05)
    step = lt.compile(functools.partial(plain_step, model, optimizer))
    return [step(lt.asarray(tokens)).item() for tokens in BATCHES], model, optimizer


def assert_same_state(found, expected):
    found, expected = found.state_dict(), expected.state_dict()
    assert list(found) == list(expected)
    for name, x in expected.items():
        assert_allclose(found[name], x, 1e-5, 1e-5, err_msg=name, strict=True)


def check_training(model, step):
    """Only rank 0 reads the losses as they come."""
    expected, trained, _ = train_alone()
    losses, before = [], lt.stats()
    for tokens in BATCHES:
        losses.append(dist.all_reduce(step(lt.asarray(own_part(tokens))), "mean"))
        if RANK == 0:
            losses[-1].item()
    assert lt.stats().bytes_copied == before.bytes_copied
    assert_allclose([loss.item() for loss in losses], expected, 0, 1e-5)
    assert_same_state(model, trained)


def data_parallel():
    for prepare in lt.compile, lambda function: function:
        model = Network(RANK)
        parallel = dist.DataParallel(model, bucket_bytes=150)
        assert parallel.module is model
        optimizer = lt.optim.AdamW(model.parameters(), 0.05)
        step = functools.partial(
            plain_step, parallel, optimizer, average=parallel.average_gradients
        )
        check_training(model, prepare(step))


def shard(model):
    return dist.ShardedOptimizer(
        model, lt.optim.AdamW, lr=0.05, max_norm=0.5, bucket_bytes=150
    )


def sharded_step(model, optimizer, tokens):
    optimizer.zero_grad()
    loss = model(tokens)
    loss.backward()
    optimizer.step()
    return loss.detach()


def sharded():
    for prepare in lt.compile, lambda function: function:
        model = Network(RANK)
        optimizer = shard(model)
        addresses = [np.asarray(p).ctypes.data for p in model.parameters()]
        check_training(
            model, prepare(functools.partial(sharded_step, model, optimizer))
        )
        assert_same_state(optimizer, train_alone()[2])
        if lt.get_default_device() == lt.Device("cpu"):
            assert addresses == [np.asarray(p).ctypes.data for p in model.parameters()]


def state_loads():
    plain = train_alone()[2]
    optimizer = shard(Network(0))
    with tempfile.TemporaryDirectory() as folder:
        plain.save(Path(folder, "state"))
        optimizer.load(Path(folder, "state"))
    assert_same_state(optimizer, plain)
    uneven = plain.state_dict() | {"steps": lt.arange(6)}
    assert "share a bucket" in error_of(lambda: optimizer.load_state_dict(uneven))
    assert_same_state(optimizer, plain)


def missing_gradients():
    """Only rank 0 uses the parameter, which has a half type and fewer shards."""
    for is_sharded in True, False:
        model = nn.Module()
        model.weight = nn.Parameter(lt.ones(1, dtype=lt.bfloat16))
        stale = model.weight
        if is_sharded:
            optimizer = dist.ShardedOptimizer(model, lt.optim.SGD, lr=0.5)
            assert not stale.requires_grad
        else:
            parallel = dist.DataParallel(model)
            optimizer = lt.optim.SGD(model.parameters(), 0.5)
        if RANK == 0:
            lt.sum(model.weight * SIZE).backward()
        if not is_sharded:
            parallel.average_gradients()
        optimizer.step()
        assert model.weight.item() == 0.5


def optimizer_memory():
    model = nn.Linear(512, 512, bias=False)
    lt.barrier()
    before = lt.stats().bytes_in_use
    optimizer = dist.ShardedOptimizer(model, lt.optim.AdamW)
    optimizer.step([lt.ones((512, 512))])
    lt.barrier()
    moments = 2 * 4 * 512 * 512
    assert abs(lt.stats().bytes_in_use - before - moments / SIZE) < 100


def buckets_leave_early():
    """Products of the backward pass run after the first bucket has started."""
    model = nn.Sequential(*(nn.Linear(64, 64, bias=False) for _ in range(4)))
    optimizer = dist.ShardedOptimizer(model, lt.optim.SGD, bucket_bytes=1)
    with tempfile.TemporaryDirectory() as folder:
        with lt.profile(Path(folder, "trace")):
            lt.sum(model(lt.ones((64, 64)))).backward()
            optimizer.step()
        events = json.loads(Path(folder, "trace").read_text())["traceEvents"]
    names = [event["name"] for event in sorted(events, key=lambda event: event["ts"])]
    later = itertools.dropwhile(lambda name: name != "reduce_scatter", names)
    assert sum("matmul" in name for name in later) >= 5, names


def cores_are_shared():
    counts = dist.all_gather(lt.asarray(lt.num_threads())).tolist()
    assert sum(counts) <= max(SIZE, len(os.sched_getaffinity(0)))
    assert dist.local_rank() == RANK


def no_mpi_is_loaded():
    assert "mpi.so" not in Path("/proc/self/maps").read_text()


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        globals()[argument]()
