"""Eager tensors with views, writes and a tape for gradients."""

import contextlib
import itertools
import math
import types

import numpy as np

from . import bounds, dtypes
from .bounds import Bounds

records_history = True


@contextlib.contextmanager
def set_history(is_recorded):
    global records_history
    outer, records_history = records_history, is_recorded
    try:
        yield
    finally:
        records_history = outer


def no_grad():
    return set_history(False)


class Step:
    """An entry of the tape. `rule(g, i)` gives the gradient of operand `i`."""

    numbers = itertools.count()

    def __init__(self, parents=(), rule=None):
        self.parents, self.rule, self.number = parents, rule, next(self.numbers)
        self.grad = None


class Tensor:
    """Aliases share `storage`, and those that are not detached also `history`.

    `places` is None for a whole storage. For a view, it is NumPy's same view of the
    numbers of the storage's elements.
    """

    def __init__(self, values, step=None):
        self.storage = types.SimpleNamespace(values=values)
        self.history = types.SimpleNamespace(step=step)
        self.places = None

    @property
    def dtype(self):
        return self.storage.values.dtype

    @property
    def shape(self):
        return (self.storage.values.low if self.places is None else self.places).shape

    @property
    def ndim(self):
        return len(self.shape)

    @property
    def size(self):
        return math.prod(self.shape)

    @property
    def requires_grad(self):
        return self.history.step is not None

    @property
    def is_leaf(self):
        return self.requires_grad and not self.history.step.parents

    @property
    def grad(self):
        return self.history.step.grad

    @property
    def values(self):
        return self.snapshot().storage.values

    @property
    def mT(self):
        return self.view(lambda places: places.mT)

    def depends_on(self, leaf):
        return leaf.history.step in find_steps(self.history.step)

    def snapshot_base(self):
        return Tensor(self.storage.values, self.history.step)

    def snapshot(self):
        """The present value, which later writes leave alone."""
        base = self.snapshot_base()
        return base if self.places is None else take(base, self.places)

    def get_places(self):
        return number(self.shape) if self.places is None else self.places

    def view(self, function):
        """NumPy makes a copy exactly where Latten does."""
        own = self.get_places()
        places = function(own)
        bounds.check_size(places.shape)
        if places.size and not np.may_share_memory(places, own):
            return take(self.snapshot_base(), places)
        result = Tensor(None)
        result.storage, result.places = self.storage, places
        if records_history:
            result.history = self.history
        return result

    def detach(self):
        result = Tensor(None)
        result.storage, result.places = self.storage, self.places
        return result

    def requires_grad_(self):
        self.history.step = Step()
        return self

    def write(self, places, value):
        if not self.get_places().flags.writeable or self.is_leaf and records_history:
            raise ValueError("a broadcast view or a leaf cannot be written")
        value = value.view(lambda own: np.broadcast_to(own, places.shape))
        written = put(self.snapshot_base(), places, value)
        self.storage.values = written.storage.values
        if records_history:
            self.history.step = written.history.step


def number(shape):
    return np.arange(math.prod(shape)).reshape(shape)


def constant(values, dtype):
    return Tensor(Bounds(dtype, dtypes.convert(values, dtype)))


def record(values, operands, rule=None):
    """`operands` are snapshots. An op without a rule stops a sweep."""
    parents = [operand.history.step for operand in operands]
    if records_history and values.dtype in dtypes.FLOATS and any(parents):
        return Tensor(values, Step(parents, rule))
    return Tensor(values)


def take(x, places):
    """The elements at these row-major places."""
    bounds.check_size(places.shape)
    x = x.snapshot()
    values = x.values.move(lambda end: end.reshape(-1)[places])
    return record(values, [x], lambda g, _: add_at(x.shape, places, g))


def add_at(shape, places, x):
    """Zeros, with each element of `x` added at its place."""
    x, size, flat = x.snapshot(), math.prod(shape), places.reshape(-1)

    def add_up(terms):
        sums = np.zeros(size, terms.dtype)
        np.add.at(sums, flat, terms.reshape(-1))
        return sums.reshape(shape)

    # A half type may round each partial sum.
    repeats = np.bincount(flat).max(initial=0)
    if repeats > 1:
        values = bounds.accumulate(add_up, x.values, repeats, x.dtype)
    else:
        values = x.values.move(add_up)
    return record(values, [x], lambda g, _: take(g, places))


def put(x, places, value):
    """A copy of `x` with `value` at `places`, of which the last wins."""
    x, value, flat = x.snapshot(), value.snapshot(), places.reshape(-1)

    def overwrite(old, new):
        result = old.flatten()
        result[flat] = new.reshape(-1)
        return result.reshape(old.shape)

    def rule(g, operand):
        if operand == 0:
            return put(g, places, constant(np.zeros(places.shape), g.dtype))
        order = number(places.shape)
        wins = overwrite(np.zeros(x.size, int), order)[places] == order
        return add_at(places.shape, order[wins], take(g, places[wins]))

    return record(bounds.combine(overwrite, [x.values, value.values]), [x, value], rule)


def find_steps(root):
    steps, pending = set(), [root]
    while pending:
        if (step := pending.pop()) and step not in steps:
            steps.add(step)
            pending += step.parents
    return steps


def sweep(loss, retain_graph, create_graph):
    """Maps each step behind `loss` to its gradient."""
    root = loss.snapshot().history.step
    if not root:
        raise ValueError("the loss needs no gradient")
    steps = find_steps(root)
    totals = {root: constant(np.ones(loss.shape), loss.dtype)}
    with set_history(create_graph), bounds.any_formula():
        for step in sorted(steps, key=lambda step: -step.number):
            if step.parents and not step.rule:
                raise ValueError("the history is released, or has no rule here")
            for operand, parent in enumerate(step.parents):
                if parent:
                    share = step.rule(totals[step], operand)
                    totals[parent] = (
                        totals[parent] + share if parent in totals else share
                    )
    if not retain_graph and not create_graph:
        for step in steps:
            step.rule = None
    return totals


def finish_gradient(gradient, keeps_history):
    """Which of several formulas multiplies 0 by an infinity is not specified."""
    gradient = gradient.snapshot()
    values = gradient.values.forget(~np.isfinite(gradient.values.low))
    values = Bounds(values.dtype, values.low, values.high, varies=True)
    return Tensor(values, gradient.history.step if keeps_history else None)


def grad(loss, params, *, retain_graph=False, create_graph=False):
    totals = sweep(loss, retain_graph, create_graph)
    if not all(param.history.step in totals for param in params):
        raise ValueError("a parameter has no part in the loss")
    return [finish_gradient(totals[p.history.step], create_graph) for p in params]


def backward(loss):
    for step, total in sweep(loss, False, False).items():
        if not step.parents:
            with no_grad(), bounds.any_formula():
                step.grad = finish_gradient(
                    step.grad + total if step.grad else total, False
                )


Tensor.backward = backward
