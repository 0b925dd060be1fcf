"""Whatever a query does with its selector, a short window on it can come from panes."""

from fuzz.case import Chooser
from fuzz.witnesses.panes import Windowed, from_new_panes
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness
from planner import operators as op
from planner.analysis.chains import rows_of
from planner.analysis.statistics import state_of
from planner.functions import accumulators
from planner.ir.expr import Expr, walk
from planner.ir.time import Window


def _derive(site: Site, choose: Chooser) -> Derived | None:
    scan = next((expr for expr in walk(site.result) if isinstance(expr.operator, op.Scan)), None)
    if scan is None:
        return None
    step = site.here.demand.grid.step
    window = Window(step * choose((5, 2, 10)), offset=step * choose((0, 1, 60)))
    values = Expr(op.Range(window), (scan,))
    least = Expr(
        op.Aggregate("min") if rows_of(values) else op.Function("min_over_time"), (values,)
    )
    root = from_new_panes(site, Windowed(least, state_of(least, accumulators.MIN)))
    return None if root is None else Derived(root)


FRESH_PANES = Witness(
    "fresh-panes", "A new window reads panes that are built for it.", _derive, rule="tumbling_panes"
)
