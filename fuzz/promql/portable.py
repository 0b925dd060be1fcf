"""Queries that mean the same to the planner and to VictoriaMetrics 1.79.

They have what only MetricsQL has, over sums and extremes. They have no instant selector and no
`rate`, which mean something else there.
"""

from dataclasses import replace

from fuzz.promql.drawing import CLASSIC_BUCKETS, LENGTHS, VMRANGE_BUCKETS, Grammar
from fuzz.promql.tree import Call, LabelList, Literal, Node, Operation, Selector, Subquery, Test
from fuzz.promql.vocabulary import Signature, vocabulary

_FOLDS = ("max", "sum", "min", "avg", "count")


def signatures() -> list[Signature]:
    """`histogram_quantile` is one of them, since it takes `vmrange` buckets there."""
    calls = vocabulary(metricsql=True).calls.values()
    return [call for call in calls if call.metricsql or call.name == "histogram_quantile"]


def portable(grammar: Grammar, signature: Signature) -> Node:
    subject = _buckets(grammar) if signature.of_buckets else _range(grammar)
    call = grammar.call(signature, subject)
    literals = (
        Literal(f"{grammar.pick([n for n in parameter.examples if n]):g}")
        if parameter.examples
        else argument
        for parameter, argument in zip(signature.takes, call.arguments, strict=True)
    )
    node: Node = replace(call, arguments=tuple(literals))
    if signature.of_range:  # Some give a value there for a window with no sample.
        node = Operation("and", node, Call("count_over_time", (subject,)))
    return _aggregated(grammar, node) if grammar.one_in(3) else node


def _selector(grammar: Grammar, metric: str | None = None) -> Selector:
    drawn = grammar.selector(metric)
    tests = tuple(test for test in drawn.tests if test.value.isalnum() or test.value == "a|b")
    return Selector(drawn.metric, tests, length=grammar.pick(LENGTHS), offset=drawn.offset)


def _range(grammar: Grammar) -> Node:
    if not grammar.one_in(4):
        return _selector(grammar)
    inner = _aggregated(grammar, Call("max_over_time", (_selector(grammar),)))
    return Subquery(inner, grammar.pick(("3m", "10m")), grammar.pick(("1m", "30s")))


def _buckets(grammar: Grammar) -> Node:
    selector = _selector(grammar, VMRANGE_BUCKETS)
    if grammar.one_in(3):  # That job's histograms have the last bucket, and no odd bound.
        selector = replace(selector, metric=CLASSIC_BUCKETS, tests=(Test("job", "=", "a"),))
    buckets = Operation("+", Call("max_over_time", (selector,)), Literal("1"))
    keys = LabelList("without", grammar.pick(((), ("code",), ("job", "zone", "code"))))
    return Call(
        "sum", (buckets,), keys if selector.metric == VMRANGE_BUCKETS else LabelList("without")
    )


def _aggregated(grammar: Grammar, node: Node) -> Node:
    return Call(grammar.pick(_FOLDS), (node,), LabelList("by", grammar.pick((("job",), ("zone",)))))
