"""Why one query's cost moved, what it now reads and writes, and how it could cost less."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from planner.ir.expr import Expr, postorder, walk
from planner.regression.difference import account, same
from planner.regression.edits.query import edits_of
from planner.regression.edits.trees import Edit
from planner.regression.entries import Entry
from planner.regression.pairing import Pair
from planner.regression.repricing import Side
from planner.regression.snapshot import on_prometheus, sources_of

WORTH_SAYING = 0.8
"""The largest share of a query's cost at which another way counts as cheaper."""


@dataclass(frozen=True, slots=True)
class Cheaper:
    rules: tuple[str, ...]
    """The metrics of existing rules that it could read. With none, it takes a new rule."""
    cost: float | None
    """Where the plan does so."""


@dataclass(frozen=True, slots=True)
class Explanation:
    edits: tuple[Edit, ...] = ()
    rules_changed: tuple[str, ...] = ()
    """The recorded metrics that it reads, whose rules now write another number of series."""
    facts_changed: tuple[str, ...] = ()
    samples_per_second: tuple[float | None, float | None] = (None, None)
    series_written: tuple[float | None, float | None] = (None, None)
    assumed: bool = False
    """Whether its figures rest on a size that no file gives."""
    cheaper: Cheaper | None = None


class Explainer:
    """For the queries of one case, before and after."""

    def __init__(self, before: Sequence[Entry], after: Sequence[Entry]) -> None:
        self._after = after
        self._old_rules, self._rules = _by_metric(before), _by_metric(after)

    def explain(self, pair: Pair) -> Explanation:
        old, new = pair.old, pair.new
        rose = new is not None and (new.cost or 0) > ((old and old.cost) or 0)
        return Explanation(
            tuple(edits_of(old, new)) if old and new else (),
            tuple(filter(self._resized, new.reads)) if old and new else (),
            tuple(_facts_changed(old, new)) if old and new else (),
            (_samples(old), _samples(new)),
            (_written(old), _written(new)),
            self._assumed(pair.latest),
            self._cheaper(new) if new and rose else None,
        )

    def _resized(self, metric: str) -> bool:
        sizes = [
            [_written(r) for r in rules.get(metric, ())] for rules in (self._old_rules, self._rules)
        ]
        if None in sizes[0] + sizes[1]:
            return False
        return not same(*(sum(filter(None, side), 0.0) for side in sizes))

    @cached_property
    def _facts(self) -> Side:
        return Side(self._after)

    def _assumed(self, entry: Entry) -> bool:
        """A recorded metric is as sure as its rules are."""

        def rules_read(reader: Entry) -> list[Entry]:
            unmeasured = (m for m in reader.reads if self._facts.counted(m) is None)
            return [rule for metric in unmeasured for rule in self._rules.get(metric, ())]

        def guessed(reader: Entry) -> bool:
            if reader.expr:
                return any(map(self._facts.guessed, reader.selections))
            tables = [sources_of(reader.summary).get(table, {}) for table in reader.reads]
            return any({"rows", "rows_per_second"}.isdisjoint(given) for given in tables)

        return any(map(guessed, postorder([entry], rules_read)))

    @cached_property
    def _recorded(self) -> dict[Expr, list[Entry]]:
        recorded = defaultdict(list)
        for rule in self._after:
            if "writes" in rule.query and rule.expr and rule.expr.folds:
                recorded[rule.expr].append(rule)
        return recorded

    def _cheaper(self, entry: Entry) -> Cheaper | None:
        plan, share, cost = entry.query.get("plan"), entry.share, entry.cost or 0
        if (
            plan
            and on_prometheus(entry.summary)
            and share is not None
            and share < WORTH_SAYING * cost
        ):
            return Cheaper(tuple(plan.get("recordings", ())), share)
        # No plan rewrites an alert or a rule, but its author may.
        found: dict[Expr, str] = {}
        for expr in walk(entry.expr) if entry.expr else ():
            for rule in self._recorded.get(expr, ()):
                if rule is not entry:
                    found[expr] = rule.query["writes"]["metric"]
        within = {inner for expr in found for inner in walk(*expr.inputs)}
        rules = sorted({metric for expr, metric in found.items() if expr not in within})
        return Cheaper(tuple(rules), None) if rules else None


def _by_metric(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    rules = defaultdict(list)
    for entry in entries:
        if writes := entry.query.get("writes"):
            rules[writes["metric"]].append(entry)
    return rules


def _facts_changed(old: Entry, new: Entry) -> Iterator[str]:
    if old.summary["declared"] == new.summary["declared"]:
        return
    for metric in new.reads:
        before, after = (sources_of(entry.summary).get(metric, {}) for entry in (old, new))
        if not same(before, after):
            yield from account({metric: before}, {metric: after})


def _samples(entry: Entry | None) -> float | None:
    baseline = entry.query.get("baseline") if entry else None
    return baseline["samples_per_second"] if baseline else None


def _written(entry: Entry | None) -> float | None:
    baseline = entry.query.get("baseline") if entry and "writes" in entry.query else None
    return baseline["series"] if baseline else None
