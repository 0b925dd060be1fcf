"""Importing the planner with probes in it."""

import marshal
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import cache_from_source
from pathlib import Path
from types import CodeType, ModuleType

from fuzz.branches import probes, source_root

_reached: set[str] = set()


def install() -> None:
    sys.meta_path.insert(0, _Finder())


def take_reached() -> list[str]:
    """The probes that have run since the last call."""
    reached = list(_reached)
    _reached.difference_update(reached)
    return reached


def compiled(path: str) -> tuple[CodeType, list[str]]:
    """A file's probed code, and its branches. They are cached beside Python's own bytecode."""
    file = source_root() / path
    source, cached = file.read_bytes(), cache_from_source(file, optimization="probed")
    key = sha256(_probing() + bytes(file) + source).digest()
    with suppress(OSError, EOFError, ValueError, TypeError):
        if (stored := Path(cached).read_bytes()).startswith(key):
            code, branches = marshal.loads(stored[len(key) :])
            return code, branches
    module = probes.probed(path, source)
    code = compile(module.tree, file, "exec", dont_inherit=True)
    if not sys.dont_write_bytecode:
        stored = key + marshal.dumps((code, module.branches))
        SourceFileLoader(path, cached).set_data(cached, stored)
    return code, module.branches


@cache
def _probing() -> bytes:
    return Path(probes.__file__).read_bytes()


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] != "planner" or not (spec := PathFinder.find_spec(name, path)):
            return None
        if isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        setattr(module, probes.PROBE, _reached.add)
        super().exec_module(module)

    def get_code(self, fullname: str) -> CodeType:
        return compiled(Path(self.path).relative_to(source_root()).as_posix())[0]
