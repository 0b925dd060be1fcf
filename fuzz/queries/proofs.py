"""Each construct's cases as whole queries, and the answers that are recorded for them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

from planner.frontend.sql.binding.constructs import Construct, Role
from planner.frontend.sql.binding.language import Language

_SHAPES = {
    Role.AGGREGATE: (
        "SELECT city, {} FROM events GROUP BY city",
        "SELECT {} FROM events WHERE id > 99",
    ),
}
_SHAPES[Role.COMBINATOR] = _SHAPES[Role.AGGREGATE]
_OF_ROWS = ("SELECT id, {} FROM events",)


@dataclass(frozen=True, slots=True)
class Proof:
    construct: Construct
    ours: str
    theirs: str
    """What the engine is asked. It is `ours`, except for an extension."""


def cases_of(construct: Construct) -> Iterator[tuple[str, str, bool]]:
    """Our text, the engine's, and whether they are whole queries. `$(` is not filled in."""
    for case in construct.cases:
        ours, theirs = (case, case) if isinstance(case, str) else case
        starts = ours.lstrip("(").startswith(("SELECT", "WITH", "FROM", "VALUES"))
        yield ours, theirs, starts and construct.names != ("SUBQUERY",)


def proofs(language: Language) -> Iterator[Proof]:
    for construct in language.constructs.of(*Role):
        for ours, theirs, is_query in cases_of(construct):
            for name in construct.names if "$(" in ours else [""]:
                for shape in ["{}"] if is_query else _SHAPES.get(construct.role, _OF_ROWS):
                    texts = (
                        shape.format(text.replace("$(", f"{name}(")) for text in (ours, theirs)
                    )
                    yield Proof(construct, *texts)


def plain(cell: Any) -> Any:
    """A cell or rows as JSON holds them, so that recorded and fresh ones compare."""
    match cell:
        case list() | tuple():
            return list(map(plain, cell))
        case dict():
            return {str(plain(key)): plain(value) for key, value in cell.items()}
        case Decimal():
            return float(cell)
        case datetime() | date() | time():
            return cell.isoformat()
        case timedelta():
            return f"{cell.total_seconds()} s"
        case None | int() | float() | str():
            return cell
        case _:
            return str(cell)


def read_answers(path: Path) -> dict[str, list[list[Any]]]:
    """The engine's rows for each query. The first line says which engine it was."""
    return dict(map(json.loads, path.read_text("utf-8").splitlines()[1:]))


def write_answers(path: Path, version: str, answers: dict[str, list[list[Any]]]) -> None:
    lines = (
        json.dumps(line, separators=(",", ":")) for line in (version, *sorted(answers.items()))
    )
    path.write_text("\n".join(lines) + "\n", "utf-8")
