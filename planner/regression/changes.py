"""What changed between two sets of snapshots."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from math import fsum

from planner.ir.workload import UnreadKind
from planner.regression.difference import account, same
from planner.regression.entries import Entry, entries_of
from planner.regression.explaining import Explainer
from planner.regression.gate import CostBasis
from planner.regression.ledger import caught_up
from planner.regression.pairing import Pair, pair_up, renamed_cases
from planner.regression.plans import Move, PlanChange, memory_cost, plan_change
from planner.regression.problems import Problem
from planner.regression.queries import (
    QueryChange,
    QueryKind,
    Split,
    kind_of,
    query_changes,
    relative_change,
    split_of,
)
from planner.regression.readers import broken_reads
from planner.regression.repricing import reprice
from planner.regression.snapshot import (
    STAGES,
    SUMMARY,
    Content,
    Snapshot,
    StoredSummary,
    comparable,
    is_upgrade,
    on_prometheus,
)
from planner.regression.syntax import unread_files, unread_queries
from planner.regression.waivers import Waiver


class Kind(StrEnum):
    CHANGED = "changed"
    ADDED = "added"
    REMOVED = "removed"
    LOST_PLAN = "lost_plan"
    GAINED_PLAN = "gained_plan"


class Cause(StrEnum):
    QUERIES = "queries"
    FACTS = "facts"
    PLANNER = "planner"


@dataclass(frozen=True, slots=True)
class Change:
    snapshot: str
    kind: Kind
    cause: Cause
    before: StoredSummary | None
    after: StoredSummary | None
    queries: tuple[QueryChange, ...] = ()
    first_stage: str | None = None
    difference: str | None = None
    """A line on what differs at the first stage."""
    previous_snapshot: str | None = None
    problems: tuple[Problem, ...] = ()
    corrections: Mapping[CostBasis, float] = field(default_factory=dict)
    """What to add to each cost before, for it to cover the same queries on the same terms."""
    failures: tuple[str, ...] = ()
    """Why it does not pass the gate. These never quote a user's text."""
    notes: tuple[str, ...] = ()
    """How to make it pass, or why a rise does. Nor do these."""
    plans: PlanChange = field(default_factory=PlanChange)
    memory: Mapping[CostBasis, Move] = field(default_factory=dict)
    waivers_wanted: tuple[Waiver, ...] = ()
    """Those that would let its rises pass."""

    @property
    def repriced(self) -> bool:
        """Whether nothing but its price moved."""
        kept = self.kind is Kind.CHANGED and self.plans.same_plan and not self.problems
        moved = any(self.rise(metric) for metric in CostBasis) or self.first_stage == "stage3"
        return kept and moved and self.cause is not Cause.QUERIES and not self.previous_snapshot

    def split(self, metric: CostBasis) -> Split | None:
        return split_of(self.costs(metric), self.memory.get(metric, (None, None)))

    @property
    def on_prometheus(self) -> bool:
        latest = self.after or self.before
        return latest is not None and on_prometheus(latest)

    @property
    def upgraded(self) -> bool:
        return bool(self.before and self.after and is_upgrade(self.before, self.after))

    def costs(self, metric: CostBasis) -> tuple[float | None, float | None]:
        return _cost(self.before, metric), _cost(self.after, metric)

    def comparable_costs(self, metric: CostBasis) -> tuple[float | None, float | None]:
        before, after = self.costs(metric)
        return None if before is None else max(0.0, before + self.corrections.get(metric, 0)), after

    def rise(self, metric: CostBasis) -> float | None:
        return relative_change(*self.costs(metric))


def changes_between(
    before: Mapping[str, Snapshot], after: Mapping[str, Snapshot], *, same_inputs: bool
) -> list[Change]:
    """`same_inputs` is true if the files that the two were made from are known to be the same."""
    names = sorted(before.keys() | after.keys())
    before = {name: _caught_up(snapshot, after.get(name)) for name, snapshot in before.items()}
    heads = {name: _head(name, before.get(name), after.get(name)) for name in names}
    if not any(heads.values()):
        return []
    old, new = (
        {name: entries_of(name, snapshot.summary) for name, snapshot in side.items()}
        for side in (before, after)
    )
    moving = [name for name in names if heads[name]]
    pairs = pair_up(*(_of_cases(side, moving) for side in (old, new)))
    former = {name: name for name in before.keys() & after.keys()}
    for now, was in renamed_cases(pairs, before.keys() - after, after.keys() - before).items():
        if head := _head(now, before[was], after[now]):
            heads[was], heads[now], former[now] = None, replace(head, previous_snapshot=was), was
    for name in set(names).difference(moving):
        pairs += map(Pair, old[name], new[name])

    present = {was: now for now, was in former.items()}
    own, departed, problems = defaultdict(list), defaultdict(list), defaultdict(list)
    for pair in pairs:
        source = pair.old and present.get(pair.old.case, pair.old.case)
        own[pair.new.case if pair.new else source].append(pair)
        if pair.old and pair.new and source != pair.new.case:
            departed[source].append(pair.old)
    summaries = [{n: s.summary for n, s in side.items() if s.summary} for side in (before, after)]
    for case, problem in broken_reads(pairs, *summaries):
        problems[present.get(case, case)].append(problem)

    changes = []
    for name, head in heads.items():
        if head and (head.kind is Kind.CHANGED) and not (head.before and head.after):
            changes.append(head)
        elif head:
            entries = old.get(former.get(name, name), []), new.get(name, [])
            change = _detailed(head, own[name], departed[name], problems[name], *entries)
            if change.upgraded and (same_inputs or change.cause is Cause.PLANNER):
                change = replace(change, cause=Cause.PLANNER, problems=())
            if change.kind is not Kind.CHANGED or change.difference or change.problems:
                changes.append(change)
    return changes


def common_stages(old: Snapshot, new: Snapshot) -> list[str]:
    """The stages that can be compared, in order. Keeping more or fewer is no change of plan."""
    stages = STAGES if old.named_by_memo == new.named_by_memo else ("stage0", SUMMARY)
    return [stage for stage in stages if stage in old.stages and stage in new.stages]


def _caught_up(old: Snapshot, new: Snapshot | None) -> Snapshot:
    if new is None or old.summary is None or new.summary is None:
        return old
    return replace(
        old, stages={**old.stages, SUMMARY: caught_up(old.stages[SUMMARY], new.stages[SUMMARY])}
    )


def _plans(old: Snapshot, new: Snapshot, stage: str) -> tuple[Content, Content]:
    return comparable(stage, old.plan(stage), new.plan(stage))


def _of_cases(side: Mapping[str, list[Entry]], cases: Iterable[str]) -> list[Entry]:
    return [entry for case in cases for entry in side.get(case, ())]


def _cost(summary: StoredSummary | None, metric: CostBasis) -> float | None:
    if summary is None:
        return None
    return summary["cost_per_second" if metric is CostBasis.PLAN else "baseline_cost_per_second"]


def _head(name: str, old: Snapshot | None, new: Snapshot | None) -> Change | None:
    """A change, but for what takes pairing its queries."""
    if (change := _difference(name, old, new)) is None or old is None or new is None:
        return change
    memory = {metric: (memory_cost(old, metric), memory_cost(new, metric)) for metric in CostBasis}
    return replace(change, plans=plan_change(old, new), memory=memory)


def _difference(name: str, old: Snapshot | None, new: Snapshot | None) -> Change | None:
    before, after = old.summary if old else None, new.summary if new else None
    if old is None or new is None:
        return Change(name, Kind.REMOVED if old else Kind.ADDED, Cause.QUERIES, before, after)
    differing = (s for s in common_stages(old, new) if not same(*_plans(old, new, s)))
    if (stage := next(differing, None)) is None:
        unread = before and after and any(unread_files(before, after))
        return Change(name, Kind.CHANGED, Cause.QUERIES, before, after) if unread else None
    first, *rest = sorted(account(*_plans(old, new, stage)), key=lambda line: " digest: " in line)
    difference = f"{first} (and {len(rest):,} more)" if rest else first
    if before is None or after is None:
        asked = (_asked(each.stages["stage0"].get("queries", {})) for each in (old, new))
        cause = Cause.PLANNER if same(*asked) else Cause.QUERIES
        return Change(name, Kind.CHANGED, cause, before, after, (), stage, difference)
    kind, cause = _kind(before, after), _cause(before, after)
    return Change(name, kind, cause, before, after, (), stage, difference)


def _detailed(
    head: Change,
    pairs: Sequence[Pair],
    departed: Sequence[Entry],
    broken: Sequence[Problem],
    old: Sequence[Entry],
    new: Sequence[Entry],
) -> Change:
    """`pairs` are the case's queries, and `departed` those that went to another case."""
    former = head.previous_snapshot or head.snapshot
    differing = [pair for pair in pairs if kind_of(pair, former)]
    arrived = [pair.old for pair in differing if pair.old and pair.old.case != former]
    repriced = reprice(differing, old, new, upgraded=head.upgraded)
    queries = query_changes(differing, repriced.before, former, Explainer(old, new).explain)
    if head.before and head.after:
        queries = [_if_unread(query, head.before, head.after) for query in queries]
    gone = query_changes((Pair(entry, None) for entry in departed), {}, former)
    queries += [replace(query, kind=QueryKind.MOVED) for query in gone]

    factors = [
        *((entry, cost / entry.cost - 1) for entry, cost in repriced.before.items() if entry.cost),
        *((entry, 1.0) for entry in arrived),
        *((entry, -1.0) for entry in departed),
    ]
    corrections = {
        CostBasis.BASELINE: fsum((entry.cost or 0) * factor for entry, factor in factors),
        CostBasis.PLAN: fsum((entry.share or 0) * factor for entry, factor in factors),
    }
    problems = [*unread_files(head.before, head.after), *unread_queries(differing), *broken]
    named = {problem.subject for problem in problems}
    problems += [p for p in repriced.problems if head.before and p.subject not in named]
    distinct = {(p.kind, p.subject, *p.details.values()): p for p in problems}.values()
    return replace(
        head,
        queries=tuple(queries),
        problems=tuple(sorted(distinct, key=lambda problem: not problem.fails)),
        corrections=corrections,
    )


def _if_unread(query: QueryChange, before: StoredSummary, after: StoredSummary) -> QueryChange:
    """A query that went with a file that can no longer be read is no saving."""
    if query.kind is not QueryKind.REMOVED or query.before is None:
        return query
    if after.get("unread_files") and query.file:
        skipped = _is_skipped(query.file, after) and not _is_skipped(query.file, before)
    else:
        # With no names to go by, any query that goes as the count rises may have been in one.
        skipped = after.get("skipped_files", 0) > before.get("skipped_files", 0)
    reason = "it went as a file became unreadable. `planner plan` names the file"
    return replace(query, kind=QueryKind.SKIPPED, reason=reason) if skipped else query


def _is_skipped(file: str, summary: StoredSummary) -> bool:
    unread = summary.get("unread_files", {}).get(file)
    return unread is not None and unread["kind"] != UnreadKind.FOREIGN


def _kind(before: StoredSummary, after: StoredSummary) -> Kind:
    had, has = before["status"] != "infeasible", after["status"] != "infeasible"
    return Kind.CHANGED if had == has else Kind.LOST_PLAN if had else Kind.GAINED_PLAN


def _asked(queries: Mapping[str, Mapping[str, object]]) -> dict[str, list[object]]:
    keys = ("text", "title", "settings", "schedule", "target")
    return {name: [query.get(key) for key in keys] for name, query in queries.items()}


def _cause(before: StoredSummary, after: StoredSummary) -> Cause:
    old, new = _asked(before["queries"]), _asked(after["queries"])
    upgraded = is_upgrade(before, after)
    for name in old.keys() & new.keys():
        was, now = before["queries"][name], after["queries"][name]
        if not upgraded and ("writes" in was) != ("writes" in now):
            return Cause.QUERIES
        # A skipped query has only its text. If a new planner skips it, its author changed nothing.
        if "skipped" in (was["status"], now["status"]):
            del old[name][1:], new[name][1:]
    fewer_unread = after.get("skipped_files", 0) < before.get("skipped_files", 0)
    if old != new or any(unread_files(before, after)) or (fewer_unread and not upgraded):
        return Cause.QUERIES
    return Cause.PLANNER if before["declared"] == after["declared"] else Cause.FACTS
