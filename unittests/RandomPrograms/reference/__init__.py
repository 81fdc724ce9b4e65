"""An eager stand-in for the package `latten`, which shares no code with it.

It computes in float64, and gives bounds on each element instead of a value. It
raises `ValueError`, `TypeError` or `IndexError` for whatever it does not model.
"""

import types

from . import dtypes, movement, nn, pointwise, reductions, tensor

lt = types.SimpleNamespace(
    **{name: name for name in dtypes.ALL},
    **pointwise.UNARY,
    **pointwise.BINARY,
    **movement.FUNCTIONS,
    **reductions.FUNCTIONS,
    astype=lambda x, dtype: pointwise.astype(movement.clone(x), dtype),
    where=pointwise.where,
    grad=tensor.grad,
    no_grad=tensor.no_grad,
    inf=float("inf"),
    nn=nn,
    random=types.SimpleNamespace(uniform=movement.uniform),
)
