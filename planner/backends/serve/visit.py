"""One request's dealings with the upstream and the cache."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

from planner.backends.serve.cache import Cache
from planner.backends.serve.dialect import Dialect
from planner.backends.serve.metrics import Counters
from planner.backends.serve.replies import Rows, rows_of
from planner.backends.serve.requests import INSTANT, RANGE, Request
from planner.backends.serve.times import write_time
from planner.backends.serve.upstream import Reply, Upstream
from planner.ir.time import format_duration
from planner.runtime.samples import Samples

_NO_DATA = "86400"
"""A time at which a query costs nothing."""


@dataclass(slots=True)
class Visit:
    request: Request
    upstream: Upstream
    cache: Cache
    counters: Counters
    dialect: Dialect
    now: int
    """By the upstream's clock or by ours, whichever is earlier, before anything was fetched."""
    settled: int
    """No sample at or before this time is still to come."""
    expired: int
    """What was fetched at or before this time is not to be used."""
    last: Reply | None = None
    """The upstream's latest reply."""
    current: dict[Hashable, tuple[int, int, Samples]] = field(default_factory=dict)
    """The fresh samples that this request has already fetched or confirmed, after their ends."""

    def key(self, *parts: Hashable) -> Hashable:
        """The only way to name kept data, so that no scope can name another's."""
        return self.request.scope, *parts

    async def fetch(self, path: str, parameters: Mapping[str, str]) -> Rows:
        self.last = await self.upstream.ask(self.request, path, parameters)
        rows = rows_of(self.last)
        self.counters.samples += sum(len(row.get("values", "1")) for row in rows)
        return rows

    async def instant(self, query: str, time: int) -> Rows:
        own = self.request.own
        step = {"step": own["step"]} if "step" in own else {}
        return await self.fetch(INSTANT, self._exactly(query, time=write_time(time), **step))

    async def range(self, query: str, start: int, end: int, step: int | str) -> Rows:
        text = step if isinstance(step, str) else format_duration(step)
        times = {"start": write_time(start), "end": write_time(end), "step": text}
        return await self.fetch(RANGE, self._exactly(query, **times))

    async def confirm(self) -> None:
        """No answer is given unless the upstream has just taken the client's credentials, and has
        once taken its text, which may be in a syntax that only we can read."""
        own = self.request.own
        key = self.key("accepted", own["query"], own.get("step"), own.get("timeout"))
        accepted = self.cache.get(key)
        if accepted and self.last:
            return
        query = "1" if accepted else own["query"]
        if self.request.ranged:
            times = {"start": _NO_DATA, "end": _NO_DATA, "step": own["step"]}
            await self.fetch(RANGE, self._exactly(query, **times))
        else:
            await self.fetch(INSTANT, {**own, "query": query, "time": _NO_DATA})
        self.accepted()

    def accepted(self) -> None:
        own = self.request.own
        key = self.key("accepted", own["query"], own.get("step"), own.get("timeout"))
        self.cache.put(key, True, len(own["query"]))

    def _exactly(self, query: str, **times: str) -> dict[str, str]:
        """`nocache` keeps VictoriaMetrics from moving the times."""
        parameters = {"query": query, **times}
        if "timeout" in self.request.own:
            parameters["timeout"] = self.request.own["timeout"]
        return {**parameters, "nocache": "1"} if self.dialect.victoria else parameters
