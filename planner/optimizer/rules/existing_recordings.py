"""Read a result from a recording rule that the workload already has, and pays for.

    sum(rate(x{job="$job"}[5m]))  =>  sum(job:x:rate5m{job="$job"})

Precondition: the rule's series can be picked out, and give its result back. Where two rules write
`job:x:rate5m` and no static label tells them apart, a reader would get the series of both. A rule
with `labels: {job: all}` has overwritten the label that its result had.
"""

from collections.abc import Iterator

from planner.ir.deployment import Engine
from planner.ir.plan import Computation
from planner.optimizer.memo.memo import Memo
from planner.optimizer.prometheus.capabilities import Prometheus
from planner.optimizer.rules.recording_reads import reads
from planner.optimizer.rules.rule import BoundHit, Rule


def _offers(memo: Memo) -> Iterator[Computation | BoundHit]:
    engine = Prometheus.of(memo.workload)
    stores = {
        store: [every]
        for store, rule in engine.existing.items()
        if (every := rule.schedule.every) and every <= engine.max_interval
    }
    return reads(memo.groups, stores, {})


EXISTING_RECORDINGS = Rule(
    "existing_recordings",
    "pass2",
    "With engine prometheus, reads a result from a recording rule that already exists.",
    _offers,
    engine=Engine.PROMETHEUS,
)
