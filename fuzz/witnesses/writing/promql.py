"""An expression over metrics, as PromQL or MetricsQL."""

from collections.abc import Sequence

from fuzz.witnesses.writing.style import PLAIN, UNUSUAL, Style, UnwritableError
from planner import operators as op
from planner.frontend.promql.metricsql import is_promql, with_le
from planner.frontend.promql.printing import Printer, label_list
from planner.functions.histograms import LE_BUCKETS
from planner.functions.parameters import BUCKETS
from planner.ir.expr import Expr, walk
from planner.ir.selection import NAME_LABEL, Grouping, Matcher, MatchOp


def promql(root: Expr, style: Style = PLAIN) -> str:
    """
    >>> from planner.frontend.promql import lower
    >>> print(promql(lower("max by (a, b) (rate(x{a='1', b='2'}[1m] offset 1h)) > 1"), UNUSUAL))
    MAX((rate({b="2", a="1", __name__="x"}[60s] offset 3600s))) BY (b, a) > 1
    """
    if not is_promql(root) and not _implies_its_buckets(root):
        raise UnwritableError
    return (_Unusual() if style.unusual else Printer()).text(root)


def _implies_its_buckets(root: Expr) -> bool:
    """MetricsQL cannot name `le_buckets`. It has one just where a function takes buckets."""

    def converts(expr: Expr) -> bool:
        return isinstance(expr.operator, op.Function) and expr.operator.name == LE_BUCKETS

    for expr in walk(root):
        function = expr.operator
        if isinstance(function, op.Function) and function.definition.takes[-1:] == (BUCKETS,):
            buckets = expr.inputs[-1]
            if with_le(buckets.inputs[0] if converts(buckets) else buckets) != buckets:
                return False
        elif any(map(converts, expr.inputs)):
            return False
    return not converts(root)


class _Unusual(Printer):
    def duration(self, length: int) -> str:
        return UNUSUAL.duration(length)

    def selector(self, metric: str | None, branches: Sequence[Sequence[Matcher]]) -> str:
        name = [Matcher(NAME_LABEL, MatchOp.EQUAL, metric)] if metric else []
        return super().selector(None, [[*reversed(branch), *name] for branch in branches])

    def aggregation(self, name: str, grouping: Grouping, arguments: Sequence[str]) -> str:
        call = f"{name.upper()}({', '.join([*arguments[:-1], f'({arguments[-1]})'])})"
        labels = label_list(reversed(grouping.labels))
        return f"{call} {'WITHOUT' if grouping.without else 'BY'} {labels}"
