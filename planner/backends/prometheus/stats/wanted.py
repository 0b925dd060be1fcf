"""What a workload needs to know of each metric that it reads."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from planner import operators as op
from planner.analysis.selections import selections_in
from planner.backends.facts_file import MOST_NAMED
from planner.errors import InputError
from planner.frontend.promql.printing import matchers_text
from planner.importers.node import hint
from planner.ir.expr import Expr, walk
from planner.ir.selection import METADATA_LABELS, NAME_LABEL, Matcher, MatchOp, Selection
from planner.ir.workload import Workload
from planner.report.plain import one_line, some

DEFAULT = "default"
"""What to call the datasource of queries that name none."""


@dataclass(frozen=True, slots=True)
class Wanted:
    name: str
    """Its key in `sources`: a metric's name, or a selector that names no single metric."""
    matchers: frozenset[Matcher]
    """What selects all of its series."""
    selectors: frozenset[frozenset[Matcher]]
    labels: frozenset[str]
    """Those that queries filter or group it by, whether it has them or not."""
    assumed_counter: bool

    @property
    def is_metric(self) -> bool:
        return self.matchers == named(self.name)


def wanted_of(workload: Workload, datasource: str | None) -> tuple[list[Wanted], list[str]]:
    """The metrics of one datasource, or of all, and warnings of what cannot be measured."""
    roots = [query.expr for query in workload.queries]
    every = selections_in(*roots)
    series = [each for each in every if not each.rows]
    datasources = sorted({each.datasource or DEFAULT for each in series})
    warnings = []
    if datasource is None and len(datasources) > 1:
        warnings.append(
            f"the queries read {len(datasources)} datasources ({some(datasources, MOST_NAMED)}), "
            "and all are measured on this one server; choose one with --datasource"
        )
    elif datasource is not None:
        if series and datasource not in datasources:
            fix = hint(datasource, datasources) or f"; choose from {some(datasources, 20)}"
            raise InputError(f"--datasource: no query reads `{datasource}`{fix}")
        series = [each for each in series if (each.datasource or DEFAULT) == datasource]
    if tables := {each.metric for each in every if each.rows and each.metric}:
        warnings.append(f"SQL tables are not measured: {some(sorted(tables), MOST_NAMED)}")
    by_name: dict[str, list[Selection]] = defaultdict(list)
    unmeasurable = set()
    for selection in series:
        if (found := measurement_of(selection)) is None:
            unmeasurable.add(one_line(str(selection), 80))
        # `sources` has one entry for a name, so a table of that name would take its facts.
        elif found[0] not in workload.facts.tables:
            by_name[found[0]].append(selection)
    if unmeasurable:
        warnings.append(
            "selectors whose metrics depend on a variable or an `or` keep `source_defaults`: "
            + some(sorted(unmeasurable), MOST_NAMED)
        )
    if not by_name:
        raise InputError("\n  ".join(["no query reads a metric that can be measured", *warnings]))
    grouped = _grouping_labels(roots)
    return [
        Wanted(
            name,
            matchers,
            frozenset(filter(None, (_fixed(selection) - matchers for selection in selections))),
            frozenset(label for each in selections for label in _filtered(each) | grouped[each])
            - METADATA_LABELS,
            any(source.counter for each in selections for source in workload.facts.sources(each)),
        )
        for name, selections in sorted(by_name.items())
        for matchers in [named(name) if selections[0].metric else _nameless(selections[0])]
    ], warnings


def measurement_of(selection: Selection) -> tuple[str, frozenset[Matcher]] | None:
    """Where facts hold a selection's count: under which source, and which of its `selectors`."""
    if selection.metric is not None:
        return selection.metric, _fixed(selection)
    matchers = _nameless(selection)
    return (matchers_text(matchers), frozenset()) if matchers else None


def _nameless(selection: Selection) -> frozenset[Matcher]:
    """What to count for a selector that names no metric. Nothing, if a server cannot be asked."""
    names = {matcher for matcher in selection.matchers if matcher.label == NAME_LABEL}
    matchers = _fixed(selection) | names
    if any(matcher.parameters for matcher in names) or all(m.matches("") for m in matchers):
        return frozenset()
    return matchers


def _fixed(selection: Selection) -> frozenset[Matcher]:
    """The matchers that hold whatever a dashboard's variables are. The estimator adds the rest."""
    return frozenset(
        matcher
        for matcher in selection.matchers
        if not matcher.parameters and matcher.label not in METADATA_LABELS
    )


def _filtered(selection: Selection) -> set[str]:
    return {each.label for branch in (selection.matchers, *selection.any_of) for each in branch}


def _grouping_labels(roots: Iterable[Expr]) -> dict[Selection, set[str]]:
    """For each selection, the labels of the aggregations that its own series reach."""
    labels: dict[Selection, set[str]] = defaultdict(set)
    above: dict[Expr, set[str]] = defaultdict(set)
    for expr in reversed(list(walk(*roots))):
        named = above.pop(expr, set())
        match expr.operator:
            case op.Scan(selection):
                labels[selection] = named
            case op.Aggregate(grouping=grouping):
                named = set(grouping.labels)
            case _:
                pass
        for operand in expr.inputs:
            above[operand] |= named
    return labels


def named(metric: str) -> frozenset[Matcher]:
    """The name goes in a matcher, where any version reads any name, even `sum` or `a.b`."""
    return frozenset([Matcher(NAME_LABEL, MatchOp.EQUAL, metric)])
