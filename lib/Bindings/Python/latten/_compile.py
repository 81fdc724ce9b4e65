"""Recording a function once."""

from collections.abc import Callable
from functools import update_wrapper
from typing import ParamSpec, TypeVar, cast

from ._latten import _Compiled

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def compile(fn: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """A function that gives what `fn` would, but runs its code only once.

    It records again for other shapes, types, or hashable arguments. Ints and
    floats may change freely. `fn` must not read the value of a tensor. Later
    calls see writes to the tensors that it captures, but not a rebound variable.
    """
    compiled = update_wrapper(_Compiled(fn), fn, updated=())
    return cast(Callable[Parameters, Result], compiled)
