"""Whether each change passes the gate."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import fsum

from planner.importers.node import nearest
from planner.regression.changes import Cause, Change, Kind, changes_between
from planner.regression.difference import same
from planner.regression.entries import entries_of
from planner.regression.gate import WAIVERS, CostBasis, Gate
from planner.regression.problems import ProblemKind
from planner.regression.queries import QueryChange, QueryKind
from planner.regression.snapshot import Snapshot
from planner.regression.waivers import Waiver, Waivers, ceiling_for
from planner.report.plain import counted

MOST_IGNORED = 10
"""How many times `ignore_below` the trivial rises of one snapshot may add up to."""

_INVALID = (ProblemKind.INVALID_QUERY, ProblemKind.INVALID_FILE)
_RISE_FIXES = {
    Cause.QUERIES: "make the queries that rose cheaper",
    Cause.FACTS: "check the new facts, since no query changed",
    Cause.PLANNER: "mend the planner, since no input changed",
}
_WHY = "Say here why the rise is worth it."
_UNKNOWN = "no query has that name"
_MOST_GUESSED = 10


@dataclass(frozen=True, slots=True)
class Comparison:
    changes: tuple[Change, ...]
    unchanged: int
    metric: CostBasis
    idle_waivers: tuple[tuple[Waiver, str], ...] = ()
    """Each that is no longer needed, and why."""
    waivers_folder: str = WAIVERS
    meant: Mapping[Waiver, str] = field(default_factory=dict)
    """For an idle waiver that names no query, the one that rose which it seems to be for."""

    @property
    def failed(self) -> bool:
        return any(change.failures for change in self.changes)


def compare(
    before: Mapping[str, Snapshot],
    after: Mapping[str, Snapshot],
    gate: Gate | None = None,
    *,
    same_inputs: bool = False,
    waivers: Waivers | None = None,
) -> Comparison:
    """Without a gate, nothing fails, and the metric is the cost that the cases' owner pays."""
    changes = changes_between(before, after, same_inputs=same_inputs)
    paid = CostBasis.BASELINE if all(change.on_prometheus for change in changes) else CostBasis.PLAN
    metric = gate.metric if gate else paid
    waivers = waivers or Waivers()
    if gate:
        homes = Counter(name for name, _ in _names(after))
        changes = [_judged(_with_waivers(c, waivers.listed), gate, homes) for c in changes]
    changes.sort(key=lambda change: _urgency(change, metric))
    renamed = sum(change.previous_snapshot is not None for change in changes)
    unchanged = len(before.keys() | after.keys()) - renamed - len(changes)
    idle = tuple(_idle(waivers.listed, changes, after, gate)) if gate else ()
    meant = _meant([waiver for waiver, why in idle if why == _UNKNOWN], changes)
    return Comparison(tuple(changes), unchanged, metric, idle, waivers.folder, meant)


def _names(side: Mapping[str, Snapshot]) -> Iterator[tuple[str, str]]:
    """What a waiver may call each query, with its case."""
    for case, snapshot in side.items():
        for entry in entries_of(case, snapshot.summary):
            yield from ((name, case) for name in {entry.id, entry.shown})


def _with_waivers(change: Change, waivers: Sequence[Waiver]) -> Change:
    """Of several for one query, the highest ceiling holds."""
    own = (waiver for waiver in waivers if waiver.snapshot in (None, change.snapshot))
    named = {waiver.query: waiver for waiver in sorted(own, key=lambda waiver: waiver.ceiling)}

    def marked(query: QueryChange) -> QueryChange:
        found = [named[name] for name in (query.name, query.id) if name in named and query.rise > 0]
        return replace(query, waiver=max(found, key=lambda waiver: waiver.ceiling, default=None))

    return replace(change, queries=tuple(map(marked, change.queries))) if named else change


def _idle(
    waivers: Sequence[Waiver], changes: Sequence[Change], after: Mapping[str, Snapshot], gate: Gate
) -> Iterator[tuple[Waiver, str]]:
    if not waivers:
        return
    known = {key for name, case in _names(after) for key in ((name, case), (name, None))}
    needed: set[Waiver | None] = set()
    risen: set[str] = set()
    for change in changes:
        bare = replace(change, queries=tuple(replace(q, waiver=None) for q in change.queries))
        fails = any(_rises(bare, gate))
        risen.update(name for q in change.queries if q.rise > 0 for name in (q.id, q.name))
        needed.update(q.waiver for q in change.queries if fails or not q.waived)
    for waiver in waivers:
        if (waiver.query, waiver.snapshot) not in known:
            yield waiver, _UNKNOWN
        elif waiver not in needed:
            rose = waiver.query in risen
            yield waiver, "the rise passes without it" if rose else "its query did not rise"


def _meant(unknown: Sequence[Waiver], changes: Sequence[Change]) -> dict[Waiver, str]:
    """A line is no name, since an edit above it would hand the waiver to another query."""
    if not unknown:
        return {}
    bare = [q for change in changes for q in change.queries if q.rise > 0 and q.waiver is None]
    names = {query.place: query.name for query in bare} | {q.name: q.name for q in bare}
    # Neighbours differ only in their last part, so only that part is held to a likeness.
    endings = {_ending(called): name for called, name in names.items()}
    found = {}
    for waiver in unknown[:_MOST_GUESSED]:
        near = nearest(_ending(waiver.query), endings, 0.8)
        if name := names.get(waiver.query) or (near and endings[near]):
            found[waiver] = name
    return found


def _ending(name: str) -> str:
    return name.partition("{")[0].rpartition("#")[2].rpartition("/")[2]


def _past(before: float | None, after: float | None, limit: float | None) -> bool:
    if before is None or after is None or limit is None:
        return False
    return after > (most := before * (1 + limit)) and not same(after, most)


def _is_trivial(query: QueryChange, gate: Gate) -> bool:
    return (query.after or 0) - (query.judged_before or 0) < gate.ignore_below


def _rose(query: QueryChange, gate: Gate) -> bool:
    past = _past(query.judged_before, query.after, gate.query_above)
    return past and not _is_trivial(query, gate) and not query.waived


def _over_ceiling(query: QueryChange) -> bool:
    return query.waiver is not None and not query.waived


def _judged(change: Change, gate: Gate, homes: Mapping[str, int]) -> Change:
    """The queries that fail come first, so that a table that is cut short still names them."""
    judged = not (change.upgraded and change.cause is Cause.PLANNER)
    queries = [
        replace(q, fails=q.lost or (judged and (_rose(q, gate) or _over_ceiling(q))))
        for q in change.queries
    ]
    queries.sort(key=lambda query: (not query.fails, query.waiver is None))
    change, wanted = replace(change, queries=tuple(queries)), []
    failures, notes = [], []
    if change.kind is Kind.LOST_PLAN:
        failures.append("the plan is lost")
    elif lost := sum(query.lost for query in queries):
        failures.append(f"{counted(lost, 'query is', 'queries are')} no longer planned")
    if failures:
        notes.append("To pass, mend what each reason below names. `planner plan` gives the places")
    failures += _problems(change)
    if rises := list(_rises(change, gate)):
        wanted = [] if change.cause is Cause.PLANNER else _waivers_wanted(change, gate, homes)
        accept = "add the waivers below" if wanted else "have a reviewer accept the rise"
        notes.append(f"To pass, {_RISE_FIXES[change.cause]}, or {accept}")
    elif not change.upgraded:
        notes += _excuses(change, gate)
    failures += rises
    return replace(
        change, failures=tuple(failures), notes=tuple(notes), waivers_wanted=tuple(wanted)
    )


def _waivers_wanted(change: Change, gate: Gate, homes: Mapping[str, int]) -> list[Waiver]:
    """The fewest that let it pass: for the queries that fail, and then the largest rises."""
    risen = [query for query in change.queries if query.rise > 0 and not query.waived]
    risen.sort(key=lambda query: (not query.fails, -_rise_in_total(query, gate.metric)))
    waivers = [
        Waiver(
            q.name, ceiling_for(q.after or 0), _WHY, change.snapshot if homes[q.name] > 1 else None
        )
        for q in risen
    ]

    def passes(count: int) -> bool:
        held = [query.waiver for query in change.queries if query.waiver]
        return not any(_rises(_with_waivers(change, [*held, *waivers[:count]]), gate))

    enough = bisect_left(range(len(waivers) + 1), True, key=passes)
    return waivers[:enough] if enough <= len(waivers) else []


def _rise_in_total(query: QueryChange, metric: CostBasis) -> float:
    return query.rise if metric is CostBasis.BASELINE else max(0.0, query.plan_rise)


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
        after -= fsum(_rise_in_total(query, metric) for query in change.queries if query.waived)
        trivial = all(_is_trivial(query, gate) or query.waived for query in change.queries)
        ignored = gate.ignore_below * (MOST_IGNORED if trivial and change.queries else 1)
        if _past(before, after, gate.above) and after - before >= ignored:
            yield f"the {metric}'s cost rose by more than {gate.above * 100:g}%"
    if over := sum(map(_over_ceiling, change.queries)):
        yield f"{counted(over, 'query is over its', 'queries are over their')} waiver's ceiling"
    risen = sum(_rose(query, gate) for query in change.queries)
    if gate.query_above is not None and risen:
        yield f"{counted(risen, 'query', 'queries')} rose by more than {gate.query_above * 100:g}%"


def _excuses(change: Change, gate: Gate) -> Iterator[str]:
    """Why a table that shows a rise past a limit passes."""
    if any(_rises(change, replace(gate, ignore_below=0))):
        yield f"Rises of less than {gate.ignore_below:g} a query pass (--ignore-below)"
    elif any(query.waived for query in change.queries):
        return
    elif _past(*change.costs(gate.metric), gate.above):
        moved = all(query.kind is QueryKind.MOVED for query in change.queries)
        yield "These queries only moved here" if moved else "Like for like, it is within the limits"


def _urgency(change: Change, metric: CostBasis) -> tuple[float, ...]:
    lost = any(query.lost for query in change.queries)
    broken = any(problem.fails for problem in change.problems)
    kept = change.plans.same_plan and change.cause is not Cause.QUERIES
    rise = change.rise(metric) or 0.0
    return change.kind is not Kind.LOST_PLAN, not lost, not broken, kept, -rise, not change.failures
