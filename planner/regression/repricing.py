"""What the base's queries cost in the head's terms, so that like is compared with like.

Three things can move a cost that the author did not: a newer planner's prices, an edit that trades
a measured selector for one whose size is a guess, and a merge that left the base's out of date.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from planner.backends.prometheus.stats.wanted import measurement_of
from planner.errors import InputError
from planner.importers.document import document_of
from planner.importers.facts import describes_series, resolve_facts
from planner.importers.notes import Notes
from planner.importers.recorded import Writer
from planner.importers.settings import deployment_of, merge, read_settings, selector_matchers
from planner.ir.selection import Matcher, Selection
from planner.ir.workload import Query, Usage, Workload
from planner.optimizer.cost.plan_cost import plan_cost
from planner.optimizer.physical.baseline import baseline_plan
from planner.regression.difference import same
from planner.regression.entries import Entry, entries_of
from planner.regression.pairing import Pair
from planner.regression.problems import Problem, ProblemKind
from planner.regression.snapshot import StoredSummary, is_upgrade, sources_of


@dataclass(slots=True)
class _SetAside:
    """Measurements that only one side of an edit has, and that both therefore go without."""

    sources: set[str] = field(default_factory=set)
    rules: set[str] = field(default_factory=set)
    """The metrics that the base sized by their rules, and that the head must guess."""
    selectors: set[tuple[str, frozenset[Matcher]]] = field(default_factory=set)


class Side:
    """The queries of one snapshot, and what its facts say of their selectors."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = entries
        self.declared = _checked(entries[0].summary) if entries else {}
        self.sources: Mapping[str, Any] = self.declared.get("sources", {})
        self.recorded = {entry.recording.metric for entry in entries if entry.recording}

    def selectors(self, source: str) -> set[frozenset[Matcher]]:
        return set(map(selector_matchers, self.sources.get(source, {}).get("selectors", ())))

    def counted(self, source: str) -> bool | None:
        """None for a recorded metric whose size follows from its rule."""
        given = self.sources.get(source, {})
        if source in self.recorded and not describes_series(given):
            return None
        return "series" in given

    def guessed(self, selection: Selection) -> bool:
        if (found := measurement_of(selection)) is None:
            return False
        source, matchers = found
        if (counted := self.counted(source)) is None or self.sources.get(source, {}).get(
            "series"
        ) == 0:
            return False
        return matchers not in self.selectors(source) if matchers else not counted

    def prices(
        self, wanted: set[Entry], aside: _SetAside, writing: set[Entry]
    ) -> dict[Entry, float]:
        """Today's price for each wanted entry that can be parsed. `writing` pay for that too."""
        queries, writers = {}, []
        for entry in self.entries:
            recording = entry.recording
            if (entry in wanted or recording) and entry.expr and entry.schedule:
                usage = Usage(recording=recording if entry in writing else None)
                queries[entry] = Query(entry.id, "", entry.expr, entry.schedule, usage=usage)
                if recording and entry.schedule.every and recording.metric not in aside.rules:
                    writers.append(Writer(queries[entry], entry.datasource, recording))
        sources = {
            name: given | {"selectors": self._kept(name, given, aside)}
            if "selectors" in given
            else given
            for name, given in self.sources.items()
            if name not in aside.sources
        }
        declared = {**self.declared, "sources": sources}
        facts = resolve_facts(list(queries.values()), writers, {}, declared, Notes())
        workload = Workload((), facts, deployment_of(declared))
        return {
            entry: plan_cost(baseline_plan(query, workload))
            for entry, query in queries.items()
            if entry in wanted
        }

    def _kept(self, name: str, given: Mapping[str, Any], aside: _SetAside) -> dict[str, float]:
        counts = given["selectors"].items()
        return {s: n for s, n in counts if (name, selector_matchers(s)) not in aside.selectors}


def _checked(summary: StoredSummary) -> Mapping[str, Any]:
    """The facts about metrics. A snapshot's may be of another version, and then none are used."""
    metrics = {
        name: given for name, given in sources_of(summary).items() if given.get("type") != "table"
    }
    try:
        stored = document_of({**summary["declared"], "sources": metrics}, "snapshot")
        return merge(read_settings(stored))
    except InputError:
        return {}


@dataclass(frozen=True, slots=True)
class Repriced:
    before: Mapping[Entry, float]
    """For each query of the base whose stored cost cannot be compared with the head's."""
    problems: Sequence[Problem]


def reprice(
    pairs: Sequence[Pair], before: Sequence[Entry], after: Sequence[Entry], *, upgraded: bool
) -> Repriced:
    """`before` and `after` are all of one case's queries, and `pairs` those that differ.

    A query that came from another case is priced by the facts and the release of that one.
    """
    own, staying = set(before), list[Pair]()
    arrivals: dict[str, list[Pair]] = defaultdict(list)
    for pair in pairs:
        arrived = pair.old is not None and pair.new is not None and pair.old not in own
        (arrivals[pair.old.case] if pair.old and arrived else staying).append(pair)
    parts = [_reprice(staying, before, after, upgraded=upgraded)]
    for case, came in arrivals.items():
        moved = {pair.old.id: pair.old for pair in came if pair.old}
        summary = next(iter(moved.values())).summary
        former = [moved.get(entry.id, entry) for entry in entries_of(case, summary)]
        parts.append(_reprice(came, former, after, upgraded=is_upgrade(summary, after[0].summary)))
    costs = {entry: cost for part in parts for entry, cost in part.before.items()}
    return Repriced(costs, [problem for part in parts for problem in part.problems])


def _reprice(
    pairs: Sequence[Pair], before: Sequence[Entry], after: Sequence[Entry], *, upgraded: bool
) -> Repriced:
    old, new = Side(before), Side(after)
    both = [(p.old, p.new) for p in pairs if p.old and p.new and p.old.cost and p.new.cost]
    unwritten = {name for name in old.recorded - new.recorded if not new.counted(name)}
    aside = _SetAside(
        rules=unwritten.intersection(s.metric for _, now in both for s in now.selections)
    )
    uneven = {
        now for was, now in both if was.text != now.text and _even_out(was, now, old, new, aside)
    }
    uneven |= {now for _, now in both if any(s.metric in aside.rules for s in now.selections)}
    if upgraded:
        wanted = both
    else:
        # A rule's readers are sized by the rule, so its guess is theirs too.
        wanted = [(was, now) for was, now in both if now in uneven or now.names & new.recorded]
    merged = set(before[0].summary.get("merged", ())) if before else set()
    stale = [(was, now) for was, now in both if was.id in merged]
    wanted = list(dict.fromkeys([*(wanted if upgraded or uneven else ()), *stale]))
    costs = {}
    if wanted:
        # A rule of a base that does not mark them is taken to be of its successor's kind.
        writing = {now for _, now in wanted if "writes" in now.query}
        writing |= {was for was, now in wanted if was.marked or now in writing}
        olds = old.prices({was for was, _ in wanted}, aside, writing)
        news = new.prices({now for _, now in wanted}, aside, writing)
        for was, now in wanted:
            assert now.cost is not None
            if was in olds and news.get(now):
                # As a ratio, so that what a snapshot does not keep of a query cancels out.
                costs[was] = now.cost * olds[was] / news[now]
            elif upgraded and was.text == now.text and old.declared == new.declared:
                costs[was] = now.cost
    moved = {was: cost for was, cost in costs.items() if not same(cost, was.cost)}
    return Repriced(moved, list(_to_measure(pairs, new, uneven)))


def _even_out(was: Entry, now: Entry, old: Side, new: Side, aside: _SetAside) -> bool:
    """Set aside what was measured of the selectors that an edit trades, if any is a guess."""
    traded: dict[str, list[tuple[Side, Selection, frozenset[Matcher]]]] = defaultdict(list)
    for side, mine, theirs in ((old, was, now), (new, now, was)):
        for selection in mine.selections - theirs.selections:
            if found := measurement_of(selection):
                traded[found[0]].append((side, selection, found[1]))
    selectors, counted = set(), {}
    for source, members in traded.items():
        if len({side for side, _, _ in members}) == 1:
            counted[source] = members[0][0], members[0][0].counted(source)
        elif any(side.guessed(selection) for side, selection, _ in members):
            asked = [matchers for _, _, matchers in members]
            for measured in old.selectors(source) | new.selectors(source):
                if len({measured <= matchers for matchers in asked}) > 1 or not (
                    measured in old.selectors(source) and measured in new.selectors(source)
                ):
                    selectors.add((source, measured))
    # One metric takes the place of another, and only one of them was measured.
    states = set(counted.values())
    swapped = any({(old, known), (new, not known)} <= states for known in (True, False))
    aside.sources.update(counted if swapped else ())
    # A recorded metric takes another name, and only its rule tells the size of that one.
    estimated = {side for side, known in states if known is None}
    renamed = {
        source
        for source, (side, known) in counted.items()
        if known and source in side.recorded and estimated - {side}
    }
    aside.sources.update(renamed)
    aside.selectors.update(selectors)
    return swapped or bool(selectors or renamed)


def _to_measure(pairs: Sequence[Pair], new: Side, uneven: set[Entry]) -> Iterator[Problem]:
    """Where nothing is measured, everything is a guess, and the plan's own report says so."""
    if not any("series" in given or "selectors" in given for given in new.sources.values()):
        return
    for pair in pairs:
        old, now = pair.old, pair.new
        if now is None or (old and old.text == now.text and now not in uneven):
            continue
        came = now.selections - (old.selections if old and old.text != now.text else frozenset())
        guessed = [selection for selection in came if new.guessed(selection)]
        if now in uneven and not guessed:
            guessed = [
                selection for selection in came if new.counted(selection.metric or "") is None
            ]
        if guessed:
            selector = min(str(replace(selection, datasource="")) for selection in guessed)
            yield Problem(ProblemKind.NEEDS_MEASURING, now.shown, {"selector": selector})
