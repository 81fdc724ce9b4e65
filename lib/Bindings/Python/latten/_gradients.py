"""Turning history off."""

from collections.abc import Iterator
from contextlib import contextmanager

from ._latten import _NoGradScope


@contextmanager
def no_grad() -> Iterator[None]:
    """A scope or decorator in which this thread records no history.

    It may then write to leaves that need a gradient.
    """
    with _NoGradScope():
        yield
