"""The proxy's HTTP server."""

import logging
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from http import HTTPStatus
from urllib.parse import unquote

import orjson
from aiohttp import web

from planner.backends.serve.errors import DeclinedError, Reason
from planner.backends.serve.metrics import PLAN, UPSTREAM, exposition
from planner.backends.serve.proxy import NO_REPLY, Proxy
from planner.backends.serve.requests import INSTANT, RANGE, end_to_end, read_request
from planner.backends.serve.upstream import is_loopback

SOURCE = "X-Planner-Source"
MAX_QUERY_BYTES = 1 << 20
MAX_BODY_BYTES = 32 << 20
"""Of any other request, which streams through."""
MAX_LINE_BYTES = 64 << 10
DRAIN_SECONDS = 30
_WRITE_BYTES = 256 << 10
_CHANGES_THE_PAST = re.compile(r"/(delete_series|resetRollupResultCache)$")

_silent = logging.Logger("aiohttp", logging.CRITICAL + 1)
"""aiohttp would log a malformed request's own lines, which may hold credentials."""


@asynccontextmanager
async def listening(proxy: Proxy, host: str, port: int) -> AsyncIterator[int]:
    """Gives the port. On the way out it takes no more requests, and finishes those that it has."""

    async def handle(request: web.BaseRequest) -> web.StreamResponse:
        return await _handle(proxy, request)

    server = web.Server(
        handle,
        logger=_silent,
        access_log=None,
        auto_decompress=False,
        max_line_size=MAX_LINE_BYTES,
        max_field_size=MAX_LINE_BYTES,
    )
    runner = web.ServerRunner(server, shutdown_timeout=DRAIN_SECONDS)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
        await proxy.close()


async def _handle(proxy: Proxy, request: web.BaseRequest) -> web.StreamResponse:
    # A request may name a host in its first line. Only what follows that is used.
    target = re.sub(r"^https?://[^/?]*", "", request.raw_path)
    path, _, query_string = target.partition("?")
    if path in ("/-/ready", "/-/healthy", "/metrics"):
        return _own_page(proxy, path)
    if not path.startswith("/") or ".." in re.split(r"[/\\;]", unquote(path)):
        return _error(HTTPStatus.BAD_REQUEST, "bad_data", "the path must stay within the upstream")
    is_query = path in (INSTANT, RANGE) and request.method in ("GET", "POST")
    limit = MAX_QUERY_BYTES if is_query else MAX_BODY_BYTES
    if (request.content_length or 0) > limit:
        return _too_large(limit)
    if request.headers.get("Expect", "").lower() == "100-continue":
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")

    body = bytearray()
    while is_query and (piece := await request.content.readany()):
        if len(body := body + piece) > limit:
            return _too_large(limit)
    try:
        if not is_query:
            raise DeclinedError(Reason.NOT_A_QUERY)
        headers, shared = request.headers.items(), proxy.settings.shared_headers
        asked = read_request(request.method, path, query_string, headers, bytes(body), shared)
        reply, reason = await proxy.answer(asked)
    except DeclinedError as declined:
        proxy.counters.forwarded[declined.reason] += 1
        return await _forward(proxy, request, target, bytes(body) if is_query else None)
    except NO_REPLY as error:
        proxy.counters.forwarded[Reason.INCOMPLETE] += 1
        proxy.lost_upstream()
        return _no_reply(error)

    if reason:
        proxy.counters.forwarded[reason] += 1
    else:
        proxy.counters.from_plan += 1
    sent = _reply_headers(proxy, reply.headers, UPSTREAM if reason else PLAN)
    compress = "gzip" in request.headers.get("Accept-Encoding", "") and not is_loopback(
        request.remote or ""
    )
    if len(reply.body) <= _WRITE_BYTES and not compress:
        return web.Response(status=reply.status, headers=sent, body=reply.body)
    # In pieces, so that each slow client does not hold a copy of its own.
    response = web.StreamResponse(status=reply.status, headers=sent)
    if compress:
        response.enable_compression(web.ContentCoding.gzip)
    await response.prepare(request)
    for start in range(0, len(reply.body), _WRITE_BYTES):
        await response.write(reply.body[start : start + _WRITE_BYTES])
    return response


async def _forward(
    proxy: Proxy, request: web.BaseRequest, target: str, body: bytes | None
) -> web.StreamResponse:
    """Byte for byte, in both directions. Without `body`, the request's own is still to be read."""
    content = (request.content if request.body_exists else None) if body is None else body or None
    headers, response = end_to_end(request.headers.items()), None
    try:
        async with proxy.upstream.send(request.method, target, headers, content) as reply:
            if reply.ok and _CHANGES_THE_PAST.search(request.path):
                proxy.forget()
            passed = _reply_headers(proxy, end_to_end(reply.headers.items()), UPSTREAM)
            response = web.StreamResponse(status=reply.status, headers=passed)
            await response.prepare(request)
            async for piece in reply.content.iter_any():
                await response.write(piece)
            return response
    except NO_REPLY as error:
        if response is None:
            if content is not request.content:  # Or it may be the client that broke off.
                proxy.lost_upstream()
            return _no_reply(error)
        if request.transport:  # A reply that was cut short must not look whole.
            request.transport.abort()
        return response


def _reply_headers(
    proxy: Proxy, headers: Iterable[tuple[str, str]], source: str
) -> list[tuple[str, str]]:
    """A redirect within the upstream's path prefix loses it, as the client's paths have none."""
    prefix = proxy.upstream.prefix
    return [
        (name, value.removeprefix(prefix))
        if name.lower() == "location" and value.startswith(f"{prefix}/")
        else (name, value)
        for name, value in headers
        if name.lower() != SOURCE.lower()
    ] + [(SOURCE, source)]


def _own_page(proxy: Proxy, path: str) -> web.Response:
    if path != "/metrics":
        return web.Response(text=f"The planner is {path.removeprefix('/-/')}.\n")
    cache = proxy.cache
    cache.drop_idle(proxy.settings.expiry)
    text = exposition(
        proxy.counters, proxy.upstream.requests, cache.size, cache.budget, len(proxy.warming)
    )
    return web.Response(text=text, headers={"Content-Type": "text/plain; version=0.0.4"})


def _no_reply(error: Exception) -> web.Response:
    if isinstance(error, TimeoutError):
        return _error(HTTPStatus.GATEWAY_TIMEOUT, "timeout", "the upstream did not reply in time")
    cause = f"no reply from the upstream ({type(error).__name__})"
    return _error(HTTPStatus.BAD_GATEWAY, "unavailable", cause)


def _too_large(limit: int) -> web.Response:
    cause = f"the request is over the limit of {limit >> 20} MiB"
    response = _error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "bad_data", cause)
    response.force_close()
    return response


def _error(status: HTTPStatus, kind: str, cause: str) -> web.Response:
    body = orjson.dumps({"status": "error", "errorType": kind, "error": cause})
    headers = {"Content-Type": "application/json", SOURCE: UPSTREAM}
    return web.Response(status=status, body=body, headers=headers)
