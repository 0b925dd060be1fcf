"""A value in a YAML or JSON file, which knows where it stands.

A scalar is kept as the text that was written, and the key that holds it decides its type. So `no`
and `1.10` are fine label values, and `1e-3` is a fine number, whatever YAML 1.1 makes of them.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TypeVar

from planner.errors import InputError
from planner.importers.durations import parse_duration
from planner.ir.expr import postorder
from planner.ir.workload import Origin

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

Choice = TypeVar("Choice", bound=str)


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    spellings = {each.lower(): each for each in known}
    matches = get_close_matches(word[:300].lower(), spellings, 1, cutoff)
    return spellings[matches[0]] if matches else None


def hint(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """The end of a message about a word that is not known. It is empty if nothing is near."""
    match = nearest(word, known, cutoff)
    return f"; did you mean `{match}`?" if match else ""


@dataclass(slots=True, eq=False)
class Node:
    """`value` is None for null, and for a key that is absent."""

    value: str | list[Node] | dict[str, Node] | None
    file: str
    line: int
    key: str = ""
    key_line: int = 0
    repeated: Node | None = None
    """A key given twice in a JSON object. Grafana lets that pass, and workload files do not."""
    span: tuple[int, int] | None = None
    """Where a scalar starts and ends in its file, in characters."""
    block: bool = False
    """Whether it is a scalar under YAML's `|`, whose lines are the next lines of its file."""

    def __bool__(self) -> bool:
        return self.value is not None

    def __getitem__(self, key: str) -> Node:
        found = self.mapping().get(key)
        return Node(None, self.file, self.line, key) if found is None else found

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    @property
    def origin(self) -> Origin:
        return Origin(self.file, self.line)

    def walk(self) -> Iterator[Node]:
        """It and all beneath it, each once, though YAML's aliases may lead to one many times."""
        return postorder([self], Node._children)

    def _children(self) -> Iterable[Node]:
        if isinstance(self.value, dict):
            return self.value.values()
        return self.value if isinstance(self.value, list) else ()

    def texts(self) -> Iterator[str]:
        """Every key and scalar beneath it."""
        for node in self.walk():
            if isinstance(node.value, dict):
                yield from node.value
            elif isinstance(node.value, str):
                yield node.value

    def error(self, cause: str, kind: type[InputError] = InputError) -> InputError:
        return kind(cause, self.file, self.line)

    def must_be(self, wanted: str) -> InputError:
        subject = f"`{self.key}`" if self.key else "this entry"
        match self.value:
            case None:
                return self.error(f"{subject} is missing; it must be {wanted}")
            case str(text):
                found = repr(text[:60])
            case other:
                found = "a list" if isinstance(other, list) else "a mapping"
        return self.error(f"{subject} must be {wanted}, not {found}")

    def mapping(self) -> Mapping[str, Node]:
        if not isinstance(self.value, dict | None):
            raise self.must_be("a mapping of keys to values")
        return self.value or {}

    def sequence(self) -> Sequence[Node]:
        if not isinstance(self.value, list | None):
            raise self.must_be("a list")
        return self.value or []

    def one_or_more(self) -> Sequence[Node]:
        """A list's entries, where a lone value stands for a list of one."""
        return self.sequence() if isinstance(self.value, list | None) else [self]

    def fields(self, known: Collection[str] | None = None) -> Mapping[str, Node]:
        """The mapping, checked: no key is repeated, and each is among `known`."""
        if self.repeated is not None:
            raise self.repeated.duplicate()
        for key, node in self.mapping().items():
            if known is not None and key not in known:
                fix = hint(key, known) or f"; the keys here are {', '.join(known)}"
                raise InputError(f"unknown key `{key[:60]}`{fix}", self.file, node.key_line)
        return self.mapping()

    def duplicate(self) -> InputError:
        return InputError(
            f"the key `{self.key}` is given twice; keep one", self.file, self.key_line
        )

    def text(self, default: str | None = None) -> str:
        value = default if self.value is None else self.value
        if not isinstance(value, str):
            raise self.must_be("text" + (" (put it in quotes)" if self else ""))
        return value

    def boolean(self) -> bool:
        if not isinstance(self.value, str) or self.value.lower() not in _BOOLEANS:
            raise self.must_be("true or false")
        return _BOOLEANS[self.value.lower()]

    def is_true(self) -> bool:
        return isinstance(self.value, str) and _BOOLEANS.get(self.value.lower(), False)

    def number(self, least: float, most: float) -> float:
        try:
            number = float(self.text())
        except ValueError:
            number = float("nan")
        if not least <= number <= most:
            raise self.must_be(f"a number from {least:g} to {most:g}")
        return number + 0.0

    def duration(self, *, zero: bool = False) -> int:
        if not isinstance(self.value, str):
            raise self.must_be("a duration, such as 30s")
        try:
            length = parse_duration(self.value)
        except InputError as error:
            raise self.error(f"`{self.key}`: {error.cause}") from None
        if not (length or zero):
            raise self.must_be("longer than zero")
        return length

    def choice(self, choices: Iterable[Choice]) -> Choice:
        options = {str(each): each for each in choices}
        if not isinstance(self.value, str) or self.value not in options:
            raise self.must_be(f"one of {', '.join(options)}")
        return options[self.value]
