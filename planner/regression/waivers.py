"""Rises that a repository has accepted on purpose."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context, Decimal
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from planner.errors import InputError
from planner.importers.document import read_documents
from planner.importers.node import Node
from planner.regression import git
from planner.regression.gate import WAIVERS
from planner.report.plain import printable

_SUFFIXES = (".yaml", ".yml")
_KEYS = ("query", "ceiling", "reason", "snapshot")
_HEADROOM = 1.1


@dataclass(frozen=True, slots=True)
class Waiver:
    query: str
    """Its id, or its name in the table."""
    ceiling: float
    """The most that its baseline may cost."""
    reason: str
    snapshot: str | None = None
    """None for a query of that name in any case."""
    place: str = ""


@dataclass(frozen=True, slots=True)
class Waivers:
    listed: Sequence[Waiver] = ()
    folder: str = WAIVERS
    """Where a new one goes. Each in a file of its own, two pull requests' never conflict."""


def read_waivers(path: Path, tree: str | None = None) -> Waivers:
    """From a folder or one file: of the work tree, or as a git tree has it."""
    top = git.top_level()
    inside = top is not None and path.resolve().is_relative_to(top)
    shown = path.resolve().relative_to(top).as_posix() if top and inside else os.path.relpath(path)
    if tree is None or not inside:
        files = sorted(path.rglob("*")) if path.is_dir() else [path] * path.exists()
        named = [(f, str(shown / f.relative_to(path))) for f in files if f == path or _is_listed(f)]
        return Waivers(_read(named), shown)
    with TemporaryDirectory() as scratch:
        named = []
        for name, data in git.read_files(tree, PurePosixPath(shown), _SUFFIXES):
            named.append((Path(scratch, f"{len(named)}.yaml"), str(shown / name)))
            named[-1][0].write_bytes(data)
        return Waivers(_read(named), shown)


def _is_listed(file: Path) -> bool:
    return file.suffix.lower() in _SUFFIXES and not file.name.startswith(".") and file.is_file()


def _read(files: Iterable[tuple[Path, str]]) -> list[Waiver]:
    documents = (document for path, name in files for document in read_documents(path, name))
    return [_waiver(node) for document in documents for node in document.one_or_more()]


def _waiver(node: Node) -> Waiver:
    node.fields(_KEYS)
    for key in ("query", "ceiling", "reason"):
        if not node[key] or not node[key].text().strip():
            needs = "Each has a `query`, the `ceiling` of its cost, and a `reason`"
            raise InputError(f"this waiver has no `{key}`. {needs}", node.file, node.line)
    return Waiver(
        node["query"].text().strip(),
        node["ceiling"].number(0, 1e300),
        node["reason"].text().strip(),
        node["snapshot"].text() if node["snapshot"] else None,
        f"{node.file}:{node.line}",
    )


def ceiling_for(cost: float) -> float:
    """A round figure, with room for the facts to drift.

    >>> ceiling_for(2.33), ceiling_for(1234.0)
    (2.6, 1400.0)
    """
    return float(Context(prec=2, rounding=ROUND_CEILING).plus(Decimal(f"{cost * _HEADROOM:.6g}")))


def as_yaml(waivers: Iterable[Waiver]) -> Iterator[str]:
    for waiver in waivers:
        yield f"- query: {_scalar(waiver.query)}"
        if waiver.snapshot is not None:
            yield f"  snapshot: {_scalar(waiver.snapshot)}"
        yield f"  ceiling: {Decimal(repr(waiver.ceiling)).normalize():f}"
        yield f"  reason: {waiver.reason}"


def _scalar(text: str) -> str:
    if text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return printable(json.dumps(text, ensure_ascii=False))
