"""Functions that are named where they are described, and imported only when they are called."""

import sys
from dataclasses import dataclass
from importlib import import_module
from operator import attrgetter
from typing import Any


@dataclass(frozen=True, slots=True)
class Lazy:
    """A definition names its kernel this way, so that planning never loads the runtime.

    >>> Lazy("math", "sqrt")(9)
    3.0
    """

    module: str
    name: str

    def resolve(self) -> Any:
        return attrgetter(self.name)(sys.modules.get(self.module) or import_module(self.module))

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.resolve()(*arguments, **keywords)


def kernel(module: str, name: str) -> Lazy:
    """One of `planner.runtime.kernels`."""
    return Lazy(f"planner.runtime.kernels.{module}", name)
