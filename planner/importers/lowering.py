"""A draft's expression, from the front end for its language."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

from planner.analysis.selections import map_selections
from planner.frontend import QueryError, Refusal, promql
from planner.frontend.refusal import quoting
from planner.frontend.sql.dialects import Dialect
from planner.importers.drafts import Draft, Language
from planner.importers.sql_file import View
from planner.ir.deployment import Deployment, Engine
from planner.ir.expr import Expr, ValueType
from planner.ir.facts import Table
from planner.ir.selection import Selection
from planner.ir.workload import SqlSource

Lowered: TypeAlias = dict[Hashable, tuple[Expr, bool]]
"""What `lower` has given, by all that decided it."""


@dataclass(frozen=True)
class Lowering:
    deployment: Deployment
    tables: Mapping[str, Table]
    views: Mapping[str, View]
    lowered: Lowered

    def lower(self, draft: Draft) -> tuple[Expr, bool]:
        """The expression, and whether the text is PromQL."""
        if draft.refusal:
            raise draft.refusal
        if self.deployment.engine is Engine.CLICKHOUSE:
            from planner.frontend.clickhouse.lowering import analyse

            source, usage = self.sql_source(draft), draft.usage(promql=False)
            return analyse(draft.text, source, usage, draft.target, self.tables).expr, False
        stepwise = bool(draft.schedule.range or draft.recording)
        given = draft.text, draft.language, draft.offset, draft.datasource, stepwise
        key = self._setting, given, draft.schedule.range, tuple(draft.parameters.items())
        if key not in self.lowered:
            self.lowered[key] = self._lower(draft, stepwise)
        expr, is_promql = self.lowered[key]

        def narrowed(selection: Selection) -> Selection:
            matchers = selection.matchers + draft.filters
            return replace(selection, matchers=matchers, scope=draft.scope)

        return map_selections(expr, narrowed) if draft.scope or draft.filters else expr, is_promql

    def sql_source(self, draft: Draft) -> SqlSource | None:
        if not isinstance(dialect := draft.language, Dialect):
            return None
        views = ((name, view.text) for name, view in self.views.items() if view.dialect is dialect)
        parameters = tuple(draft.parameters.values())
        return SqlSource(dialect.value, tuple(views), draft.offset, draft.datasource, parameters)

    @cached_property
    def _setting(self) -> str:
        deployment = self.deployment
        return repr((deployment.lookback, deployment.evaluation_interval, self.tables, self.views))

    def _lower(self, draft: Draft, stepwise: bool) -> tuple[Expr, bool]:
        if source := self.sql_source(draft):
            from planner.frontend.sql.lowering import lower_source

            return lower_source(draft.text, source, self.tables), False
        if draft.language is Language.EITHER:
            expr, is_promql = self._either(draft)
        else:
            is_promql = draft.language is Language.PROMQL
            expr = self._metrics(draft, metricsql=not is_promql)
        if stepwise and expr.type not in (ValueType.VECTOR, ValueType.SCALAR):
            kind = "a range evaluation" if draft.schedule.range else "a recording rule"
            with quoting(draft.text):
                cause = f"{kind} needs an instant vector or a scalar, not a {expr.type}"
                raise QueryError(Refusal.RESULT_TYPE, cause)
        return expr, is_promql

    def _either(self, draft: Draft) -> tuple[Expr, bool]:
        try:
            return self._metrics(draft, metricsql=False), True
        except QueryError:
            # MetricsQL reads at least as far, so its refusal is the one that tells the cause.
            return self._metrics(draft, metricsql=True), False

    def _metrics(self, draft: Draft, *, metricsql: bool) -> Expr:
        return promql.lower(
            draft.text,
            lookback=self.deployment.lookback,
            evaluation_interval=self.deployment.evaluation_interval,
            offset=draft.offset,
            datasource=draft.datasource,
            parameters=draft.parameters,
            metricsql=metricsql,
            steps=draft.schedule.range,
        )
