"""The queries of query logs, with the schedules that their runs show."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median_low, mode

from planner.errors import InputError
from planner.importers.drafts import Batch, Draft, fingerprint
from planner.importers.files import File
from planner.importers.gathering import Inherited, Input
from planner.importers.notes import Notes
from planner.importers.query_log import QueryLog, Request, RuleGroup, Run, Runs
from planner.importers.settings import Declared, deployment_of
from planner.ir.schedule import RangeEvaluation, Schedule
from planner.ir.time import HOUR, MINUTE, SECOND, format_duration
from planner.ir.workload import Origin, Role

_LEAST_RUNS = 4
"""Fewer may be evenly spaced by chance."""
_JITTER = 0.1
_EVEN_SHARE = 0.75
_SPAN_SPREAD = 1.1


@dataclass(frozen=True, slots=True)
class _Logged:
    """One request, over all the logs that hold it."""

    request: Request
    file: File
    parts: list[Runs]

    @property
    def origin(self) -> Origin:
        return self.parts[0].origin

    def runs(self) -> list[Run]:
        return sorted(run for part in self.parts for run in part)


def logged_batches(
    inputs: Sequence[Input], imported: Sequence[Batch], declared: Declared, notes: Notes
) -> Iterator[tuple[File, Batch]]:
    """Logs that are included alike are the rotated parts of one.

    A rule group that is among `imported` is left to its rule file, which also names its rules.
    """
    servers: dict[Inherited, dict[Request, _Logged]] = defaultdict(dict)
    for each in inputs:
        if isinstance(each.content, QueryLog):
            for request, runs in each.content.runs.items():
                empty = _Logged(request, each.file, [])
                servers[each.inherited].setdefault(request, empty).parts.append(runs)
    given = {(batch.name, batch.drafts[0].datasource) for batch in imported if batch.local}
    for inherited, logged in servers.items():
        groups: dict[RuleGroup | None, list[_Logged]] = defaultdict(list)
        for query in logged.values():
            groups[query.request.group].append(query)
        interval = inherited.every or deployment_of(declared).evaluation_interval
        for group, queries in groups.items():
            if group is None:
                yield from _requested(queries, _length(logged), inherited)
            elif (group.name, inherited.defaults.datasource) not in given:
                yield queries[0].file, _rule_group(group, queries, interval, inherited, notes)


def tidy_interval(length: float) -> int:
    """The roundest interval within 2% of a measured one.

    >>> tidy_interval(15_003), tidy_interval(2_498), tidy_interval(299_100)
    (15000, 2500, 300000)
    """
    rounded = (round(length / unit) * unit for unit in (MINUTE, 5 * SECOND, SECOND, 100, 10))
    return next((n for n in rounded if abs(n - length) <= 0.02 * length), max(1, round(length)))


def _length(logged: Mapping[Request, _Logged]) -> int:
    times = [
        extreme(part.packed[::3])
        for query in logged.values()
        for part in query.parts
        for extreme in (min, max)
    ]
    return max(times) - min(times)


def _rule_group(
    group: RuleGroup, rules: Sequence[_Logged], interval: int, inherited: Inherited, notes: Notes
) -> Batch:
    """A group evaluates at exact multiples of its interval, though it may miss some."""
    evaluations = [Counter(run.end for run in rule.runs()) for rule in rules]
    times = sorted({time for evaluation in evaluations for time in evaluation})
    every = median_low(_gaps(times)) if len(times) > 1 else interval
    schedule = Schedule(every, inherited.defaults.phase)
    drafts = []
    for rule, own in zip(rules, evaluations, strict=True):
        # The log may end in the middle of the last evaluation.
        if len(times) > 2 and max(own) < times[-2]:
            cause = f"the group `{group.name}` stopped running this query, so it is left out"
            notes.warn(InputError(cause, rule.origin.file, rule.origin.line))
        else:
            # Two rules of a group may have one expression.
            drafts += [_draft(rule, schedule, inherited)] * mode(own.values())
    assumed = [] if len(times) > 1 else [f"evaluated every {format_duration(interval)}"]
    return Batch(f"log/rules/{group.name}", drafts, False, group.file, assumed)


def _requested(
    queries: Sequence[_Logged], length: int, inherited: Inherited
) -> Iterator[tuple[File, Batch]]:
    """Queries that came by the API are together only if they always asked for the same times."""
    together: dict[object, tuple[Schedule, list[_Logged]]] = {}
    for query in sorted(queries, key=lambda each: each.request[:2]):
        step = query.request.step
        for runs in _by_span(query.runs(), step):
            span = median_low(run.span for run in runs)
            steps = RangeEvaluation(span, step) if step else None
            schedule = replace(_schedule([run.logged for run in runs], length), range=steps)
            key = (steps, tuple(sorted(run.end for run in runs)))
            together.setdefault(key, (schedule, []))[1].append(query)
    for schedule, members in together.values():
        phase = inherited.defaults.phase if schedule.every else None
        drafts = [_draft(member, replace(schedule, phase=phase), inherited) for member in members]
        steps = schedule.range
        shape = f"{format_duration(steps.span)}:{format_duration(steps.step)}" if steps else ""
        yield members[0].file, Batch("log/api", drafts, False, shape)


def _by_span(runs: Sequence[Run], step: int) -> list[list[Run]]:
    """A panel's span wavers by a step as Grafana aligns its ends, so near spans are one."""
    kinds: list[list[Run]] = []
    for run in sorted(runs, key=lambda run: run.span):
        if not kinds or run.span > kinds[-1][0].span * _SPAN_SPREAD + step:
            kinds.append([])
        kinds[-1].append(run)
    return [sorted(kind) for kind in kinds]


def _schedule(times: Sequence[int], length: int) -> Schedule:
    """It runs as often as it did over the whole log, which is `length` long."""
    gaps = _gaps(times)
    if len(times) >= _LEAST_RUNS and (usual := median_low(gaps)):
        even = [gap for gap in gaps if abs(gap - usual) <= _JITTER * usual]
        if len(even) >= _EVEN_SHARE * len(gaps):
            every = tidy_interval(sum(even) / len(even))
            # Either end of the log may fall just short of a run.
            throughout = (len(times) + 1) * every >= 0.98 * length
            activity = 1.0 if throughout else _rough(len(times) * every / length)
            return Schedule(every, activity=activity)
    if not gaps and length <= HOUR:
        return Schedule()
    return Schedule(rate=_rough(len(times) * SECOND / max(length, MINUTE)))


def _gaps(times: Sequence[int]) -> list[int]:
    return [later - earlier for earlier, later in pairwise(times)]


def _rough(number: float) -> float:
    return float(f"{number:.3g}")


def _draft(query: _Logged, schedule: Schedule, inherited: Inherited) -> Draft:
    text, defaults = query.request.text, inherited.defaults
    draft = Draft(
        fingerprint(text), text, query.origin, schedule, defaults.accuracy, defaults.datasource
    )
    # The log does not tell alerts from recording rules, and alerts need the more care.
    return replace(draft, role=Role.ALERT) if query.request.group else draft
