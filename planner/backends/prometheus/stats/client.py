"""The endpoints of Prometheus's HTTP API that measuring and verifying need."""

import asyncio
import os
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

import httpx

from planner.backends.prometheus.stats.access import Access
from planner.backends.prometheus.stats.replies import (
    LIGHTER,
    Reply,
    ServerError,
    excerpt,
    expecting,
    failure,
    refuse_partial,
)
from planner.errors import InputError
from planner.ir.time import SECOND, format_duration

MAX_REPLY_BYTES = 32 * 2**20
_MAX_GET = 2000
"""Some gateways allow only GET, and others only short URLs, so a long request is a POST."""
_PAUSES = (0.5, 2.0)
"""The seconds before each further try, unless the server names its own."""
_NOT_OFFERED = (400, 403, 404, 405, 501)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")

Labels = Mapping[str, str]
Points = list[tuple[int, float]]


@dataclass(frozen=True, slots=True)
class Matrix:
    points: Mapping[tuple[tuple[tuple[str, str], ...], int], float]
    """By a series's labels and a time."""
    samples_read: int | None
    """By the server's own count, where it gives one."""


@dataclass(slots=True)
class Client:
    http: httpx.AsyncClient
    access: Access
    timeout: int
    """For each request, from its start to the last byte of its reply."""
    warnings: set[str] = field(default_factory=set)
    offers_metadata: bool = True

    async def counts(self, query: str, at: int) -> list[tuple[Labels, int]]:
        data = await self._query(query, at)
        with expecting("a list of counts"):
            rows = [(_labels(row), int(float(row["value"][1]))) for row in data["result"] or ()]
        return [(labels, count) for labels, count in rows if count > 0]

    async def count(self, vector: str, at: int) -> int:
        return sum(count for _, count in await self.counts(f"count({vector})", at))

    async def points(self, matrix: str, at: int) -> Points:
        """The times and values of one series. A native histogram's value is its count."""
        data = await self._query(matrix, at)
        with expecting("a list of samples"):
            return _points((data["result"] or [{}])[0])

    async def samples(self, matrix: str, at: int) -> list[tuple[Labels, Points]]:
        data = await self._query(matrix, at)
        with expecting("a list of samples"):
            if any("histograms" in series for series in data["result"] or ()):
                raise ServerError(f"{matrix:.80} has native histograms, which cannot be read")
            return [(_labels(series), _points(series)) for series in data["result"] or ()]

    async def is_victoria_metrics(self) -> bool:
        """It has no scalars."""
        data = await self._query("1", SECOND)
        with expecting("a result"):
            return bool(data["resultType"] == "vector")

    async def matrix(self, query: str, start: int, end: int, step: int) -> Matrix:
        times = {"start": start, "end": end, "step": step, "timeout": self.timeout}
        parameters = {name: _seconds(time) for name, time in times.items()}
        # Without `nocache`, VictoriaMetrics moves the steps to where its cache has them.
        parameters |= {"query": query, "stats": "all", "nocache": "1"}
        data = await self._data("query_range", parameters)
        with expecting("a list of series"):
            points = {
                (labels, time): value
                for series in data["result"] or ()
                for labels in [tuple(sorted(_labels(series).items()))]
                for time, value in _points(series)
            }
            read = (data.get("stats") or {}).get("samples", {}).get("totalQueryableSamples")
            return Matrix(points, None if read is None else int(read))

    async def label_names(self, selector: str, start: int, end: int) -> list[str]:
        parameters = {"match[]": selector, "start": _seconds(start), "end": _seconds(end)}
        data = await self._data("labels", parameters)
        with expecting("a list of label names"):
            return sorted({_text(name) for name in list.copy(data or [])})

    async def types(self, family: str) -> set[str]:
        """The types that targets give a metric family. Many servers keep no metadata."""
        if not self.offers_metadata:
            return set()
        try:
            data = await self._data("metadata", {"metric": family})
        except ServerError as error:
            if error.status not in _NOT_OFFERED:
                raise
            self.offers_metadata = False
            self.warnings.add(f"the server gives no metadata (HTTP {error.status})")
            return set()
        with expecting("metadata"):
            return {_text(entry["type"]) for entry in (data or {}).get(family) or ()}

    async def _query(self, query: str, at: int) -> Any:
        limit = _seconds(self.timeout)
        return await self._data("query", {"query": query, "time": _seconds(at), "timeout": limit})

    async def _data(self, endpoint: str, parameters: Mapping[str, str]) -> Any:
        url = f"{str(self.access.url).rstrip('/')}/api/v1/{endpoint}"
        if endpoint == "metadata" or len(urlencode(parameters)) <= _MAX_GET:
            request = self.http.build_request("GET", url, params=parameters)
        else:
            request = self.http.build_request("POST", url, data=parameters)
        reply = await self.fetch(request)
        envelope = reply.envelope
        if reply.status != HTTPStatus.OK or envelope.get("status") != "success":
            raise failure(reply, self.access)
        with expecting("the API's"):
            refuse_partial(envelope, self.access)
            for warning in envelope.get("warnings") or ():
                self.warnings.add(f"the server warns: {excerpt(warning, self.access)}")
        return envelope.get("data")

    async def fetch(self, request: httpx.Request) -> Reply:
        try:
            return await self._persist(request)
        except TimeoutError:
            cause = f"timed out after {format_duration(self.timeout)}. {LIGHTER}"
            raise ServerError(cause) from None
        except httpx.HTTPError as error:
            raise ServerError(self._unreachable(error)) from None

    async def _persist(self, request: httpx.Request) -> Reply:
        """One hiccup should not undo thousands of requests."""
        for pause in _PAUSES:
            asked = ""
            with suppress(httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError):
                reply = await self._send(request)
                if not reply.may_pass:
                    return reply
                asked = reply.headers.get("retry-after", "")
                if asked.isdecimal() and float(asked) * SECOND > self.timeout:
                    return reply
            await asyncio.sleep(float(asked) if asked.isdecimal() else pause)
        return await self._send(request)

    async def _send(self, request: httpx.Request) -> Reply:
        async with asyncio.timeout(self.timeout / SECOND):
            response = await self.http.send(request, stream=True)
            try:
                body = bytearray()
                async for piece in response.aiter_bytes():
                    body += piece
                    if len(body) > MAX_REPLY_BYTES:
                        limit = f"the limit of {MAX_REPLY_BYTES >> 20} MiB"
                        raise ServerError(f"the reply is over {limit}. Give a shorter --window")
            finally:
                await response.aclose()
        return Reply(response.status_code, response.headers, body.decode(errors="replace"))

    def _unreachable(self, error: BaseException) -> str:
        """The system's own reason lies beneath those of the libraries."""
        reason, fix = str(error) or "the connection was closed", ""
        while beneath := error.__cause__ or error.__context__:
            error = beneath.exceptions[0] if isinstance(beneath, ExceptionGroup) else beneath
            if isinstance(error, ssl.SSLCertVerificationError):
                fix = ". For a private authority, set SSL_CERT_FILE to its certificate"
            elif isinstance(error, ConnectionError) and error.errno:
                reason = os.strerror(error.errno)
        return f"no answer from {self.access.url}: {excerpt(reason, self.access)}{fix}"


@asynccontextmanager
async def connect(access: Access, timeout: int) -> AsyncIterator[Client]:
    try:
        # A transport of our own bypasses HTTP_PROXY, which cannot reach a forwarded port.
        direct = httpx.AsyncHTTPTransport() if access.url.host in _LOOPBACK else None
        headers = {**access.headers, "User-Agent": "workload-planner", "Accept": "application/json"}
        http = httpx.AsyncClient(
            headers=headers, timeout=None, follow_redirects=False, transport=direct
        )
    except OSError as error:
        raise InputError(f"cannot load the certificates of SSL_CERT_FILE: {error}") from None
    except (ImportError, ValueError, httpx.InvalidURL):
        cause = "HTTP_PROXY, HTTPS_PROXY and ALL_PROXY must each be unset, or an http(s) URL"
        raise InputError(cause) from None
    async with http:
        yield Client(http, access, timeout)


def _seconds(time: int) -> str:
    return f"{time / SECOND:.3f}"


def _points(series: Mapping[str, Any]) -> Points:
    counts = [(time, histogram["count"]) for time, histogram in series.get("histograms", ())]
    points = [*series.get("values", ()), *counts]
    return sorted((round(float(time) * SECOND), float(value)) for time, value in points)


def _labels(row: Mapping[str, Any]) -> Labels:
    return {_text(name): _text(value) for name, value in row["metric"].items()}


def _text(value: str) -> str:
    """It fails for what is not text, or could not be sent back."""
    return str.encode(value).decode()
