"""One more operator over a result that the plan already has. It must carry that result's error."""

from fuzz.case import Chooser
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness
from planner import operators as op
from planner.ir.expr import ValueType
from planner.ir.selection import ONE_GROUP, Grouping
from planner.ir.target import ErrorKind

_FOR_ANY_ERROR = (op.Function("label_replace", (None, "copy", "$1", "job", "(.*)")),)
_FOR_RELATIVE_ERROR = (op.Binary("*", (None, 8.0)), op.Function("abs"), op.Aggregate("max"))
_FOR_EXACT = (
    op.Aggregate("sum", Grouping(("job",))),
    op.Binary(">", (None, 1.0)),
    op.Aggregate("topk", ONE_GROUP, (2.0, None)),
    op.Aggregate("stddev"),
)


def _derive(site: Site, choose: Chooser) -> Derived | None:
    if site.result.type is not ValueType.VECTOR:
        return None
    metric = site.metric(site.index)
    options = [
        *(_FOR_EXACT if metric is None else ()),
        *(_FOR_RELATIVE_ERROR if metric in (None, ErrorKind.RELATIVE) else ()),
        *_FOR_ANY_ERROR,
    ]
    return Derived(site.apply(choose(options), site.index))


OUTER_OVER_RESULT = Witness(
    "outer-over-result", "An operator over a result reads that result.", _derive
)
