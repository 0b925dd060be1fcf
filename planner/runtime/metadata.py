"""Declines the queries whose answer over `__type__` and `__unit__` labels is not settled.

Prometheus adds these labels under an experimental flag. Whether they count in a vector match, or
outlast `without`, depends on its other flags, and is still being changed.
"""

from collections.abc import Iterable, Iterator

from planner import operators as op
from planner.analysis.labels import may_have
from planner.analysis.selections import selections_in
from planner.errors import InputError
from planner.ir.expr import Expr, walk
from planner.ir.selection import METADATA_LABELS, NAME_LABEL
from planner.ir.workload import Workload
from planner.runtime.labels import Labels, format_labels, selects, value_of

_LABELS = sorted(METADATA_LABELS - {NAME_LABEL})


def refuse_unsettled(workload: Workload, series: Iterable[Labels]) -> None:
    marked = [labels for labels in series if any(value_of(labels, name) for name in _LABELS)]
    for query in workload.queries if marked else ():
        for operand, label, what, fix in _exposed(query.expr):
            selections = selections_in(operand)
            for labels in marked:
                if value_of(labels, label) and any(selects(one, labels) for one in selections):
                    raise InputError(
                        f"query {query.id}: {what} over the label {label} is not supported, since "
                        f"Prometheus's answer depends on its flags. {format_labels(labels)} has "
                        f"it. {fix}, or take {' and '.join(_LABELS)} out of the data",
                        *((query.origin.file, query.origin.line) if query.origin else ()),
                    )


def _exposed(root: Expr) -> Iterator[tuple[Expr, str, str, str]]:
    """Each operand that is matched or grouped by a metadata label that the query does not name."""
    both = ", ".join(_LABELS)
    for expr in walk(root):
        match expr.operator:
            case op.Binary(matching=matching) if matching and matching.key.without:
                key, what, fix = matching.key, "vector matching", f"Write on(…) or ignoring({both})"
            case op.Aggregate(name, key) if key.without:
                what = f"{name} without(…)"
                fix = f"Write by(…) or without(…, {both})"
            case _:
                continue
        for label in filter(key.keeps, _LABELS):
            yield from ((one, label, what, fix) for one in expr.inputs if may_have(one, label))
