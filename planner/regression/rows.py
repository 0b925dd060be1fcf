"""What each row of the cost-change table says, in any format."""

from collections import Counter
from collections.abc import Callable, Iterator
from math import fsum
from operator import attrgetter
from typing import NamedTuple

from planner.ir.workload import is_unnamed
from planner.regression.causes import folded
from planner.regression.changes import Cause, Change, Kind
from planner.regression.gate import CostBasis
from planner.regression.judging import Comparison
from planner.regression.plans import PlanChange, Replanned
from planner.regression.problems import Quote
from planner.regression.queries import QueryChange, QueryKind, relative_change
from planner.regression.snapshot import StoredSummary
from planner.regression.wording import (
    arrow,
    explanation_words,
    percent,
    signed,
    split_cells,
)
from planner.report.plain import counted, figure, one_line, some

MAX_QUERIES = 10
"""Under each row, besides those that a waiver names. JSON has them all."""
MAX_WAIVERS = 20
WIDTH = 120

_FEW = 3


class QueryRow(NamedTuple):
    name: str
    costs: str
    rise: str
    cpu: str
    memory: str
    notes: str


def rows_of(comparison: Comparison) -> list[Change]:
    """A case whose only news is its price has no row, unless a waiver is to be seen in it."""
    hidden = {c.snapshot for c in folded(comparison) if not any(q.waiver for q in c.queries)}
    return [change for change in comparison.changes if change.snapshot not in hidden]


def problem_lines(change: Change, quote: Quote) -> Iterator[str]:
    """Each problem's cause. Its way out follows, unless the line above gave the same."""
    last = None
    for problem in change.problems[:MAX_QUERIES]:
        fix = problem.fix(quote)
        said = f"{'Error' if problem.fails else 'Warning'}: {problem.cause(quote)}."
        yield said if fix == last else f"{said} {fix}."
        last = fix
    if rest := change.problems[MAX_QUERIES:]:
        errors = sum(problem.fails for problem in rest)
        warnings = counted(len(rest) - errors, "more warning")
        yield f"And {counted(errors, 'more error')} and {warnings}."


def notes_of(change: Change, quote: Quote, metric: CostBasis | None = None) -> list[str]:
    renamed = change.previous_snapshot
    notes = [] if renamed is None else [f"Was {quote(renamed)}"]
    if change.upgraded:
        notes.append("An earlier planner priced the base. Its change of prices fails nothing")
    if change.before and change.before.get("merged"):
        notes.append("The base was merged and not planned again, so its totals are approximate")
    if metric and change.kind is Kind.CHANGED and shows_difference(change, metric):
        plans = change.plans
        rules = _rules_moved(plans, quote)
        new = f"New plan: {rules[0]}" if rules else "New plan, by the same rules"
        notes += ["Same plan" if plans.same_plan else new] if change.after else []
        notes += _replanned(change, quote)
    return [*notes, *change.notes]


def _replanned(change: Change, quote: Quote) -> Iterator[str]:
    """Where no query was edited, nothing else in the row says whose plan it is that moved."""
    queries = () if change.cause is Cause.QUERIES else change.plans.replanned
    for query in queries[:_FEW]:
        said = [f"its share is {arrow(*map(figure, query.shares))}", *_rules_moved(query, quote)]
        yield f"{quote(query.id)} is planned anew: {'; '.join(said)}"
    if rest := len(queries[_FEW:]):
        yield f"So {'is' if rest == 1 else 'are'} {counted(rest, 'more query', 'more queries')}"


def _rules_moved(moved: PlanChange | Replanned, quote: Quote) -> list[str]:
    moves = (("gains", moved.rules_gained), ("loses", moved.rules_lost))
    rules = [f"{verb} {some([*map(quote, names)], 6)}" for verb, names in moves if names]
    return [f"it {', and '.join(rules)}"] if rules else []


def shows_difference(change: Change, metric: CostBasis) -> bool:
    """Whoever pays the baseline needs the planner's details only if no query explains the row."""
    explained = change.queries and (metric is CostBasis.BASELINE)
    return bool(change.difference) and not explained


def head(comparison: Comparison) -> tuple[str, ...]:
    change = "Change", "CPU", "Memory"
    if comparison.metric is CostBasis.PLAN:
        return "Snapshot", "Cost", *change, "Baseline", "Nodes", "Sketches", "First stage", "Cause"
    recorded = all(change.on_prometheus for change in comparison.changes)
    return "Snapshot", "Baseline", *change, "With recording rules" if recorded else "Plan", "Cause"


def cells(change: Change, metric: CostBasis, quote: Quote) -> list[str]:
    def both(cell: Callable[[StoredSummary], str]) -> str:
        return arrow(*(cell(each) if each else "-" for each in (change.before, change.after)))

    changed = change.kind is Kind.CHANGED
    plan = both(_plan_cost)
    rise = percent(change.rise(metric)) if changed else change.kind.replace("_", " ")
    baseline = arrow(*map(figure, change.costs(CostBasis.BASELINE)))
    split = split_cells(change.split(metric))
    if metric is CostBasis.BASELINE:
        return [
            quote(change.snapshot),
            baseline,
            rise,
            *split,
            plan + _saving(change),
            change.cause,
        ]
    return [
        quote(change.snapshot),
        plan,
        rise,
        *split,
        baseline,
        both(lambda s: f"{s['node_count']:,}"),
        both(lambda s: quote(", ".join(s["sketches"])) if s["sketches"] else "-"),
        change.first_stage or "-",
        change.cause,
    ]


def _plan_cost(summary: StoredSummary) -> str:
    return "no plan" if summary["status"] == "infeasible" else figure(summary["cost_per_second"])


def _saving(change: Change) -> str:
    rise = relative_change(change.costs(CostBasis.BASELINE)[1], change.costs(CostBasis.PLAN)[1])
    if rise is None:
        return ""
    return f" (saves {-rise * 100:.3g}%)" if rise < 0 else " (no saving)"


def _shown(change: Change) -> list[QueryChange]:
    """One edit can move many queries, and must not crowd out the others.

    Where no query was edited, or the whole snapshot came or went, the costliest few will do.
    """
    few = change.kind in (Kind.ADDED, Kind.REMOVED) or change.cause is Cause.PLANNER
    lost, named = (
        sum(map(bool, map(attrgetter(key), change.queries))) for key in ("lost", "waiver")
    )
    most = (_FEW if few and not lost else MAX_QUERIES) + min(named, MAX_WAIVERS)
    seen: Counter[object] = Counter()
    ranks = []
    for position, query in enumerate(change.queries):
        seen[query.why.edits] += 1
        repeat = bool(query.why.edits) and seen[query.why.edits] > _FEW
        ranks.append((not query.lost, query.waiver is None, not query.fails, repeat, position))
    return [change.queries[at] for at in sorted(rank[-1] for rank in sorted(ranks)[:most])]


def query_rows(change: Change, name: Quote, quote: Quote) -> Iterator[QueryRow]:
    for query in _shown(change):
        notes = [quote(query.title)] if query.title else []
        notes += [quote(one_line(query.unnamed_sql, 60))] if query.unnamed_sql else []
        # An unnamed query's id is a hash of its text, so each edit gives it another.
        if query.previous_id is not None and not _rehashed(query.previous_id, query.id):
            # The row names the file already, if the query stayed in it.
            was = query.previous_id.removeprefix(f"{query.id.partition('#')[0]}#")
            notes.append(f"was {quote(was)}")
        notes += [f"from {quote(query.previous_snapshot)}"] if query.previous_snapshot else []
        if query.comparable_before is not None and change.cause is not Cause.PLANNER:
            like = relative_change(query.comparable_before, query.after)
            notes.append(f"{percent(like)} like for like")
        notes += [quote(query.reason)] if query.reason else []
        if change.kind not in (Kind.ADDED, Kind.REMOVED) and not query.lost:
            notes += (
                explanation_words(query.why, quote) if change.cause is not Cause.PLANNER else []
            )
        if waiver := query.waiver:
            limit = "waived up to" if query.waived else "over its waiver's ceiling of"
            notes.append(f"{limit} {waiver.ceiling:g}: {quote(waiver.reason)}")
        rise = relative_change(query.before, query.after)
        priced = query.kind is QueryKind.CHANGED and rise
        yield QueryRow(
            name(query.place),
            arrow(figure(query.before), figure(query.after)),
            percent(rise) if priced else query.kind.replace("_", " "),
            *split_cells(query.split),
            "; ".join(notes),
        )


def _rehashed(was: str, now: str) -> bool:
    return is_unnamed(was) and is_unnamed(now) and was.rpartition("~")[0] == now.rpartition("~")[0]


def left_out(change: Change, quote: Quote) -> list[str]:
    shown = set(map(id, _shown(change)))
    rest = [query for query in change.queries if id(query) not in shown]
    if not rest:
        return []
    told = [f"{signed(fsum((q.after or 0) - (q.before or 0) for q in rest))} in all"]
    told += [f"{failing:,} failing"] if (failing := sum(query.fails for query in rest)) else []
    edits = Counter(edit for query in rest for edit in dict.fromkeys(query.why.edits))
    told += [
        f"{edit.words(quote)} in {count:,}" for edit, count in edits.most_common(3) if count > 1
    ]
    return [f"and {counted(len(rest), 'more query', 'more queries')}: {'; '.join(told)}"]


def quoted(text: str) -> str:
    return f"`{plain(text)}`"


def plain(text: str) -> str:
    return one_line(text, 2 * WIDTH)
