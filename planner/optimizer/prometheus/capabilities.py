"""What a stock Prometheus can run: queries, each by itself, and recording rules."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cached_property

from planner import operators as op
from planner.analysis.panel_windows import is_count, is_mean_of_steps
from planner.ir.expr import Expr, walk
from planner.ir.plan import Computation, Placement, Timing
from planner.ir.reasons import PruneReason
from planner.ir.schedule import Context, Maintenance
from planner.ir.time import MINUTE
from planner.ir.workload import Query, Workload
from planner.operators.windows import panel_windows
from planner.optimizer.prometheus.cadence import longest_interval
from planner.optimizer.prometheus.existing import existing_rules, ticks
from planner.optimizer.prometheus.holds import holds, twin_key
from planner.optimizer.prometheus.readers import Readers
from planner.optimizer.prometheus.recordings import (
    comes_and_goes,
    needs_tick,
    recordable,
    recorded_with_default,
)
from planner.optimizer.prometheus.zoom import with_panel_windows

MAX_INTERVAL = 2 * MINUTE
"""With a longer one, a single late evaluation lets a series fall out of the 5m look-back."""


def apart(workload: Workload) -> Workload:
    """The workload as Prometheus runs it: over stored samples, each query in its own context."""
    queries = tuple(
        replace(with_panel_windows(q, workload), schedule=replace(q.schedule, alone=q.id))
        for q in workload.queries
    )
    deployment = replace(workload.deployment, raw_retained=True)
    return replace(workload, queries=queries, deployment=deployment)


class _Narrowed:
    """Marks the facts of a workload that is some of another's queries."""


class Prometheus:
    """The limits that it puts on the plans of one workload, which has been through `apart`."""

    @staticmethod
    def of(workload: Workload) -> "Prometheus":
        """The rules, the stages and an export all ask, so the last one is kept with the facts."""
        last: Prometheus | None = workload.facts.derived.get(Prometheus)
        if last is None or not (last._workload is workload or _Narrowed in workload.facts.derived):
            last = workload.facts.derived[Prometheus] = Prometheus(workload)
        return last

    def __init__(self, workload: Workload) -> None:
        self._workload, self.readers = workload, Readers(workload)
        self.holds = holds(workload, self.readers)
        self.existing = existing_rules(workload)
        self.max_interval = max(1, min(MAX_INTERVAL, workload.deployment.lookback * 2 // 5))
        self._facts, self.ticks = workload.facts, ticks(workload)
        self.twins: dict[Hashable, list[Query]] = defaultdict(list)
        """The queries that have one text in one place."""
        for query in workload.queries:
            self.twins[twin_key(query)].append(query)
        sharing = Counter(query.schedule for query in workload.queries)
        self._queries: dict[Context, Query] = {
            query.schedule: query for query in workload.queries if sharing[query.schedule] == 1
        }

    def narrowed(self, queries: Iterable[Query]) -> Workload:
        """Some of the queries, under the limits of them all and with all their rules to read."""
        facts = replace(self._facts)
        facts.derived.update({**self._facts.derived, Prometheus: self, _Narrowed: True})
        return replace(self._workload, queries=tuple(queries), facts=facts)

    @cached_property
    def inner_joins(self) -> set[Expr]:
        """The joins that only one other join reads."""
        roots = {query.expr for query in self._workload.queries}
        exprs = list(walk(*roots))
        parents = Counter(operand for expr in exprs for operand in set(expr.inputs))
        inner = {operand for expr in exprs if is_join(expr) for operand in expr.inputs}
        return {expr for expr in inner - roots if is_join(expr) and parents[expr] == 1}

    def problem(self, computation: Computation, placement: Placement) -> PruneReason | None:
        operator, context = computation.operator, placement.context
        query = self._queries.get(context)
        own_context = context.rule if isinstance(context, Maintenance) else query
        if placement.timing is not Timing.QUERY or not own_context:
            return PruneReason.NOT_ON_ENGINE
        if isinstance(operator, op.Recorded):
            return self._store_problem(computation)
        if isinstance(operator, op.ReadRecorded):
            return self._read_problem(computation, placement, query)
        if placement.clock and (query is None or isinstance(operator, op.Scan)):
            return PruneReason.NOT_ON_ENGINE
        if query and query.id in self.holds and computation.operands != computation.result.inputs:
            return PruneReason.LEFT_AS_WRITTEN
        return None if isinstance(operator, op.QueryOperator) else PruneReason.NOT_ON_ENGINE

    def clock(self, read: Computation) -> str:
        """The group of the rule that is read. New rules at one interval form one."""
        assert read.layout is not None
        rule = self.existing.get(read.operands[0])
        return rule.schedule.group if rule else f"new rules every {read.layout}"

    def longest_interval(self, query: Query) -> int:
        """How seldom a rule may run that the query reads. Its twin gets the same text."""
        twins = self.twins[twin_key(query)]
        return min(self.max_interval, *(longest_interval(twin, self._facts) for twin in twins))

    def _store_problem(self, store: Computation) -> PruneReason | None:
        assert store.layout is not None
        if not recordable(*store.result.inputs):
            return PruneReason.NOT_ON_ENGINE
        if not store.operands:
            rule = self.existing.get(store.result)
            if rule is None or rule.schedule.every != store.layout.step:
                return PruneReason.NOT_ON_ENGINE
        return PruneReason.TOO_STALE if store.layout.step > self.max_interval else None

    def _read_problem(
        self, read: Computation, placement: Placement, query: Query | None
    ) -> PruneReason | None:
        assert read.layout is not None
        if query is None:
            # vmalert writes in the background, so a rule may not see what the one before it wrote.
            return PruneReason.TOO_STALE
        if query.id in self.holds or (
            panel_windows(read.result) and not is_mean_of_steps(read.result)
        ):
            return PruneReason.LEFT_AS_WRITTEN
        rule = self.existing.get(read.operands[0])
        if rule and query.usage.recording and not _may_read(query, rule):
            return PruneReason.RULE_ORDER
        if not rule and query.usage.recording and read.operands[0].inputs == (query.expr,):
            return PruneReason.LEFT_AS_WRITTEN  # The new rule would be a copy of this one.
        if placement.demand != placement.context.demand:
            return PruneReason.TOO_STALE  # A subquery would see the rule's times, not its own.
        if placement.clock != self.clock(read) or read.layout.step > self.longest_interval(query):
            return PruneReason.TOO_STALE
        if panel_windows(read.result) and is_count(read.result) and read.result in walk(query.expr):
            return PruneReason.LEFT_AS_WRITTEN  # A wide window counts every series that ever was.
        if (
            not rule
            and comes_and_goes(read.result)
            and recorded_with_default(read.result, query.expr)
        ):
            return PruneReason.TOO_STALE  # With its default it never ends, and so never lingers.
        if rule and rule.schedule.group not in self.ticks and needs_tick(read):
            return PruneReason.NOT_ON_ENGINE
        return None


def is_join(expr: Expr) -> bool:
    return isinstance(expr.operator, op.Binary) and expr.operator.matching is not None


def _may_read(reader: Query, rule: Query) -> bool:
    """A later rule of the reader's own group is an interval older than an earlier one."""
    later = rule.schedule.group == reader.schedule.group and _rank(rule)[2] >= _rank(reader)[2]
    return _rank(rule) < _rank(reader) and not later


def _rank(rule: Query) -> tuple[int, str, tuple[int, int], str]:
    """Rules read only rules of lower rank, so that no two are rewritten to read each other."""
    size = sum(1 for _ in walk(rule.expr))
    return size, rule.schedule.group, rule.usage.span or (0, 0), rule.id
