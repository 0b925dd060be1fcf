"""Which queries Prometheus's plans tie together, and all that the plan of each such part rests on.

An edit anywhere can change whether a query may be rewritten, so that is decided for the whole
workload. A query that stays as written then has its baseline, whatever stands beside it. The
others meet only in recordings, and a recording serves only queries on the metrics that it reads.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b

from planner import operators as op
from planner.analysis.selections import selections_in
from planner.analysis.sets import linked
from planner.ir.expr import Expr, walk
from planner.ir.workload import Query, Workload
from planner.optimizer.parts.renaming import facts_fingerprint
from planner.optimizer.prometheus.capabilities import Prometheus


@dataclass(frozen=True, slots=True)
class IndependentPart:
    key: str
    """A digest of all that its plan and its costs depend on, but for the deployment."""
    queries: Sequence[Query]


def independent_parts(workload: Workload) -> Iterator[IndependentPart]:
    """Of a workload that has been through `apart`, under the built-in rules."""
    engine, free = Prometheus.of(workload), []
    for query in workload.queries:
        if query.id in engine.holds:
            facts = facts_fingerprint(selections_in(query.expr), workload.facts)
            yield IndependentPart(_digest(_asked(query), facts), [query])
        else:
            free.append(query)

    stores: dict[str | None, list[Expr]] = defaultdict(list)
    for store in engine.existing if free else ():
        for metric in _metrics(store):
            stores[metric].append(store)
    metrics = [_metrics(query.expr) for query in free]
    for members in linked(metrics):
        queries = [free[number] for number in members]
        read = set().union(*(metrics[number] for number in members))
        readable = {store for metric in read for store in stores.get(metric, ())}
        yield IndependentPart(_key(queries, readable, workload, engine), queries)


def _key(queries: list[Query], stores: set[Expr], workload: Workload, engine: Prometheus) -> str:
    queries = sorted(queries, key=lambda query: query.id)
    rules = {store: engine.existing[store] for store in sorted(stores, key=lambda s: s.key)}
    roots = [query.expr for query in queries]
    selections = selections_in(*roots, *rules)
    operators = (store.operator for store in rules)
    selections += [o.series for o in operators if isinstance(o, op.Recorded) and o.series]

    # Only the order of a group's rules counts, so an edit further up in the file moves nothing.
    spans = defaultdict(set)
    for rule in (*queries, *rules.values()):
        spans[rule.schedule.group].add(rule.usage.span or (0, 0))
    places = {(g, span): n for g, own in spans.items() for n, span in enumerate(sorted(own))}

    def placed(query: Query) -> tuple[object, ...]:
        group = query.schedule.group
        return _asked(query), places[group, query.usage.span or (0, 0)], group in engine.ticks

    return _digest(
        [(placed(query), engine.longest_interval(query)) for query in queries],
        [(store.key, placed(rule)) for store, rule in rules.items()],
        [expr in engine.inner_joins for expr in walk(*roots)],
        facts_fingerprint(selections, workload.facts),
    )


def _asked(query: Query) -> tuple[object, ...]:
    return query.id, query.expr.key, query.schedule, query.target, bool(query.usage.recording)


def _metrics(root: Expr) -> set[str | None]:
    return {selection.metric for selection in selections_in(root)}


def _digest(*values: object) -> str:
    return blake2b(ascii(values).encode(), digest_size=16).hexdigest()
