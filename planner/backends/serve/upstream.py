"""The one server that the proxy talks to."""

from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlencode

import aiohttp
from yarl import URL

from planner.backends.prometheus.stats.access import Access
from planner.backends.serve.errors import DeclinedError, Reason
from planner.backends.serve.requests import FORM, Request, end_to_end

_TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, sock_read=600)
"""The upstream has its own limit on a query. This one is for a connection that has died."""
_CONNECTIONS = 256
_IN_TRANSIT = 3
"""How many of the largest replies may be on their way in at once."""


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: tuple[tuple[str, str], ...]
    body: bytes


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Upstream:
    def __init__(self, session: aiohttp.ClientSession, access: Access, largest_reply: int) -> None:
        self._session, self._access, self.largest_reply = session, access, largest_reply
        self._base = str(access.url).rstrip("/")
        self.prefix = URL(self._base, encoded=True).raw_path.rstrip("/")
        # Compressing a reply costs the upstream more than computing most of them.
        self._encoding = "identity" if is_loopback(access.url.host) else "gzip"
        self._arriving = 0
        self.requests = 0

    def send(
        self,
        method: str,
        target: str,
        headers: Iterable[tuple[str, str]],
        body: bytes | aiohttp.StreamReader | None,
        *,
        decompress: bool = False,
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        """`target` is a path and its query string, as they go on the wire."""
        assert target.startswith("/")
        sent = list(headers)
        given = {name.lower() for name, _ in sent}
        sent += [pair for pair in self._access.headers.items() if pair[0].lower() not in given]
        self.requests += 1
        return self._session.request(
            method,
            URL(self._base + target, encoded=True),
            headers=sent,
            data=body,
            allow_redirects=False,
            auto_decompress=decompress,
        )

    async def ask(self, client: Request, path: str, parameters: Mapping[str, str]) -> Reply:
        """With the client's method, credentials and other parameters. Ours come first."""
        headers = [*client.headers, ("Accept", "application/json")]
        headers.append(("Accept-Encoding", self._encoding))
        in_url, body = [*parameters.items(), *client.in_url], None
        if client.method == "POST":
            headers.append(("Content-Type", FORM))
            in_url, body = [*client.in_url], urlencode([*parameters.items(), *client.in_body])
        target = f"{path}?{urlencode(in_url)}" if in_url else path
        data = None if body is None else body.encode()
        async with self.send(client.method, target, headers, data, decompress=True) as response:
            kept = [
                (name, value)
                for name, value in end_to_end(response.headers.items())
                if name.lower() not in ("content-encoding", "content-length")
            ]
            return Reply(response.status, tuple(kept), await self._read(response))

    async def _read(self, response: aiohttp.ClientResponse) -> bytes:
        pieces, size = [], 0
        try:
            async for piece in response.content.iter_any():
                pieces.append(piece)
                size += len(piece)
                self._arriving += len(piece)
                if size > self.largest_reply or self._arriving > _IN_TRANSIT * self.largest_reply:
                    raise DeclinedError(Reason.MEMORY)
        finally:
            self._arriving -= size
        return b"".join(pieces)


@asynccontextmanager
async def connect(access: Access, largest_reply: int) -> AsyncIterator[Upstream]:
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=_CONNECTIONS),
        cookie_jar=aiohttp.DummyCookieJar(),  # One client's cookie must never go with another's.
        skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        timeout=_TIMEOUT,
    ) as session:
        yield Upstream(session, access, largest_reply)
