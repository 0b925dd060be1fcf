"""Floors and the metric rule: which sketches, at which sizes, some query could use."""

from collections import defaultdict
from dataclasses import dataclass, replace

from planner import operators as op
from planner.analysis.statistics import frequency_of
from planner.cardinality import Estimator
from planner.ir.expr import Expr, walk
from planner.ir.plan import Computation, Size
from planner.ir.reasons import PruneReason
from planner.ir.workload import Query
from planner.optimizer.accuracy.tolerance import Use, estimate_error, failure_allowance, uses
from planner.optimizer.memo.memo import Candidate, Memo
from planner.sketches import FAMILIES, format_size, meets, size_rank
from planner.sketches.family import Family


@dataclass(frozen=True, slots=True)
class Refusal:
    reason: PruneReason
    detail: str


@dataclass(frozen=True, slots=True)
class PrunedCandidate:
    candidate: Candidate
    refusal: Refusal


def estimate_family(computation: Computation) -> Family | None:
    """The family that an estimate reads. Any other computation has none."""
    match computation.operator, computation.operands:
        case op.SummaryEstimate(), (Expr(op.SummaryAgg(op.Sketch(name))),):
            return FAMILIES[name]
        case _:
            return None


def floor_for(query: Query, use: Use, family: Family, estimator: Estimator) -> Size | Refusal:
    """The smallest size whose error, by itself, is within the query's target."""
    target = query.target
    if target is None:
        return Refusal(PruneReason.EXACT_TARGET, "the target is exact")
    if family.bound(use.result.operator) is None:
        detail = (
            f"{family.name} has no guarantee on {frequency_of(use.result.operator)}, "
            "and is offered only under --ignore-accuracy-guarantees"
        )
        return Refusal(PruneReason.NO_GUARANTEE, detail)
    if not target.accepts(family.metric):
        asked = f"is {target.metric}" if target.metric else f"lacks `metric: {family.metric}`"
        detail = f"{family.name} bounds {family.metric} error, and the target {asked}"
        return Refusal(PruneReason.METRIC_MISMATCH, detail)
    if use.blocker is not None:
        detail = f"{family.metric} error does not survive {use.blocker.operator.describe()}"
        return Refusal(PruneReason.NO_CONTRACT, detail)
    if family.needs_non_negative and not estimator.shape(use.result.inputs[-1]).non_negative:
        detail = f"{family.name} needs a source that is declared non_negative"
        return Refusal(PruneReason.SIGN_UNKNOWN, detail)
    if family.random and target.failure_probability == 0:
        return Refusal(PruneReason.TARGET_TOO_TIGHT, f"{family.name} can fail, and δ is 0")
    allowance = failure_allowance(query, estimator)
    for size in _least_sizes(family, use.result):
        if (error := estimate_error(size, use.result, allowance, estimator)).within(
            target.max_error
        ):
            return size
    detail = f"the largest size, {format_size(size)}, has {family.metric} error {error.bound:.4g}"
    return Refusal(PruneReason.TARGET_TOO_TIGHT, detail)


def _least_sizes(family: Family, statistic: Expr) -> list[Size]:
    heap = family.least_heap(statistic.operator)
    return [Size(family.name, parameter, heap) for parameter in family.parameters]


def _least_useful(family: Family, statistic: Expr, estimator: Estimator) -> Size:
    """The floor where accuracy is ignored. A sketch of all the groups must have room for them."""
    sizes, groups = _least_sizes(family, statistic), estimator.shape(statistic).series
    if (most := family.most_groups) is None:
        return sizes[0]
    return next((size for size in sizes if groups <= most(size.parameter)), sizes[-1])


def set_floors(memo: Memo, *, ignore_accuracy: bool) -> tuple[Memo, list[PrunedCandidate]]:
    """Give each estimate the floor of its loosest query, and prune what no query can use."""
    verdicts = _verdicts(memo, ignore_accuracy)
    floors: dict[Expr, list[Size]] = defaultdict(list)
    for estimate, verdict in verdicts.items():
        if isinstance(verdict, Size):
            floors[estimate.operands[0]].append(verdict)
    pruned = []

    def revise(candidate: Candidate) -> Candidate | None:
        computation = candidate.computation
        verdict, wanted = verdicts.get(computation), floors.get(computation.result)
        if computation.size and not wanted:
            verdict = Refusal(PruneReason.UNREACHABLE, "no estimate is left to read it")
        elif computation.size and wanted and not any(meets(computation.size, f) for f in wanted):
            lowest = format_size(min(wanted, key=lambda floor: (size_rank(floor), floor.heap)))
            verdict = Refusal(PruneReason.BELOW_FLOOR, f"the lowest floor is {lowest}")
        if isinstance(verdict, Refusal):
            pruned.append(PrunedCandidate(candidate, verdict))
            return None
        return replace(candidate, floor=verdict) if verdict else candidate

    return memo.revised(revise), pruned


def _verdicts(memo: Memo, ignore_accuracy: bool) -> dict[Computation, Size | Refusal]:
    workload = memo.workload
    estimator = Estimator.of(workload.facts)
    estimates: dict[str, dict[Expr, Computation]] = defaultdict(dict)
    for candidate in memo.candidates():
        if family := estimate_family(candidate.computation):
            estimates[family.name][candidate.computation.result] = candidate.computation

    verdicts: dict[Computation, Size | Refusal] = {}
    parts = [(query, list(walk(query.expr))) for query in workload.queries if estimates]
    for name, offered in estimates.items():
        family, available = FAMILIES[name], workload.deployment.families
        if available is not None and name not in available:
            refusal = Refusal(PruneReason.FAMILY_UNAVAILABLE, f"deployment.families lacks {name}")
            verdicts |= dict.fromkeys(offered.values(), refusal)
        elif ignore_accuracy:
            verdicts |= {
                each: _least_useful(family, result, estimator) for result, each in offered.items()
            }
        else:
            found: dict[Computation, list[Size | Refusal]] = defaultdict(list)
            for query in (each for each, own in parts if any(map(offered.__contains__, own))):
                for use in uses(query, family.metric, estimator):
                    if use.result in offered:
                        found[offered[use.result]].append(floor_for(query, use, family, estimator))
            verdicts |= {estimate: min(each, key=_loosest) for estimate, each in found.items()}
    return verdicts


def _loosest(verdict: Size | Refusal) -> tuple[int, int, str]:
    """The smallest size first, then the refusal of the query that came closest."""
    if isinstance(verdict, Size):
        return 0, size_rank(verdict), ""
    return 1, -list(PruneReason).index(verdict.reason), verdict.detail
