"""Asking a server for each original query and its rewritten form."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from planner import operators as op
from planner.analysis.labels import selects
from planner.analysis.panel_windows import map_windows
from planner.backends.prometheus.export.choosing import Choice
from planner.backends.prometheus.export.rewriting import Rule
from planner.backends.prometheus.stats.access import Access
from planner.backends.prometheus.stats.client import Client, Matrix, connect
from planner.backends.prometheus.stats.replies import ServerError
from planner.backends.prometheus.verify import comparing
from planner.backends.prometheus.verify.inlining import inlined
from planner.backends.prometheus.verify.variables import Values, bound, choices, filled
from planner.errors import InputError
from planner.frontend.promql.printing import promql
from planner.importers.grafana.timing import rate_interval, round_interval
from planner.ir.expr import Expr, walk
from planner.ir.time import HOUR, MINUTE, PanelWindow, Window, format_duration
from planner.ir.workload import Query
from planner.operators.windows import panel_windows

_INSTANT_SPAN = 6 * HOUR
_INSTANT_STEPS = 360
"""A query for one time is compared at this many, over that span."""
_ZOOM = 10
_LATELY, _MISSED_RUNS = 2 * MINUTE, 8
"""A rule that wrote nothing for most of the longer of these, up to the end, is not running."""


@dataclass(slots=True)
class Verdict:
    query: Query
    loaded: bool = False
    """Whether the server has the series of all its rules, so that none was inlined."""
    points: int = 0
    problem: str | None = None
    samples: tuple[int, int] | None = None
    """Read by one run as written, and one as rewritten, if the server counts them."""


@dataclass(slots=True)
class Verification:
    verdicts: list[Verdict] = field(default_factory=list)
    rule_samples: dict[str, float] = field(default_factory=dict)
    """Read in an hour by each new rule, going by one evaluation."""

    @property
    def passed(self) -> bool:
        """A check that compared nothing has shown nothing."""
        if any(verdict.problem for verdict in self.verdicts):
            return False
        return not self.verdicts or any(verdict.points for verdict in self.verdicts)


@dataclass(frozen=True, slots=True)
class _Grid:
    start: int
    end: int
    step: int


async def verify(
    choice: Choice,
    access: Access,
    *,
    end: int,
    window: int | None,
    timeout: int,
    progress: Callable[[int, int], None],
) -> Verification:
    """One request at a time, since the originals are the server's costliest queries."""
    rewriting, found = choice.rewriting, Verification()
    rules: dict[str, list[Rule]] = defaultdict(list)
    for rule in (*rewriting.rules, *rewriting.reused):
        for reader in rule.readers:
            rules[reader].append(rule)
    async with connect(access, timeout) as client:
        try:
            await client.count("vector(1)", end)
        except ServerError as error:
            raise InputError(f"--verify: {error}") from None
        for query in (q for q in choice.workload.queries if q.id in rules):
            progress(len(found.verdicts), len(rules))
            span = query.schedule.range.span if query.schedule.range else _INSTANT_SPAN
            check = _Check(client, choice, Verdict(query), rules[query.id], end, window or span)
            try:
                await check.run()
                await check.measure_rules(found.rule_samples)
            except ServerError as error:
                check.verdict.problem = f"it could not be compared: {error}"
            found.verdicts.append(check.verdict)
    return found


@dataclass(slots=True)
class _Check:
    client: Client
    choice: Choice
    verdict: Verdict
    rules: Sequence[Rule]
    end: int
    span: int
    missing: dict[str, list[Rule]] = field(default_factory=dict)
    ran: list[int] = field(default_factory=list)
    """Some of the times at which the loaded rules ran."""
    newest_data: int | None = None

    async def run(self) -> None:
        query, steps = self.verdict.query, list(self._steps())
        await self._find_rules(_Grid(self.end - self.span, self.end, steps[0]))
        if problem := await self._stopped_rule():
            self.verdict.problem = problem
            return
        for values in await choices(self.client, query.expr, self.end, self.span):
            for step in steps:
                if problem := await self._compare(values, step):
                    chosen = "".join(f" and ${name} = {value}" for name, value in values.items())
                    self.verdict.problem = f"with a step of {format_duration(step)}{chosen}, "
                    self.verdict.problem += problem
                    return

    async def measure_rules(self, hourly: dict[str, float]) -> None:
        new = {rule.name for rule in self.choice.rewriting.rules}
        for rule in self.rules:
            if rule.name in new and rule.name not in hourly and (at := self.newest_data):
                reply = await self.client.matrix(rule.text, at, at, rule.interval)
                if reply.samples_read is not None:
                    hourly[rule.name] = reply.samples_read * HOUR / rule.interval

    def _steps(self) -> Iterator[int]:
        """The query's own, and a wider one if its windows follow its step."""
        query = self.verdict.query
        if query.schedule.range:
            step = query.schedule.range.step
        elif query.usage.zoom and panel_windows(query.expr):
            step = max(query.usage.zoom.step, round_interval(self.span / _INSTANT_STEPS))
        else:
            step = round_interval(self.span / _INSTANT_STEPS)
        yield step
        if panel_windows(query.expr):
            yield round_interval(max(5 * MINUTE, _ZOOM * step))

    async def _find_rules(self, grid: _Grid) -> None:
        for rule in self.rules:
            if times := await self._evaluations([rule], grid):
                self.ran += times.values()
            else:
                self.missing.setdefault(rule.name, []).append(rule)
        self.verdict.loaded = not self.missing
        if self.missing and panel_windows(self.verdict.query.expr):
            # An inlined rule runs at other times than a loaded one, so neither counts the other's.
            self.ran, self.missing = [], {}
            for rule in self.rules:
                self.missing.setdefault(rule.name, []).append(rule)

    async def _stopped_rule(self) -> str | None:
        """Comparing only when the rules ran says nothing of the times when they should have."""
        for rule in (rule for rule in self.rules if rule.name not in self.missing):
            first = max(min(self.ran), self.end - max(_LATELY, _MISSED_RUNS * rule.interval))
            grid = _Grid(first, self.end, rule.interval)
            written = await self._evaluations([rule], grid)
            fresh = {time for time, stamp in written.items() if time - stamp < 2 * rule.interval}
            steps = range(grid.start, grid.end + 1, grid.step)
            if 2 * len(fresh) < len(steps):
                due = {time for _, time in (await self._ask(rule.text, grid)).points}
                if 2 * len(due - fresh) > len(steps):
                    return (
                        f"the rule {rule.name} has stopped, fails, or does not run every "
                        f"{format_duration(rule.interval)}"
                    )
        return None

    async def _evaluations(self, rules: Sequence[Rule], grid: _Grid) -> dict[int, int]:
        """At each step, the time of the newest sample that the rules wrote."""
        selectors = (promql(Expr(op.Scan(rule.selection))) for rule in rules)
        newest = (f"max(timestamp({selector}))" for selector in selectors)
        points = (await self._ask(" or ".join(newest), grid)).points
        return {time: round(stamp * 1000) for (_, time), stamp in points.items()}

    async def _compare(self, values: Values, step: int) -> str | None:
        query = self.verdict.query
        widens, grid = bool(panel_windows(query.expr)), self._grid(step)
        if grid.end < grid.start:
            return None
        text = query.usage.zoom.text if query.usage.zoom else query.text
        original = await self._ask(self._zoomed(filled(text, values), step), grid)
        rewritten = await self._ask(self._rewritten(values, step), grid)
        before, after = original.points, rewritten.points
        if self.ran and not widens:
            # A rule that missed an evaluation has only an older value to give.
            newest = await self._evaluations(self.rules, grid)
            missed = {time for time, stamp in newest.items() if stamp != time}
            before, after = (
                {point: value for point, value in points.items() if point[1] not in missed}
                for points in (before, after)
            )
        self.verdict.points += len(before)
        self.newest_data = self.newest_data or max((time for _, time in before), default=None)
        read = original.samples_read, rewritten.samples_read
        if self.verdict.samples is None and read[0] is not None and read[1] is not None:
            self.verdict.samples = read[0], read[1]
        tolerance = comparing.RECORDED if self.ran else comparing.EXACT
        tolerance = comparing.AVERAGED if widens else tolerance
        steps = range(grid.start, grid.end + 1, grid.step)
        return comparing.difference(before, after, steps, tolerance, ranked=_ranks(query.expr))

    def _grid(self, step: int) -> _Grid:
        """As Grafana aligns its steps or, once rules are loaded, on the times when they ran."""
        if not self.ran:
            end = self.end - self.end % step
            return _Grid(end - self.span // step * step, end, step)
        stride, last = step + -step % self.rules[0].interval, max(self.ran)
        first = min(self.ran)
        if panel_windows(self.verdict.query.expr):
            # A mean over the first step would lack what came before the rules did. And on the very
            # time of a run, Prometheus 2 would count the runs at both ends of a step.
            first, last = first + stride, last + 1
        return _Grid(last - (last - first) // stride * stride, last, stride)

    def _rewritten(self, values: Values, step: int) -> str:
        query, rewriting = self.verdict.query, self.choice.rewriting
        if not self.missing:
            return self._zoomed(filled(rewriting.texts[query.id], values), step)
        lengths = self._lengths(step)

        def at_step(window: Window) -> Window:
            if isinstance(window, PanelWindow):
                return Window(lengths[window.variable], window.offset, window.at)
            return window

        expr = map_windows(bound(rewriting.exprs[query.id], values), at_step)
        return promql(inlined(expr, self.missing))

    def _zoomed(self, text: str, step: int) -> str:
        for name, length in self._lengths(step).items():
            text = text.replace(f"${{{name}}}", format_duration(length))
            text = text.replace(f"[${name}]", f"[{format_duration(length)}]")
        return text

    def _lengths(self, step: int) -> dict[str, int]:
        if (zoom := self.verdict.query.usage.zoom) is None:
            return {}
        scrape = min(zoom.rate_interval - zoom.step, zoom.rate_interval // 4)
        wider = max(zoom.rate_interval, rate_interval(step, scrape))
        return {"__interval": step, "__rate_interval": wider}

    async def _ask(self, query: str, grid: _Grid) -> Matrix:
        return await self.client.matrix(query, grid.start, grid.end, grid.step)


def _ranks(root: Expr) -> bool:
    return any(selects(expr.operator) for expr in walk(root))
