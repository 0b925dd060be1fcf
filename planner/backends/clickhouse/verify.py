"""`--verify`: each rewritten query beside its original, on the user's server."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from planner.backends.clickhouse.choosing import Choice
from planner.backends.clickhouse.comparing import EXACT, SAMPLED, difference
from planner.backends.clickhouse.filling import at_instant, filled
from planner.backends.clickhouse.server import Answer, RefusedQuery, Server, connect
from planner.backends.clickhouse.views import View
from planner.backends.listing import described
from planner.backends.prometheus.stats.access import Access
from planner.backends.prometheus.stats.replies import ServerError
from planner.errors import InputError
from planner.frontend.clickhouse.blocks import Block
from planner.frontend.clickhouse.declining import Declined
from planner.frontend.clickhouse.functions import CLOCKS
from planner.frontend.clickhouse.parsing import Parser, string
from planner.ir.time import MINUTE, SECOND
from planner.ir.workload import Query
from planner.report.plain import counted, figure, printable

_ZOOMED_IN = 5 * MINUTE


class Verdict(StrEnum):
    DIFFERS = "Differ"
    UNKNOWN = "Not compared"
    NO_DATA = "Equal, but with no data"
    EQUAL = "Equal"


@dataclass(frozen=True, slots=True)
class Check:
    query: Query
    verdict: Verdict
    detail: str = ""
    rows_read: tuple[int, int] | None = None
    """By the original and by the new query, if its views are on the server."""


@dataclass(frozen=True, slots=True)
class Verification:
    checks: Sequence[Check]
    absent: Sequence[str]
    """The views that are not on the server, and so were computed from their tables."""

    @property
    def passed(self) -> bool:
        verdicts = {check.verdict for check in self.checks}
        return not verdicts or (Verdict.EQUAL in verdicts and Verdict.DIFFERS not in verdicts)

    def report(self) -> str:
        return "\n".join(map(printable, self._lines()))

    def _lines(self) -> Iterator[str]:
        equal = sum(check.verdict is Verdict.EQUAL for check in self.checks)
        queries = counted(len(self.checks), "rewritten query", "rewritten queries")
        yield f"Verified: {equal:,} of {queries} gave the original's rows."
        if reads := [check.rows_read for check in self.checks if check.rows_read]:
            yield f"In all, {_reads(sum(old for old, _ in reads), sum(new for _, new in reads))}."
        if self.absent:
            yield f"Not on the server, so computed from the table: {', '.join(self.absent)}."
            yield "Run views.sql and backfill.sql, and verify again."
        for verdict in Verdict:
            if checks := [check for check in self.checks if check.verdict is verdict]:
                yield f"{verdict} ({len(checks):,}):"
                for check in checks:
                    reads_text = _reads(*check.rows_read) if check.rows_read else ""
                    yield described(
                        check.query, "; ".join(filter(None, (check.detail, reads_text)))
                    )
                if verdict is Verdict.DIFFERS and not self.absent:
                    yield "Run backfill.sql if you have not, or after a delete or an update."


def _reads(old: int, new: int) -> str:
    fewer = f", {figure(old / new)} times fewer" if 0 < new < old else ""
    return f"{old:,} rows read before and {new:,} after{fewer}"


async def verify(
    choice: Choice,
    access: Access,
    *,
    end: int,
    window: int | None,
    timeout: int,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Verification:
    queries, checks = [q for q in choice.workload.queries if q.id in choice.reads], list[Check]()
    try:
        async with connect(access, timeout) as server:
            absent = await _absent(server, choice)
            for query in queries:
                progress(len(checks), len(queries))
                checks.append(await _check(server, choice, query, absent, end, window))
    except ServerError as error:
        raise InputError(f"--verify: {error}") from None
    return Verification(checks, absent)


async def _absent(server: Server, choice: Choice) -> list[str]:
    absent = []
    for view in choice.scripts.views:
        *database, _ = view.table.name
        where = f"database = {string(database[0]) if database else 'currentDatabase()'}"
        name = string(choice.scripts.local_name(view))
        if not (
            await server.ask(f"SELECT name FROM system.tables WHERE {where} AND name = {name}")
        ).rows:
            absent.append(view.name)
    return absent


async def _check(
    server: Server,
    choice: Choice,
    query: Query,
    absent: Sequence[str],
    end: int,
    window: int | None,
) -> Check:
    def source(view: View, block: Block) -> str:
        inlined = view.name in absent
        return (
            f"({view.select(block.rows.table_text)})"
            if inlined
            else choice.scripts.source(view, block)
        )

    analysis, template = choice.analyses[query.id], query.usage.template
    forms = [(analysis.text, choice.text(query.id, source))]
    if template:
        # Zoomed in, a bucket is shorter than a pane.
        zooms = (window or template.span, template.step), (_ZOOMED_IN, SECOND)
        values = (template.values_at(end - span, end, step) for span, step in zooms)
        old, new = forms[0]
        forms = [(filled(old, template, given), filled(new, template, given)) for given in values]
    sampled = any(merge.sampled for block in analysis.blocks for merge in block.merges.values())
    checks = [
        await _compare(server, query, at_instant(old, end), at_instant(new, end), sampled=sampled)
        for old, new in forms
    ]
    check = next((check for check in checks if check.verdict is Verdict.DIFFERS), checks[0])
    is_stored = all(view.name not in absent for view in choice.reads[query.id].values())
    return check if is_stored else replace(check, rows_read=None)


async def _compare(server: Server, query: Query, old: str, new: str, *, sampled: bool) -> Check:
    tolerance = SAMPLED if sampled else EXACT
    try:
        (old, whole_old), (new, whole_new) = without_tail(old), without_tail(new)
        original = await server.ask(old)
    except Declined:
        return Check(query, Verdict.UNKNOWN, "a variable has no saved value")
    except RefusedQuery as error:
        return Check(query, Verdict.UNKNOWN, f"the original fails: {error}")
    try:
        answer = await server.ask(new)
        problem, detail = difference(original, answer, tolerance), "to within 5%" * sampled
        if problem and difference(original, await server.ask(old), tolerance):
            return Check(query, Verdict.UNKNOWN, "the original's own rows changed between two runs")
        if problem and whole_old != old and len(answer.rows) == len(original.rows):
            problem = difference(
                await server.ask(whole_old), await server.ask(whole_new), tolerance
            )
            detail = "but for ties at its LIMIT"
    except RefusedQuery as error:
        return Check(query, Verdict.DIFFERS, f"the new query fails: {error}")
    problem = renaming(original, answer) or problem
    verdict = Verdict.EQUAL if original.rows and original.rows_read else Verdict.NO_DATA
    reads = original.rows_read, answer.rows_read
    return Check(query, Verdict.DIFFERS if problem else verdict, problem or detail, reads)


def without_tail(text: str) -> tuple[str, str]:
    """The query with no FORMAT, and that with no LIMIT either."""
    query = Parser(text).query()
    start, end = query.selects[-1].limit or (query.span[1],) * 2
    return text[: query.span[1]], text[:start] + text[end : query.span[1]]


def renaming(original: Answer, new: Answer) -> str | None:
    """A constant has taken the clock's place in the names of the original's columns too."""
    names = zip(original.names, new.names, strict=False)
    changes = (f"the column {a} is now {b}" for a, b in names if a != b and not CLOCKS.search(b))
    return next(changes, None)
