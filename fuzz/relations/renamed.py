"""Queries, groups, sources, labels and columns get new names, which sort in another order."""

from dataclasses import replace

from fuzz.case import LABELS
from fuzz.relations.comparison import scales
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.sql_editing import with_names
from fuzz.relations.trial import Trial
from fuzz.witnesses.writing import query_keys, rewritten, text_keys
from planner import operators as op
from planner.ir.selection import Grouping, Matcher

_LABELS = dict(zip(LABELS, ("b_job", "a_zone", "c_code"), strict=True))
_LABELS |= {"city": "z_city", "path": "a_path", "status": "b_status"}


def _check(trial: Trial) -> Outcome | None:
    document, queries = trial.case.workload, trial.original.planning.workload.queries
    metrics = {
        metric: f"m{len(document['sources']) - n}_{metric.replace('.', '_')}"
        for n, metric in enumerate(sorted(document["sources"]))
    }
    sources = {
        metrics[metric]: {**facts, key: {_label(k): n for k, n in facts[key].items()}}
        for metric, facts in document["sources"].items()
        for key in ["columns" if "columns" in facts else "labels"]
    }
    entries = [
        query_keys(
            f"r{len(queries) - n}",
            with_names(entry, metrics, _LABELS)
            if "sql" in entry
            else text_keys(rewritten(query.expr, lambda expr: _renamed(expr.operator, metrics))),
            replace(query.schedule, group=f"{query.schedule.group}_"),
            query.target,
        )
        for n, (entry, query) in enumerate(zip(document["queries"], queries, strict=True))
    ]
    renamed = {**document, "sources": sources, "queries": entries}
    if defaults := document.get("source_defaults"):
        labels = {_label(label): count for label, count in defaults.get("labels", {}).items()}
        renamed["source_defaults"] = {**defaults, "labels": labels}
    return scales(trial, "renamed", renamed)


def _renamed(operator: op.Operator, metrics: dict[str, str]) -> op.Operator:
    match operator:
        case op.Scan(selection):
            return op.Scan(
                replace(
                    selection,
                    metric=selection.metric and metrics.get(selection.metric, selection.metric),
                    matchers=_matchers(selection.matchers),
                    any_of=tuple(map(_matchers, selection.any_of)),
                )
            )
        case op.Aggregate(name, grouping, arguments):
            return op.Aggregate(name, _grouping(grouping), _arguments(arguments))
        case op.Function(name, arguments):
            # `info` has its metric's name among them.
            own = (
                metrics.get(a, a) if name == "info" and isinstance(a, str) else a for a in arguments
            )
            return op.Function(name, _arguments(tuple(own)))
        case op.Binary(matching=matching) if matching:
            key, include = _grouping(matching.key), tuple(map(_label, matching.include))
            return replace(operator, matching=replace(matching, key=key, include=include))
        case _:
            return operator


def _label(name: str) -> str:
    return _LABELS.get(name, name)


def _matchers(matchers: tuple[Matcher, ...]) -> tuple[Matcher, ...]:
    return tuple(replace(matcher, label=_label(matcher.label)) for matcher in matchers)


def _grouping(grouping: Grouping) -> Grouping:
    return replace(grouping, labels=tuple(map(_label, grouping.labels)))


def _arguments(arguments: tuple[op.Argument, ...]) -> tuple[op.Argument, ...]:
    return tuple(
        _label(argument) if isinstance(argument, str) else argument for argument in arguments
    )


RENAMED = Relation("renamed", "Names do not change the cost.", _check)
