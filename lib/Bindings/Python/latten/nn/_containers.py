"""Modules that only hold others."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from .._latten._nn import Module

Layer = Callable[..., Any]


class ModuleList(Module):
    """Names its modules by their position. A plain function takes one too."""

    def __init__(self, modules: Iterable[Layer] = ()) -> None:
        super().__init__()
        self._length = 0
        for module in modules:
            self.append(module)

    def append(self, module: Layer) -> None:
        setattr(self, str(self._length), module)
        self._length += 1

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> Any:
        return getattr(self, str(range(self._length)[index]))

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(self._length))


class Sequential(ModuleList):
    """Calls each module or function on the result of the last."""

    def __init__(self, *modules: Layer) -> None:
        super().__init__(modules)

    def forward(self, x: Any) -> Any:
        for module in self:
            x = module(x)
        return x


class ModuleDict(Module):
    """Has each module as an attribute and as an item."""

    def __init__(self, modules: Mapping[str, Module]) -> None:
        super().__init__()
        for name, module in modules.items():
            self.add_module(name, module)

    def __getitem__(self, name: str) -> Any:
        return self.__getattr__(name)
