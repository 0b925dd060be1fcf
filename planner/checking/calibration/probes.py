"""Small workloads that between them run each kind of operator, at several sizes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from planner import operators as op
from planner.checking.calibration.arrivals import Arrivals
from planner.checking.calibration.fit import Timing, amounts_of
from planner.checking.calibration.steady import Measured, measure
from planner.compile.split import CompiledPlan, compile_plan
from planner.importers import load_document
from planner.ir.plan import Plan
from planner.optimizer.pipeline import Planner
from planner.sketches import FAMILIES
from planner.sketches.frequencies import FrequencySketch
from planner.sketches.quantiles import QuantileSketch
from planner.sketches.top_k import TopKSketch

_ROUNDS = 6
_GROUPS = 20


@dataclass(frozen=True, slots=True)
class Probe:
    """A query of the metric `m`. With `rules`, there is no raw data, so that it must use them."""

    query: str
    series: int
    sample_interval: str
    rules: Sequence[str] = ()
    settings: Mapping[str, object] = field(default_factory=dict)

    def compiled(self) -> CompiledPlan:
        source = {
            "type": "counter" if "rate(" in self.query else "gauge",
            "series": self.series,
            "sample_interval": self.sample_interval,
            "labels": {"group": _GROUPS, "member": self.series // _GROUPS},
            "non_negative": True,
        }
        query = {"metricsql": self.query, "every": "1m", "phase": "0s", **self.settings}
        workload = load_document(
            {
                "sources": {"m": source},
                "deployment": {"raw_retained": not self.rules},
                "queries": [query],
            }
        )
        return compile_plan(Planner(rules=self.rules).plan(workload).plan)


def _probes() -> Iterator[Probe]:
    rules: tuple[str, ...]
    panes = ("exact_accumulator", "tumbling_panes")
    ranged = {"range": {"span": "40m", "step": "1m"}}
    for series, interval in ((40, "100ms"), (600, "1s"), (3000, "10s"), (20_000, "1m")):
        for query in (
            "sum by (group) (rate(m[4m]))",
            "max by (group) (avg_over_time(m[20m]))",
            "max_over_time(m[8m]) > 2",
            "quantile_over_time(0.9, m[12m])",
            "topk(3, m / 2)",
        ):
            yield Probe(query, series, interval)
        for query in ("rate(m[40m])", "avg_over_time(m[15m])", "max_over_time(m[90m])"):
            yield Probe(query, series, interval, panes)
    for series, interval in ((400, "250ms"), (4000, "5s"), (10_000, "20s")):
        for query in ("quantile_over_time(0.5, m[2m])", "mad_over_time(m[3m])"):
            yield Probe(query, series, interval)
    for series in (400, 4000):
        for query in (
            "avg by (group) (rate(m[3m]))",
            "quantile by (group) (0.9, m)",
            "abs(m) - max_over_time(m[2m])",
        ):
            yield Probe(query, series, "20s", settings=ranged)
        yield Probe("max by (group) (m)", series, "20s", (*panes, "kept_steps"), ranged)
    counting = [name for name in _families(FrequencySketch) if not _answers_l2(name)]
    for error in (0.05, 0.01):
        loose = {"accuracy": {"max_error": error}}
        for series, interval in ((20, "20ms"), (100, "200ms"), (300, "2s")):
            for family in _families(QuantileSketch):
                rules = (family, "tumbling_panes")
                yield Probe("quantile_over_time(0.9, m[8m])", series, interval, rules, loose)
        for family in counting:
            rules = (family, "tumbling_panes")
            yield Probe("distinct_over_time(m[4m])", 20, "50ms", rules, loose)
        for family in _families(TopKSketch):
            rules = (family, "tumbling_panes", "fuse")
            share = {"accuracy": {"max_error": error, "metric": "frequency"}}
            yield Probe("topk(3, sum_over_time(m[4m]))", 4000, "10s", rules, share)
    # One that also estimates a norm is far larger, and must see more values to fill.
    for family in filter(_answers_l2, _families(FrequencySketch)):
        for interval in ("10ms", "20ms", "50ms", "100ms"):
            rules, loose = (family, "tumbling_panes"), {"accuracy": {"max_error": 0.1}}
            yield Probe("distinct_over_time(m[3m])", 20, interval, rules, loose)


def _families(kind: type) -> list[str]:
    """A plug-in's price is its author's guess, which must not move the prices that others use."""
    return [name for name, family in FAMILIES.built_in.items() if issubclass(family.sketch, kind)]


def _answers_l2(family: str) -> bool:
    return FAMILIES[family].answers(op.Aggregate("l2"))


PROBES = tuple(_probes())


def time_probes(
    probes: Sequence[Probe], progress: Callable[[int, int], None] = lambda done, total: None
) -> list[Timing]:
    timings: list[Timing] = []
    for done, probe in enumerate(probes):
        progress(done, len(probes))
        compiled = probe.compiled()
        timings += _timings(
            compiled.plan, measure(compiled, Arrivals(compiled.plan.workload), _ROUNDS)
        )
    return timings


def _timings(plan: Plan, measured: Measured) -> Iterator[Timing]:
    """One for each node, except where the model charges a node's work to the one that it reads."""
    amounts, cpu = amounts_of(plan), list(measured.nodes)
    for index, node in reversed([*enumerate(plan.nodes)]):
        if isinstance(node.computation.operator, op.Range | op.SummaryEstimate):
            amounts[node.inputs[0]] += amounts[index]
            cpu[node.inputs[0]] += cpu[index]
        elif cpu[index]:  # A coarse clock may have seen no time pass.
            runs = node.placement.context.runs_per_second
            # The first node is a scan. Taking samples in and dropping them is done for it.
            between_nodes = 0 if index else max(0, measured.cpu - sum(measured.nodes))
            yield Timing((amounts[index] / runs).tolist(), (cpu[index] + between_nodes) / runs)
