"""What to draft first where parts may take too long to plan in full."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import ceil, inf

from planner.analysis.selections import selections_in
from planner.ir.selection import Matcher
from planner.ir.workload import Query
from planner.optimizer.parts.jobs import DRAFT_SHARE, Copy, Job, Jobs
from planner.optimizer.parts.renaming import shaped
from planner.optimizer.parts.split import Part
from planner.optimizer.parts.stage1 import are_built_in, parts_of
from planner.optimizer.rules.rule import Rule

_FULL = 0.75
"""Work that should take more than this share of the time may well not fit in it."""
_LARGE = 1 / 3
"""A job that should take more than this share of the time would lose too much by not fitting."""
_SMALL = 0.01
_LEAST_CHUNK = 100
_MOST_CHUNK = 2500
"""Where time is short. A piece that does not end in time is lost, or holds up the result."""
_COPIES = 3
"""A part is first drafted by dashboard if that takes this many times less."""


def by_dashboard(
    parts: Sequence[Part], wholes: Sequence[Copy], jobs: Jobs, *, room: float
) -> dict[int, list[Copy]]:
    """By the number of each part that has copies of a dashboard: a draft for each dashboard.

    Copies have one shape, so these are quick, though they share less than one draft of them all.
    There are none if drafts of whole parts are sure to fit in the `room` of all the processes.
    """
    if DRAFT_SHARE * sum(job.size for job in {job for job, _ in wholes}) <= _FULL * room:
        return {}
    found = {}
    for number, (part, whole) in enumerate(zip(parts, wholes, strict=True)):
        owned = defaultdict(list)
        for query in part.workload.queries if len(whole.job.copies) == 1 else ():
            matchers = (m for selection in selections_in(query.expr) for m in selection.matchers)
            owned[frozenset(v.dashboard for m in matchers for v in m.parameters)].append(query)
        # Copies have the same texts, which is quicker to find out than their shapes.
        unlike = {frozenset(q.text for q in queries): queries for queries in owned.values()}
        size = sum(jobs.sizes[query.id] for queries in unlike.values() for query in queries)
        if owned and size * _COPIES <= whole.job.size:
            pieces = (shaped(part.of(queries), rename=True) for queries in owned.values())
            found[number] = [jobs.add(piece, draft=True) for piece in pieces]
    return found


def drafts(
    parts: Sequence[Part],
    wholes: Sequence[Copy],
    jobs: Jobs,
    rules: Sequence[Rule],
    *,
    room: float,
    processes: int,
) -> dict[int, list[Copy]]:
    """By the number of each part that needs one: its draft, or drafts of pieces of it.

    `room` is the size that one process has time for. If not even drafts of everything fit, a part
    is cut in two, so that the costliest queries of all the parts can come first.
    """
    shapes = list(dict.fromkeys(job for job, _ in wholes))
    tight = sum(job.size for job in shapes) > _FULL * room * processes
    most = min(_LARGE * room / DRAFT_SHARE, _MOST_CHUNK if tight else inf)

    def worth(query: Query, job: Job) -> float:
        return jobs.costs[query.id] * len(job.copies) / jobs.sizes[query.id]

    ranked = [(worth(q, job), jobs.sizes[q.id]) for job in shapes for q in job.copies[0].queries]
    ranked.sort(reverse=True)

    def least_within(left: float) -> float:
        for value, size in ranked if tight else ():
            if (left := left - size) < 0:
                return value
        return 0.0

    least, first = (least_within(_FULL * room * processes / DRAFT_SHARE / n) for n in (1, 2))

    found = {}
    for number, (part, whole) in enumerate(zip(parts, wholes, strict=True)):
        job, tiers = whole.job, defaultdict(list)
        if not (tight or job.size > _LARGE * room):
            continue
        for query in part.workload.queries:
            value = worth(query, job)
            # Very large parts are slower than their size says, so they get a third tier.
            tiers[value >= least, value >= first and job.size > most].append(query)
        if job.size <= most and (len(tiers) == 1 or job.size < _SMALL * room):
            found[number] = [jobs.add(whole.shaped, draft=True)]
            continue
        found[number] = [
            jobs.add(shaped(part.of(chunk), rename=are_built_in(rules)), draft=True)
            for tier in tiers.values()
            for piece in parts_of(part.of(tier).workload, rules)
            for chunk in _chunks(piece.workload.queries, jobs.sizes, max(most, _LEAST_CHUNK))
        ]
    return found


def _chunks(
    queries: Sequence[Query], sizes: Mapping[str, int], most: float
) -> Iterable[Sequence[Query]]:
    """Of even size. Queries on the same series are kept together."""

    def place(query: Query) -> tuple[list[str], list[tuple[int, Matcher]], str]:
        selections = selections_in(query.expr)
        matchers = {matcher for selection in selections for matcher in selection.matchers}
        rarest_first = sorted((uses[matcher], matcher) for matcher in matchers)
        return sorted({s.metric or "" for s in selections}), rarest_first, query.expr.text

    total = sum(sizes[query.id] for query in queries)
    if total <= most:
        return [queries]
    uses = Counter(m for q in queries for s in selections_in(q.expr) for m in s.matchers)
    count, done, chunks = ceil(total / most), 0, defaultdict(list)
    for query in sorted(queries, key=place):
        chunks[done * count // total].append(query)
        done += sizes[query.id]
    return chunks.values()
