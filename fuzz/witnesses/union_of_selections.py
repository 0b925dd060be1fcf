"""`sum(x)` follows from `sum(x{job="a"})` and `sum(x{job!="a"})`.

The label must reach the last operator. Finished averages and quantiles do not combine, and their
states do only if they are of one size.
"""

from collections.abc import Sequence
from dataclasses import replace

from fuzz.case import LABELS, Chooser
from fuzz.queries.tables import EVENTS
from fuzz.witnesses.labels import OF_PARTS, with_matchers
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness
from planner import operators as op
from planner.analysis.chains import chain_of
from planner.ir.expr import Expr, ValueType
from planner.ir.selection import Matcher, MatchOp, Selection

_TEXT_COLUMNS = {EVENTS: ("city", "path")}
"""Of the table that generated SQL aggregates."""


def _prepare(expr: Expr, choose: Chooser) -> Sequence[Expr]:
    if (chain := chain_of(expr)) is None:
        return ()
    given, rows = chain.selection.matchers, chain.selection.rows
    labels = _TEXT_COLUMNS.get(chain.selection.metric or "", ()) if rows else LABELS
    free = [label for label in labels if all(kept.label != label for kept in given)]
    if not free:
        return ()
    first = Matcher(choose(free), MatchOp.EQUAL, "a")
    second, _ = _completed(first, chain.selection)
    return [with_matchers(expr, (*given, matcher)) for matcher in (first, second)]


def _completed(part: Matcher, selection: Selection) -> tuple[Matcher, list[Matcher]]:
    """A second part, and what selects both. In SQL, `=` and `<>` would leave out NULL."""
    if not selection.rows:
        return replace(part, op=MatchOp.NOT_EQUAL), []
    return replace(part, value="b"), [replace(part, op=MatchOp.REGEX, value="a|b")]


def _derive(site: Site, choose: Chooser) -> Derived | None:
    chain = chain_of(site.result)
    if chain is None or site.result.type is not ValueType.VECTOR:
        return None
    for matcher in chain.selection.matchers:
        rest = [other for other in chain.selection.matchers if other.label != matcher.label]
        second, both = _completed(matcher, chain.selection)
        alone = matcher.op is MatchOp.EQUAL and len(rest) == len(chain.selection.matchers) - 1
        if alone and (matcher.value == "a" or not both):
            others = with_matchers(site.result, (*rest, second))
            if (other := site.neighbours().get(others)) is not None:
                return _unite(site, Site(site.plan, site.query, other), matcher.label, rest + both)
    return None


def _unite(site: Site, other: Site, label: str, rest: Sequence[Matcher]) -> Derived | None:
    whole, parts = with_matchers(site.result, rest), (site.index, other.index)
    one_metric = len({site.metric(part) for part in parts} - {None}) <= 1
    if _keeps(whole, label):
        return Derived(site.add(whole, op.Union(), *parts)) if one_metric else None
    if not (isinstance(whole.operator, op.Aggregate) and _keeps(whole.inputs[0], label)):
        return None
    if combine := OF_PARTS.get(whole.operator.name):
        return Derived(site.add(whole, op.Union(combine), *parts))
    if site.state is None or other.state is None:
        return None
    first, second = (site.nodes[state].computation for state in (site.state, other.state))
    state = with_matchers(first.result, rest)
    if first.size != second.size or state != with_matchers(second.result, rest):
        return None
    if not _keeps(state.inputs[0], label):
        return None
    merged = site.add(state, op.Union(), site.state, other.state, size=first.size)
    return Derived(site.read(whole, merged))


def _keeps(expr: Expr, label: str) -> bool:
    chain = chain_of(expr)
    return chain is not None and chain.keeps(label)


UNION_OF_SELECTIONS = Witness(
    "union-of-selections",
    "Two disjoint selections together give the whole.",
    _derive,
    _prepare,
    rule="union",
)
