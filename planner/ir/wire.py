"""The names that files and digests know a kind of value by, whatever its class is called.

A compiled plan tags a value with its wire name. An expression's key is a digest of its operator's
`repr`, and keys break ties between plans, so `repr` uses wire names too.
"""

from collections.abc import Callable, Container
from dataclasses import fields
from enum import Enum
from functools import cache
from typing import Any, TypeVar

Kind = TypeVar("Kind", bound=type)

_NAMES: dict[type, str] = {}


def stored_as(name: str, *, added: Container[str] = ()) -> Callable[[Kind], Kind]:
    """Give a dataclass or an enum its wire name.

    The fields in `added` show only where they are set, so that older keys stay as they were.

    >>> from dataclasses import make_dataclass
    >>> Renamed = stored_as("Old", added=["new"])(make_dataclass("Renamed", ["old", "new"]))
    >>> Renamed(1, 0), Renamed(1, 2)
    (Old(old=1), Old(old=1, new=2))
    """

    def named(kind: Any) -> Any:
        _NAMES[kind] = name
        if issubclass(kind, Enum):
            kind.__repr__ = lambda self: f"<{name}.{self.name}: {self.value!r}>"
            return kind
        names = [field.name for field in fields(kind)]
        optional = [field for field in names if field in added]

        @cache
        def form(unset: tuple[str, ...]) -> str:
            shown = [f"{field}={{0.{field}!r}}" for field in names if field not in unset]
            return f"{name}({', '.join(shown)})"

        def show(self: object) -> str:
            unset = tuple([f for f in optional if not getattr(self, f)]) if optional else ()
            return form(unset).format(self)

        kind.__repr__ = show
        return kind

    return named


def wire_name(kind: type) -> str:
    if kind not in _NAMES:
        raise TypeError(f"{kind.__name__} has no wire name: decorate it with `stored_as`")
    return _NAMES[kind]
