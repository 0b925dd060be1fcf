"""Definitions by name: the built-in ones, and those that installed packages add."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import get_close_matches
from enum import StrEnum
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from typing import Protocol, TypeVar

from planner.errors import InputError


class Group(StrEnum):
    """The groups of entry points."""

    RULES = "workload_planner.rules"
    SKETCHES = "workload_planner.sketches"
    RELATIONS = "workload_planner.relations"


class Named(Protocol):
    @property
    def name(self) -> str: ...


Definition = TypeVar("Definition", bound=Named)

_NAME = re.compile(r"[a-z][a-z0-9_-]{0,63}")
"""A name is typed in comma-separated flags, and becomes part of file names."""


class Registry(Mapping[str, Definition]):
    """Read-only. The entry points of `group` load on first need, which must not be on import:
    a plug-in imports the planner. They follow the built-in definitions, in order of name."""

    def __init__(
        self,
        noun: str,
        group: Group,
        kind: type[Definition],
        built_in: Callable[[], Iterable[Definition]],
        reserved: Iterable[str] = (),
    ) -> None:
        self._noun, self._group, self._kind = noun, group, kind
        self._list_built_in, self._reserved = built_in, reserved

    @cached_property
    def built_in(self) -> Mapping[str, Definition]:
        return {definition.name: definition for definition in self._list_built_in()}

    @cached_property
    def plugged_in(self) -> Mapping[str, Definition]:
        owners = dict.fromkeys([*self.built_in, *self._reserved], "workload-planner")
        found = {}
        for entry in sorted(entry_points(group=self._group), key=_describe):
            definition = self._load(entry)
            if owner := owners.get(definition.name):
                raise _refusal(entry, f"takes the name {definition.name!r}, which {owner} uses")
            found[definition.name], owners[definition.name] = definition, _describe(entry)
        return dict(sorted(found.items()))

    def __getitem__(self, name: str) -> Definition:
        return self.built_in.get(name) or self.plugged_in[name]

    def __iter__(self) -> Iterator[str]:
        return iter([*self.built_in, *self.plugged_in])

    def __len__(self) -> int:
        return len(self.built_in) + len(self.plugged_in)

    def named(self, name: str, listing: str) -> Definition:
        """For a name that a user gave. `listing` is a sentence on which names there are."""
        if name not in self:
            hint = "".join(f" Did you mean {near}?" for near in get_close_matches(name, self, 1))
            raise InputError(f"there is no {self._noun} {name!r}.{hint} {listing}")
        return self[name]

    def refusal(self, name: str, problem: str) -> InputError:
        """An error that blames the plug-in which gave this definition."""
        entries = entry_points(group=self._group)
        return _refusal(next(entry for entry in entries if entry.load().name == name), problem)

    def _load(self, entry: EntryPoint) -> Definition:
        try:
            loaded = entry.load()
        except (Exception, SystemExit) as error:
            raise _refusal(entry, f"does not load: {type(error).__name__}: {error}") from error
        if not isinstance(loaded, self._kind):
            raise _refusal(entry, f"is a {type(loaded).__name__}, not a {self._kind.__name__}")
        if not (isinstance(loaded.name, str) and _NAME.fullmatch(loaded.name)):
            raise _refusal(entry, f"has the name {loaded.name!r}, which is not {_NAME.pattern}")
        return loaded


def plug_ins() -> list[EntryPoint]:
    """All that are installed, unloaded."""
    return [entry for group in Group for entry in entry_points(group=group)]


def _describe(entry: EntryPoint) -> str:
    package = entry.dist.name if entry.dist else "an unnamed package"
    return f"the plug-in `{entry.name} = {entry.value}` of {package}"


def _refusal(entry: EntryPoint, problem: str) -> InputError:
    return InputError(f"{_describe(entry)} {problem}. Fix or uninstall it ({entry.group})")
