"""Recording a function once."""

import io
import pickle
from collections.abc import Callable
from functools import update_wrapper
from typing import ParamSpec, TypeVar, cast

from ._latten import Tensor, _Compiled

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class _Describer(pickle.Pickler):
    def persistent_id(self, obj: object) -> int | None:
        equals: object = type(obj).__eq__
        is_unique = equals is object.__eq__ or isinstance(obj, Tensor)
        return id(obj) if is_unique and obj is not None else None


def _describe(argument: object) -> bytes | None:
    """Tells apart equal objects whose parts differ, as 1 and 1.0 do."""
    file = io.BytesIO()
    try:
        _Describer(file).dump(argument)
    except Exception:  # noqa: BLE001
        # An object that does not show its parts has only its equality.
        return None
    return file.getvalue()


def compile(fn: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """A function that gives what `fn` would, but runs its code only once.

    It records again for other shapes, types, or hashable arguments. Ints and
    floats may change freely. `fn` must not read the value of a tensor. Later
    calls see writes to the tensors that it captures, but not a rebound variable.
    """
    compiled = update_wrapper(_Compiled(fn, _describe), fn, updated=())
    return cast(Callable[Parameters, Result], compiled)
