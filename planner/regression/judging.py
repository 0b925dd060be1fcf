"""Whether each change passes the gate."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from planner.regression.changes import Cause, Change, Kind, changes_between
from planner.regression.difference import same
from planner.regression.gate import CostBasis, Gate
from planner.regression.problems import ProblemKind
from planner.regression.queries import QueryChange, QueryKind
from planner.regression.snapshot import Snapshot
from planner.report.plain import counted

MOST_IGNORED = 10
"""How many times `ignore_below` the trivial rises of one snapshot may add up to."""

_INVALID = (ProblemKind.INVALID_QUERY, ProblemKind.INVALID_FILE)
_RISE_FIXES = {
    Cause.QUERIES: "make the queries that rose cheaper (a shorter window, fewer series, a longer "
    "interval), or have a reviewer accept the rise",
    Cause.FACTS: "no query changed, so check the new facts, and have a reviewer accept the rise",
    Cause.PLANNER: "no input changed, so mend the planner, or have a reviewer accept the rise",
}


@dataclass(frozen=True, slots=True)
class Comparison:
    changes: tuple[Change, ...]
    unchanged: int
    metric: CostBasis

    @property
    def failed(self) -> bool:
        return any(change.failures for change in self.changes)


def compare(
    before: Mapping[str, Snapshot],
    after: Mapping[str, Snapshot],
    gate: Gate | None = None,
    *,
    same_inputs: bool = False,
) -> Comparison:
    """Without a gate, nothing fails, and the metric is the cost that the cases' owner pays."""
    changes = changes_between(before, after, same_inputs=same_inputs)
    paid = CostBasis.BASELINE if all(change.on_prometheus for change in changes) else CostBasis.PLAN
    metric = gate.metric if gate else paid
    if gate:
        changes = [_judged(change, gate) for change in changes]
    changes.sort(key=lambda change: _urgency(change, metric))
    renamed = sum(change.previous_snapshot is not None for change in changes)
    unchanged = len(before.keys() | after.keys()) - renamed - len(changes)
    return Comparison(tuple(changes), unchanged, metric)


def _past(before: float | None, after: float | None, limit: float | None) -> bool:
    if before is None or after is None or limit is None:
        return False
    return after > (most := before * (1 + limit)) and not same(after, most)


def _is_trivial(query: QueryChange, gate: Gate) -> bool:
    return (query.after or 0) - (query.judged_before or 0) < gate.ignore_below


def _rose(query: QueryChange, gate: Gate) -> bool:
    return _past(query.judged_before, query.after, gate.query_above) and not _is_trivial(
        query, gate
    )


def _judged(change: Change, gate: Gate) -> Change:
    """The queries that fail come first, so that a table that is cut short still names them."""
    queries = sorted(change.queries, key=lambda query: not (query.lost or _rose(query, gate)))
    failures, notes = [], []
    if change.kind is Kind.LOST_PLAN:
        failures.append("the plan is lost")
    elif lost := sum(query.lost for query in queries):
        failures.append(f"{counted(lost, 'query is', 'queries are')} no longer planned")
    if failures:
        notes.append("To pass, mend what each reason below names. `planner plan` gives the places")
    failures += _problems(change)
    if rises := list(_rises(change, gate)):
        notes.append(f"To pass, {_RISE_FIXES[change.cause]}")
    elif not change.upgraded:
        notes += _excuses(change, gate)
    return replace(change, queries=tuple(queries), failures=(*failures, *rises), notes=tuple(notes))


def _problems(change: Change) -> Iterator[str]:
    failing = [problem for problem in change.problems if problem.fails]
    if broken := len({problem.subject for problem in failing if problem.kind not in _INVALID}):
        yield f"{counted(broken, 'reader needs', 'readers need')} what no rule writes now"
    for kind, one, many in zip(
        _INVALID, ("query is", "file is"), ("queries are", "files are"), strict=True
    ):
        if count := sum(problem.kind is kind for problem in failing):
            yield f"{counted(count, one, many)} invalid"


def _rises(change: Change, gate: Gate) -> Iterator[str]:
    if change.upgraded and change.cause is Cause.PLANNER:
        return
    # The base's plan cannot be made again by today's planner, but its baseline can be priced.
    metric = CostBasis.BASELINE if change.upgraded else gate.metric
    before, after = change.comparable_costs(metric)
    if gate.above is not None and before is not None and after is not None:
        trivial = all(_is_trivial(query, gate) for query in change.queries)
        ignored = gate.ignore_below * (MOST_IGNORED if trivial and change.queries else 1)
        if _past(before, after, gate.above) and after - before >= ignored:
            yield f"the {metric}'s cost rose by more than {gate.above * 100:g}%"
    risen = sum(_rose(query, gate) for query in change.queries)
    if gate.query_above is not None and risen:
        yield f"{counted(risen, 'query', 'queries')} rose by more than {gate.query_above * 100:g}%"


def _excuses(change: Change, gate: Gate) -> Iterator[str]:
    """Why a table that shows a rise past a limit passes."""
    if any(_rises(change, replace(gate, ignore_below=0))):
        yield f"Rises of less than {gate.ignore_below:g} a query pass (--ignore-below)"
    elif _past(*change.costs(gate.metric), gate.above):
        moved = all(query.kind is QueryKind.MOVED for query in change.queries)
        yield "These queries only moved here" if moved else "Like for like, it is within the limits"


def _urgency(change: Change, metric: CostBasis) -> tuple[bool, bool, bool, float, bool]:
    lost = any(query.lost for query in change.queries)
    broken = any(problem.fails for problem in change.problems)
    rise = change.rise(metric) or 0.0
    return change.kind is not Kind.LOST_PLAN, not lost, not broken, -rise, not change.failures
