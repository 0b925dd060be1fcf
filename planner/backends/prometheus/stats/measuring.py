"""The facts of each metric, from counts that the server works out."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import log
from statistics import harmonic_mean, median_low

from planner.backends.prometheus.stats.access import Access
from planner.backends.prometheus.stats.client import Client, Points, connect
from planner.backends.prometheus.stats.metric_type import (
    Evidence,
    cannot_be_counter,
    counter_by_metadata,
)
from planner.backends.prometheus.stats.replies import ServerError
from planner.backends.prometheus.stats.wanted import Wanted, named
from planner.errors import InputError
from planner.frontend.promql.printing import NOT_IN_GROUPINGS, label_list, matchers_text
from planner.importers.logged import tidy_interval
from planner.ir.selection import METADATA_LABELS, NAME_LABEL, Matcher, MatchOp

_JOB = "job"
_SAMPLED_JOBS = 5
"""A scrape interval belongs to a job, so one series is read from each of the largest."""


@dataclass(frozen=True, slots=True)
class Period:
    at: int
    window: int


@dataclass(frozen=True, slots=True)
class Measured:
    series: int
    counter: bool
    evidence: Evidence
    sample_interval: int | None
    """It is None where no series that was read has two samples."""
    spread: tuple[int, int] | None
    """The shortest and the longest interval, where jobs differ."""
    labels: Mapping[str, int]
    """A label that queries use, and that no series has, has 0 values."""
    selectors: Mapping[frozenset[Matcher], int]


@dataclass(frozen=True, slots=True)
class Survey:
    period: Period
    metrics: Mapping[str, Measured | None]
    """A metric with no match is None."""
    warnings: Sequence[str]


async def survey(
    wanted: Sequence[Wanted],
    access: Access,
    period: Period,
    *,
    timeout: int,
    concurrency: int,
    progress: Callable[[int, int], None],
) -> Survey:
    """The first failure, or an interrupt, drops the open requests, so the server stops them."""
    metrics: dict[str, Measured | None] = {}
    waiting = iter(wanted)

    async def work(client: Client, share: Iterable[Wanted]) -> None:
        for each in share:
            try:
                metrics[each.name] = await _measure(client, each, period)
            except ServerError as error:
                raise InputError(f"cannot measure `{each.name}`: {error}") from None
            progress(len(metrics), len(wanted))

    progress(0, len(wanted))
    async with connect(access, timeout) as client:
        # One metric goes alone, so that a wrong password is tried once.
        await work(client, [next(waiting)])
        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(concurrency):
                    workers.create_task(work(client, waiting))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
    return Survey(period, dict(sorted(metrics.items())), sorted(client.warnings))


async def _measure(client: Client, wanted: Wanted, period: Period) -> Measured | None:
    at = period.at
    rows = await client.counts(one_for_each_value(_JOB, _in_window(wanted, (), period)), at)
    jobs = {labels.get(_JOB, ""): count for labels, count in rows}
    if not (series := sum(jobs.values())):
        return None
    # Where no series has ended, the newest samples give the same counts for far less reading.
    steady = await client.count(_selector(wanted), at) == series

    def vector(matchers: Iterable[Matcher]) -> str:
        return _selector(wanted, matchers) if steady else _in_window(wanted, matchers, period)

    # Every series has a name, so a list without even that label says nothing.
    listed = await client.label_names(_selector(wanted), at - period.window, at)
    names = set(listed or wanted.labels) - METADATA_LABELS
    # Many metrics together may have thousands of labels, and each would take a request.
    counted = names if wanted.is_metric else names & wanted.labels | {NAME_LABEL}
    labels = {**dict.fromkeys(wanted.labels, 0), _JOB: len(jobs.keys() - {""})}
    for name in sorted(counted - {_JOB}):
        present = vector([Matcher(name, MatchOp.NOT_EQUAL, "")])
        labels[name] = await client.count(one_for_each_value(name, present), at)
    held = [name for name, values in labels.items() if values]

    async def matching(matchers: frozenset[Matcher]) -> int:
        """A label that no series has needs no request, and may be a name the server refuses."""
        if not all(matcher.matches("") for matcher in matchers if matcher.label not in held):
            return 0
        rest = [matcher for matcher in matchers if matcher.label in held]
        return min(series, await client.count(vector(rest), at)) if rest else series

    selectors = {each: await matching(each) for each in sorted(wanted.selectors, key=sorted)}
    largest = sorted(jobs, key=lambda job: (-jobs[job], job))[:_SAMPLED_JOBS]
    identifying = held if wanted.is_metric else sorted(names)
    samples = [await _fullest(client, wanted, job, identifying, period) for job in largest]
    rare = await _rare_jobs(client, wanted, jobs.keys() - largest, period)
    others = [await _fullest(client, wanted, job, identifying, period) for job in rare]
    intervals = sorted({gap for points in samples + others if (gap := _interval([points], [1]))})
    counter = await counter_by_metadata(client, wanted.name) if wanted.is_metric else None
    evidence = Evidence.METADATA
    if counter is None and cannot_be_counter(samples):
        counter, evidence = False, Evidence.SAMPLES
    elif counter is None:
        counter, evidence = wanted.assumed_counter, Evidence.NAME_OR_USE
    return Measured(
        series,
        counter,
        evidence,
        _interval(samples, [jobs[job] for job in largest]),
        (intervals[0], intervals[-1]) if len(intervals) > 1 else None,
        {name: n for name, n in sorted(labels.items()) if n or name in wanted.labels},
        selectors,
    )


def _selector(wanted: Wanted, matchers: Iterable[Matcher] = ()) -> str:
    return matchers_text(wanted.matchers.union(matchers))


def _in_window(wanted: Wanted, matchers: Iterable[Matcher], period: Period) -> str:
    # Series of several metrics may differ only in their names, which counting would drop.
    function = "count_over_time" if wanted.is_metric else "last_over_time"
    return f"{function}({_selector(wanted, matchers)}[{period.window}ms])"


async def _rare_jobs(client: Client, wanted: Wanted, jobs: set[str], period: Period) -> list[str]:
    """Of the smaller jobs, those that may be scraped least often or most.

    Few samples may also mean a young job, so one is read for each of several counts.
    """
    if not jobs or not wanted.is_metric:
        return []
    rows = await client.counts(f"max by ({_JOB}) ({_in_window(wanted, (), period)})", period.at)
    counts = sorted((n, labels.get(_JOB, "")) for labels, n in rows)
    counts = [(n, job) for n, job in counts if n > 1 and job in jobs]
    kinds = list({round(log(n, 1.2)): job for n, job in counts}.values())
    return list(dict.fromkeys([*kinds[:_SAMPLED_JOBS], *kinds[-1:]]))


async def _fullest(
    client: Client, wanted: Wanted, job: str, names: Sequence[str], period: Period
) -> Points:
    """The samples of the job's series that has the most, within its largest metric."""
    of_job = [Matcher(_JOB, MatchOp.EQUAL, job)]
    if not wanted.is_metric:
        sizes = one_for_each_value(NAME_LABEL, _in_window(wanted, of_job, period))
        rows = await client.counts(sizes, period.at)
        metric = min(((-n, labels.get(NAME_LABEL, "")) for labels, n in rows), default=(0, ""))[1]
        of_job += named(metric)
    counted = f"count_over_time({_selector(wanted, of_job)}[{period.window}ms])"
    for labels, _ in await client.counts(f"topk(1, {counted})", period.at):
        exactly = [Matcher(name, MatchOp.EQUAL, labels.get(name, "")) for name in names]
        one = _selector(wanted, [*of_job, *exactly])
        return await client.points(f"{one}[{period.window}ms]", period.at)
    return []


def _interval(samples: Sequence[Points], weights: Sequence[int]) -> int | None:
    """The one interval at which the series would give as many samples as they do."""
    gaps = [[b - a for (a, _), (b, _) in pairwise(points) if b > a] for points in samples]
    usual = [(median_low(each), weight) for each, weight in zip(gaps, weights, strict=True) if each]
    if not usual:
        return None
    return tidy_interval(harmonic_mean([gap for gap, _ in usual], [weight for _, weight in usual]))


def one_for_each_value(label: str, vector: str) -> str:
    """Prometheus 2 has no quoted names, so a label that needs quotes only here is copied."""
    if label.lower() in NOT_IN_GROUPINGS:
        copied = f'label_replace({vector}, "__value__", "$1", "{label}", "(?s)(.*)")'
        return f"count by (__value__) ({copied})"
    return f"count by {label_list([label])} ({vector})"
