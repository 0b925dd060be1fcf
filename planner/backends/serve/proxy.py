"""Who answers a query: the plan where that is sure to be right, and otherwise the upstream."""

import asyncio
import logging
import random
import time
import traceback
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import NamedTuple

import aiohttp
import numpy as np

from planner.backends.serve import instants
from planner.backends.serve.cache import Cache
from planner.backends.serve.dialect import Dialect, probe
from planner.backends.serve.errors import DeclinedError, Reason
from planner.backends.serve.flights import Flights
from planner.backends.serve.metrics import Counters
from planner.backends.serve.replies import difference, rows_of
from planner.backends.serve.requests import Request
from planner.backends.serve.routes import Match, Route, Router
from planner.backends.serve.steps import WholeReplyError, answer_range
from planner.backends.serve.times import read_time
from planner.backends.serve.upstream import Reply, Upstream
from planner.backends.serve.visit import Visit
from planner.ir.expr import Expr
from planner.ir.time import HOUR, MINUTE, SECOND

log = logging.getLogger("planner.serve")
NO_REPLY = (aiohttp.ClientError, TimeoutError)
_MOST_CLIENTS, _MOST_STRANGERS = 10_000, 16


def wall_clock() -> int:
    return time.time_ns() // 10**6


@dataclass(frozen=True, slots=True)
class Settings:
    lateness: int = 5 * MINUTE
    expiry: int = HOUR
    state_bytes: int = 400 * 10**6
    check_share: float = 0.01
    shared_headers: frozenset[str] = frozenset()
    patience: float = 5.0
    """The seconds that a request waits for panes. Then it is forwarded, and they go on filling."""
    clock: Callable[[], int] = wall_clock


class Answer(NamedTuple):
    reply: Reply
    forwarded: Reason | None
    """Why it is the upstream's. None if it is the plan's."""


class _Setback(NamedTuple):
    """After several in a row, a query is forwarded for longer and longer between tries."""

    reason: Reason
    times: int
    until: int


class _Clients:
    """Where every request has a header of its own, such as a signature, no state is read twice,
    and to build it costs many times as much as to forward."""

    def __init__(self) -> None:
        self._returned: OrderedDict[bytes, bool] = OrderedDict()
        self._strangers = 0

    def is_worth_state(self, scope: bytes) -> bool:
        """A new scope is, unless too many others have never come back."""
        known = self._returned.pop(scope, None)
        self._returned[scope] = known is not None
        self._strangers += (known is None) - (known is False)
        if len(self._returned) > _MOST_CLIENTS:
            self._strangers -= not self._returned.popitem(last=False)[1]
        return known is not None or self._strangers <= _MOST_STRANGERS


class Proxy:
    def __init__(self, routes: Iterable[Route], upstream: Upstream, settings: Settings) -> None:
        self.upstream, self.settings, self.counters = upstream, settings, Counters()
        self.cache = Cache(settings.state_bytes, settings.clock)
        self._router = Router(routes)
        self._victoria = False
        """Whether the upstream was VictoriaMetrics when it was last asked."""
        self._flights: Flights[Answer] = Flights()
        self._clients = _Clients()
        self._mismatched: set[Expr] = set()
        self._setbacks = Cache(settings.state_bytes // 50, settings.clock)
        self.warming: dict[Hashable, asyncio.Task[Answer]] = {}

    def forget(self) -> None:
        """Requests that are under way have the old cache, so they can put nothing in the new."""
        self.cache = Cache(self.settings.state_bytes, self.settings.clock)

    def lost_upstream(self) -> None:
        """It may come back with other data, or as another version."""
        self.counters.failures += 1
        self._victoria = False
        self.forget()

    async def close(self) -> None:
        tasks = [*self.warming.values(), *self._flights.tasks]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def answer(self, request: Request) -> Answer:
        """Raises `DeclinedError` for a request to pass on as it came, or one of `NO_REPLY`."""
        self.cache.drop_idle(self.settings.expiry)
        settled = self._is_settled(request)
        if (match := self._router.match(request.own["query"], settled, self._victoria)) is None:
            raise DeclinedError(Reason.NOT_IN_WORKLOAD)
        key = request.scope, request.method, request.path, frozenset(request.own.items())
        work = partial(self._answer, request, match)
        return await self._flights.share(key, work, unchanging=settled and match.expr.settled)

    def _is_settled(self, request: Request) -> bool:
        with suppress(DeclinedError):
            end = read_time(
                request.own.get("end" if request.ranged else "time", ""), truncates=False
            )
            return end <= self.settings.clock() - self.settings.lateness
        return False

    async def _answer(self, request: Request, match: Match) -> Answer:
        key = request.scope, request.path, match.expr
        setback: _Setback | None = self._setbacks.get(key)
        if match.route.template in self._mismatched:
            reason = Reason.MISMATCH
        elif not match.saves(request.ranged):
            reason = Reason.NO_SAVING
        elif key in self.warming or not self._clients.is_worth_state(request.scope):
            reason = Reason.COLD
        elif setback and self.settings.clock() < setback.until:
            reason = setback.reason
        else:
            try:
                attempt = self._attempt(request, match, key)
                return await (attempt if request.ranged else self._patiently(attempt, key))
            except DeclinedError as error:
                reason = error.reason
        try:
            return Answer(await self.upstream.ask(request, request.path, request.own), reason)
        except DeclinedError:  # The reply is too large to hold, so it has to stream through.
            raise DeclinedError(reason) from None

    async def _patiently(self, attempt: Awaitable[Answer], key: Hashable) -> Answer:
        task = asyncio.ensure_future(attempt)
        try:
            await asyncio.wait([task], timeout=self.settings.patience)
        finally:
            if not task.done():
                name = (key, task) if key in self.warming else key
                self.warming[name] = task
                task.add_done_callback(lambda _: self.warming.pop(name))
                task.add_done_callback(lambda _: task.cancelled() or task.exception())
        if not task.done():
            raise DeclinedError(Reason.COLD)
        return task.result()

    async def _attempt(self, request: Request, match: Match, key: Hashable) -> Answer:
        reason = None
        try:
            with np.errstate(all="ignore"):
                answer = await self._checked(request, match)
            reason = answer.forwarded
            return answer
        except DeclinedError as error:
            reason = error.reason
            raise
        except NO_REPLY:
            self.lost_upstream()
            raise DeclinedError(Reason.INCOMPLETE) from None
        except Exception as error:
            # Its message is left out, since it may quote a request.
            where = "".join(traceback.format_tb(error.__traceback__))
            log.error(
                "%s in %s. Please report it:\n%s", type(error).__name__, match.route.query, where
            )
            reason = Reason.INTERNAL_ERROR
            raise DeclinedError(reason) from None
        finally:
            self._note(key, reason)

    def _note(self, key: Hashable, reason: Reason | None) -> None:
        if not (reason and reason.wastes_work):
            self._setbacks.drop(key)
            return
        last: _Setback | None = self._setbacks.get(key)
        times = min(last.times + 1, 30) if last else 1
        least = MINUTE if reason is Reason.MEMORY else 0 if times < 3 else SECOND // 4
        pause = min(least * 2 ** (times - 1), self.settings.expiry)
        with suppress(DeclinedError):
            self._setbacks.put(key, _Setback(reason, times, self.settings.clock() + pause))

    async def _checked(self, request: Request, match: Match) -> Answer:
        """Each instant query's first answer is checked, since our own kernels take part in it."""
        visit = await self._visit(request)
        self._victoria, settled = visit.dialect.victoria, self._is_settled(request)
        match = self._router.match(request.own["query"], settled, self._victoria) or match
        if not match.saves(request.ranged):
            raise DeclinedError(Reason.NO_SAVING)
        asked, times = request.own, (0, 0)
        if not request.ranged:
            instants.parts_of(match, visit.dialect)
            times = await instants.evaluation_time(visit)
            asked = instants.as_asked_at(visit, times[1])
        answer = await self._planned(visit, match, *times)
        checked = visit.key("checked", match.expr)
        is_first = not request.ranged and not visit.cache.get(checked)
        if answer.forwarded or not (is_first or random.random() < self.settings.check_share):
            return answer

        theirs = rows_of(await self.upstream.ask(request, request.path, asked))
        for row in theirs if not request.ranged else ():
            row["value"][0] = times[0] / SECOND
        self.counters.checks += 1
        ours = rows_of(answer.reply)
        if (cause := difference(ours, theirs, match.expr)) is None:
            visit.cache.put(checked, True)
            return answer
        # A sample may have arrived between the two. If so, our own answer has changed as well.
        again = await self._planned(await self._visit(request), match, *times)
        if again.forwarded or difference(ours, rows_of(again.reply), match.expr):
            raise DeclinedError(Reason.CLOSE_CALL)
        self.counters.mismatches += 1
        self._mismatched.add(match.route.template)
        self.forget()  # If data has changed beneath one query, it may have beneath others.
        log.error("mismatch in %s: %s. It is forwarded from now on", match.route.query, cause)
        raise DeclinedError(Reason.MISMATCH)

    async def _planned(self, visit: Visit, match: Match, stamp: int, time: int) -> Answer:
        try:
            if visit.request.ranged:
                body = await answer_range(visit, match.expr)
            else:
                body = await instants.answer_instant(visit, match, stamp, time)
        except WholeReplyError as error:
            assert visit.last is not None
            return Answer(visit.last, error.reason)
        assert visit.last is not None
        headers = [pair for pair in visit.last.headers if _holds_for_any_query(pair[0].lower())]
        return Answer(Reply(HTTPStatus.OK, tuple(headers), body), None)

    async def _visit(self, request: Request) -> Visit:
        cache, settings, key = self.cache, self.settings, (request.scope, "dialect")
        async with cache.lock(key):
            known: tuple[Dialect, int] | None = cache.get(key)
            if known is None or known[1] <= settings.clock() - settings.expiry:
                ask = partial(self.upstream.ask, request)
                known = await probe(ask, settings.clock), settings.clock()
                cache.put(key, known)
        dialect = known[0]
        now = settings.clock() - dialect.behind
        settled = now - max(settings.lateness, dialect.latency_offset)
        expired = now - settings.expiry
        return Visit(request, self.upstream, cache, self.counters, dialect, now, settled, expired)


def _holds_for_any_query(header: str) -> bool:
    return header in ("content-type", "vary") or header.startswith("access-control-")
