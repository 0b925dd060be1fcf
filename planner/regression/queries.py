"""Which queries of a snapshot moved."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from math import inf
from pathlib import Path

from planner.ir.workload import is_unnamed
from planner.regression.difference import same
from planner.regression.entries import Entry, located
from planner.regression.explaining import Explanation
from planner.regression.gate import CostBasis
from planner.regression.pairing import Pair, asks
from planner.regression.plans import Move, query_memory
from planner.regression.waivers import Waiver


@dataclass(frozen=True, slots=True)
class Split:
    """A cost before and after, as CPU and as memory."""

    cpu: tuple[float, float]
    memory: tuple[float, float]


def split_of(costs: Move, memory: Move) -> Split | None:
    """None if a snapshot does not tell."""
    (before, after), (held, holds) = costs, memory
    if before is None or after is None or held is None or holds is None:
        return None
    return Split((max(0.0, before - held), max(0.0, after - holds)), (held, holds))


class QueryKind(StrEnum):
    CHANGED = "changed"
    ADDED = "added"
    REMOVED = "removed"
    MOVED = "moved"
    SKIPPED = "skipped"
    LOST_PLAN = "lost_plan"
    GAINED_PLAN = "gained_plan"


@dataclass(frozen=True, slots=True)
class QueryChange:
    """`before` and `after` are the query's own baseline cost, which no other query can move."""

    id: str
    kind: QueryKind
    before: float | None
    after: float | None
    previous_id: str | None
    title: str | None
    reason: str | None
    file: str | None
    """Known for a query from outside the corpus."""
    previous_snapshot: str | None = None
    comparable_before: float | None = None
    """`before`, at the head's prices and with the same guesses, where that is another figure."""
    unnamed_sql: str | None = None
    """The text of a SQL query that has no name to be known by."""
    split: Split | None = None
    plan_rise: float = 0.0
    """Of its share of the plan."""
    why: Explanation = field(default_factory=Explanation)
    waiver: Waiver | None = None
    """The one that names it, if it rose."""
    fails: bool = False

    @property
    def name(self) -> str:
        return located(self.id, self.file)

    @property
    def place(self) -> str:
        """What the table calls it: its name, or with none, its file and line."""
        if self.file and self.unnamed_sql and (line := _line_of(self.unnamed_sql, Path(self.file))):
            return f"{self.file}:{line}"
        return self.name

    @property
    def rise(self) -> float:
        """Like for like. What only came from another case has none."""
        if self.after is None or same(self.judged_before, self.after):
            return 0.0
        return self.after - (self.judged_before or 0)

    @property
    def waived(self) -> bool:
        return self.waiver is not None and (self.after or 0) <= self.waiver.ceiling

    @property
    def lost(self) -> bool:
        return self.kind in (QueryKind.SKIPPED, QueryKind.LOST_PLAN)

    @property
    def judged_before(self) -> float | None:
        return self.before if self.comparable_before is None else self.comparable_before


def _line_of(sql: str, file: Path) -> int | None:
    """In the working tree. A snapshot holds no line, or each edit above a query would change it."""
    with suppress(OSError, ValueError):
        text = file.read_text("utf-8") if file.suffix.lower() == ".sql" and file.is_file() else ""
        if found := re.search(re.escape(sql) + r"\s*(;|--|/\*|\Z)", text):
            return text.count("\n", 0, found.start()) + 1
    return None


def relative_change(before: float | None, after: float | None) -> float | None:
    """0.25 for a rise by a quarter, and infinity for a rise from nothing."""
    if before is None or after is None:
        return None
    if same(before, after):
        return 0.0
    return after / before - 1 if before else inf


def query_changes(
    pairs: Iterable[Pair],
    comparable: Mapping[Entry, float],
    former_case: str | None,
    explain: Callable[[Pair], Explanation] = lambda _: Explanation(),
) -> list[QueryChange]:
    """Those that lost their plan come first, then those that moved the cost most."""
    changes = []
    for pair in pairs:
        old, new, latest = pair.old, pair.new, pair.latest
        if kind := kind_of(pair, former_case):
            changes.append(
                QueryChange(
                    latest.id,
                    kind,
                    old.cost if old else None,
                    new.cost if new else None,
                    old.id if old and old.id != latest.id else None,
                    latest.query["title"],
                    new.query["reason"] if new else None,
                    latest.file,
                    old.case if old and old.case != former_case else None,
                    comparable.get(old) if old else None,
                    latest.query["text"] if is_unnamed(latest.id) else None,
                    _split(pair),
                    ((new and new.share) or 0) - ((old and old.share) or 0),
                    explain(pair),
                )
            )
    return sorted(changes, key=lambda c: (not c.lost, -abs((c.after or 0) - (c.before or 0)), c.id))


def _split(pair: Pair) -> Split | None:
    def figures(entry: Entry | None) -> Move:
        return (entry.cost, query_memory(entry.query, CostBasis.BASELINE)) if entry else (0.0, 0.0)

    (before, held), (after, holds) = figures(pair.old), figures(pair.new)
    return split_of((before, after), (held, holds))


def kind_of(pair: Pair, former_case: str | None) -> QueryKind | None:
    """None for a query that is as it was, in the case that its own was."""
    old, new = pair.old, pair.new
    if old is None or new is None:
        return QueryKind.REMOVED if old else QueryKind.ADDED
    match old.query["status"], new.query["status"]:
        case "planned", "skipped":
            return QueryKind.SKIPPED
        case "planned", "infeasible":
            return QueryKind.LOST_PLAN
        case (("skipped" | "infeasible"), "planned"):
            return QueryKind.GAINED_PLAN
        case _ if asks(old) != asks(new) or not same(old.cost, new.cost):
            return QueryKind.CHANGED
        case _:
            return QueryKind.MOVED if (old.id, old.case) != (new.id, former_case) else None
