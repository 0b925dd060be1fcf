"""Importing the planner with probes in it."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from fuzz.branches import source_root
from fuzz.branches.probes import PROBE, probed

_reached: set[str] = set()


def install() -> None:
    sys.meta_path.insert(0, _Finder(source_root()))


def take_reached() -> list[str]:
    """The probes that have run since the last call."""
    reached = list(_reached)
    _reached.difference_update(reached)
    return reached


class _Finder:
    def __init__(self, root: Path) -> None:
        self._root = root

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] != "planner" or not (spec := PathFinder.find_spec(name, path)):
            return None
        if isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path, self._root)
        return spec


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, root: Path) -> None:
        super().__init__(name, path)
        self._relative = Path(path).relative_to(root).as_posix()

    def exec_module(self, module: ModuleType) -> None:
        setattr(module, PROBE, _reached.add)
        super().exec_module(module)

    def get_code(self, fullname: str) -> CodeType:
        tree = probed(self._relative, self.get_data(self.path)).tree
        return compile(tree, self.path, "exec", dont_inherit=True)
