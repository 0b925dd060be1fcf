"""The default report: for someone with a rule file and five minutes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from planner.documents.bounds import read_bounded_rules
from planner.documents.schema import Accepted, QuerySummary, Summary
from planner.ir.plan import Timing
from planner.ir.time import format_duration
from planner.ir.workload import Origin, is_unnamed, placed
from planner.report.plain import byte_size, columns, counted, figure, one_line, some

ROWS = 8
"""How many rows a section shows. The summary document has them all."""
WIDTH = 72
_RULE_ID = re.compile(r'(?is).+?\.(?:ya?ml|rules?)#[^/]*/(.+?)(\{[^={}]+=".*"\}(?:~\w+)?)?')


def overview(summary: Summary) -> str:
    sections = (
        _headline(summary),
        _infeasible(summary),
        _costliest(summary),
        _shared(summary),
        _kept(summary),
        _accuracy(summary),
        _skipped(summary),
        _assumed(summary),
    )
    return "\n\n".join(text for section in sections if (text := "\n".join(section)))


def spell_accepted(accepted: Accepted) -> str:
    text = {"exact": "exact", "unbounded": "no guarantee"}.get(accepted["kind"]) or (
        f"{accepted['metric']} error ≤ {accepted['max_error']:.4g}, "
        f"δ = {accepted['failure_probability']:.3g}"
    )
    return text + (f"  (MISSED: {one_line(accepted['problem'])})" if accepted["problem"] else "")


def spell_bounds(accepted: Accepted) -> list[str]:
    """What a guarantee covers, since a reader could take it to cover more."""
    metric = (accepted["metric"] or "").capitalize()
    return [f"{metric} error bounds {one_line(each)}." for each in accepted.get("bounds", ())]


def with_status(summary: Summary, status: str) -> list[QuerySummary]:
    return [query for query in summary["queries"] if query["status"] == status]


def outcome(summary: Summary) -> str:
    planned, skipped = (len(with_status(summary, each)) for each in ("planned", "skipped"))
    if summary["status"] == "infeasible":
        stuck = len(with_status(summary, "infeasible"))
        whole = counted(planned + stuck, "query", "queries")
        return f"No plan: {stuck:,} of {whole} cannot be answered."
    proof = "The plan is optimal"
    if not planned:
        proof = "There is no plan"
    elif summary["bounds_hit"]:
        proof = "The plan is the cheapest of those that the rules offered"
    if cut := summary.get("cut_short"):
        drafted, unplanned = cut.get("drafted", 0), cut.get("at_baseline", 0)
        proof = (
            f"Time ran out with {drafted:,} only drafted and {unplanned:,} still at the baseline, "
            "so a longer --time-limit may save more"
        )
    elif summary["status"] == "feasible":
        proof = f"Time ran out: up to {summary['gap'] or 0:.1%} of this plan's cost could be saved"
    also = f" and skipped {skipped:,}" if skipped else ""
    return f"Planned {counted(planned, 'query', 'queries')}{also}. {proof}."


def _headline(summary: Summary) -> Iterator[str]:
    yield outcome(summary)
    cost, baseline = summary["cost_per_second"], summary["baseline_cost_per_second"]
    if cost is None or baseline is None or not with_status(summary, "planned"):
        return
    yield ""
    yield "Modelled cost, in CPU milliseconds per second (memory included)"
    share = f"{100 * cost / baseline:.3g}% of the baseline, " if baseline else ""
    rows = [
        ("baseline", figure(baseline), "each query by itself over raw data"),
        ("plan", figure(cost), share + counted(summary["node_count"], "node")),
    ]
    yield from _indented(columns(rows, right={1}))
    yield from caveats(summary)


def caveats(summary: Summary) -> Iterator[str]:
    """What a reader must know before trusting the plan or its cost."""
    accepted = [each for query in summary["queries"] if (each := query["accepted"])]
    if missed := sum(each["problem"] is not None for each in accepted):
        effect = counted(missed, "query misses its target", "queries miss their targets")
        if unbounded := sum(each["kind"] == "unbounded" for each in accepted):
            effect += f", {unbounded:,} with no bound on the error at all"
        yield f"No accuracy guarantee: --ignore-accuracy-guarantees chose this plan. {effect}."
    elif accepted and summary["accuracy_ignored"]:
        yield "Accuracy targets were ignored in choosing this plan, but it meets them all."
    if rules := read_bounded_rules(summary["bounds_hit"]):
        yield f"A cheaper plan may exist: {', '.join(rules)} left out some shared candidates."


def where(query: QuerySummary) -> str:
    if (origin := query["origin"]) is None:
        return ""
    return one_line(origin["file"] + (f":{origin['line']}" if origin["line"] else ""))


def placed_names(summary: Summary) -> dict[str, str]:
    """By id, for where no file and line stand beside."""
    return {
        query["id"]: placed(query["id"], Origin(**query["origin"]) if query["origin"] else None)
        for query in summary["queries"]
    }


def _short(query_id: str) -> str:
    """A rule's id without its file, group and labels, for where its file and line stand beside."""
    if is_unnamed(query_id):
        return one_line(query_id)
    return one_line(rule_name(query_id)[0], WIDTH)


def rule_name(query_id: str) -> tuple[str, str]:
    """A rule's name and its labels. Any other id is a name as it stands.

    A group's name and a rule's may both hold a slash, so the cut is at the first.

    >>> rule_name('a.yml#disk/I/O is {high}{s="a/b"}'), rule_name("team#1/p99")
    (('I/O is {high}', '{s="a/b"}'), ('team#1/p99', ''))
    """
    rule = _RULE_ID.fullmatch(query_id)
    return (rule[1], rule[2] or "") if rule else (query_id, "")


def _readers(query_ids: Sequence[str]) -> str:
    """One alert often has a rule for each severity, and their short names are the same."""
    names = Counter(map(_short, query_ids))
    return _some([name if n == 1 else f"{name} ({n:,} rules)" for name, n in names.items()])


def query_name(query_id: str, title: str | None) -> str:
    return _short(query_id) + (f' "{one_line(title, 40)}"' if title else "")


def _infeasible(summary: Summary) -> Iterator[str]:
    for query in with_status(summary, "infeasible"):
        yield f"{one_line(query['id'])}  {where(query)}".rstrip()
        yield f"  {one_line(query['reason'] or '')}"


def _costliest(summary: Summary) -> Iterator[str]:
    planned = with_status(summary, "planned")
    if summary["status"] == "infeasible" or not planned:
        return
    planned.sort(key=lambda query: (-(query["baseline_cost_per_second"] or 0), query["id"]))
    rows = [("baseline", "plan", "query", "")]
    for query in planned[:ROWS]:
        costs = figure(query["baseline_cost_per_second"]), figure(query["cost_per_second"])
        rows.append((*costs, query_name(query["id"], query["title"]), where(query)))
    yield "Costliest queries"
    yield from _indented(columns(rows, right={0, 1}))
    yield from _more(len(planned))


def _shared(summary: Summary) -> Iterator[str]:
    if shared := summary["shared"]:
        names = placed_names(summary)
        yield "Shared"
        for each in shared[:ROWS]:
            yield f"  {one_line(each['result'], WIDTH + 24)}"
            yield f"    by {_readers([names[query] for query in each['queries']])}"
        yield from _more(len(shared))


def _kept(summary: Summary) -> Iterator[str]:
    if kept := summary["kept"]:
        yield f"Kept between evaluations: {byte_size(sum(each['bytes'] for each in kept))}"
        rows = [
            (
                byte_size(each["bytes"]),
                f"every {format_duration(each['step_ms'])}",
                f"for {format_duration(each['retention_ms'])}",
                "at ingestion" if each["timing"] == Timing.INGESTION else "at query time",
                one_line(each["result"], WIDTH)
                + (f", {size}" if (size := each["parameters"]) else ""),
            )
            for each in kept[:ROWS]
        ]
        yield from _indented(columns(rows, right={0}))
        yield from _more(len(kept))


def _accuracy(summary: Summary) -> Iterator[str]:
    estimated = [
        (query["id"], accepted)
        for query in summary["queries"]
        if (accepted := query["accepted"]) and accepted["kind"] != "exact"
    ]
    if estimated:
        estimated.sort(key=lambda each: each[1]["problem"] is None)
        names = placed_names(summary)
        rows = [
            (one_line(names[query], WIDTH), spell_accepted(each))
            for query, each in estimated[:ROWS]
        ]
        yield f"Estimated with {', '.join(summary['sketches'])}. All else is exact."
        yield from _indented(columns(rows))
        yield from _more(len(estimated))
        notes = dict.fromkeys(note for _, each in estimated for note in spell_bounds(each))
        yield from _indented(list(notes))


def _skipped(summary: Summary) -> Iterator[str]:
    if skipped := with_status(summary, "skipped"):
        yield "Skipped, and not in the costs"
        by_cause = defaultdict(list)
        for query in skipped:
            by_cause[query["reason_code"]].append(query)
        for queries in by_cause.values():
            for query in queries[:3]:
                yield f"  {query_name(query['id'], query['title'])}  {where(query)}".rstrip()
                yield f"    {one_line(query['reason'] or '', 2 * WIDTH)}"
            if len(queries) > 3:
                yield f"  … and {len(queries) - 3:,} more of that kind, in --format summary"
    if others := summary["not_queries"]:
        yield "Not queries: " + ", ".join(
            f"{n:,} {kind.replace('_', ' ')}" for kind, n in others.items()
        )


def _assumed(summary: Summary) -> Iterator[str]:
    if assumed := summary["assumed"]:
        yield "Assumed. Give real figures in a workload file, to make these costs yours."
        for each in assumed[:ROWS]:
            yield f"  {one_line(each['facts'])}"
            yield f"    for {_some(each['subjects'])}"
        yield from _more(len(assumed))


def _some(names: Sequence[str]) -> str:
    return some([one_line(name, 48) for name in names])


def _more(count: int) -> Iterator[str]:
    if count > ROWS:
        yield f"  … and {count - ROWS:,} more, in --format summary"


def _indented(lines: Sequence[str]) -> Iterator[str]:
    return (f"  {line}" for line in lines)
