"""Read-only queries to ClickHouse's HTTP interface."""

import json
import re
from base64 import b64encode
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from decimal import Decimal
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import httpx

from planner.backends.prometheus.stats import client
from planner.backends.prometheus.stats.access import Access
from planner.backends.prometheus.stats.replies import Reply, ServerError, excerpt
from planner.errors import InputError

USER, PASSWORD, DATABASE = "CLICKHOUSE_USER", "CLICKHOUSE_PASSWORD", "CLICKHOUSE_DATABASE"
_SIGN_IN = f"{USER} and {PASSWORD}"
_MAX_GET = 7000
"""Proxies commonly allow a URL 8 kB."""
_NOT_SIGNED_IN = re.compile(r"Code: (192|193|194|516)\b")


class RefusedQuery(ServerError):
    """ClickHouse itself answered, with an error about the query."""


@dataclass(frozen=True, slots=True)
class Answer:
    names: tuple[str, ...]
    types: tuple[str, ...]
    rows: list[list[Any]]
    """With those of WITH TOTALS last."""
    rows_read: int


def access_to(address: str, environment: Mapping[str, str], flag: str) -> Access:
    """No message repeats the address: in a malformed one, any part may be a password."""
    try:
        url = httpx.URL(address.strip())
        valid = url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 2**16
    except (httpx.InvalidURL, ValueError):
        valid = False
    if not valid or "@" in address or "#" in address or set(url.params) - {"database"}:
        raise InputError(
            f"{flag}: give the address of the HTTP interface, such as http://clickhouse:8123 or "
            f"https://host:8443/?database=logs. Credentials go in {_SIGN_IN}"
        )
    # A secret that was read from a file often ends with a newline.
    user, password, database = (
        environment.get(n, "").strip("\r\n") for n in (USER, PASSWORD, DATABASE)
    )
    if not (user + password + database).isprintable():
        raise InputError(f"{USER}, {PASSWORD} or {DATABASE} holds a character that is not text")
    if database and "database" not in url.params:
        url = url.copy_set_param("database", database)
    basic = (
        b64encode(f"{user or 'default'}:{password}".encode()).decode() if user or password else ""
    )
    secrets = frozenset(filter(None, (user * (user != "default"), password, basic.rstrip("="))))
    return Access(url, {"Authorization": f"Basic {basic}"} if basic else {}, secrets)


@dataclass(frozen=True, slots=True)
class Server:
    _client: client.Client

    async def ask(self, query: str) -> Answer:
        """ClickHouse lets no GET write. A query too long for one asks for the same limit."""
        http, access = self._client.http, self._client.access
        query = f"{query}\nFORMAT JSONCompact"
        if len(quote(query)) <= _MAX_GET:
            request = http.build_request("GET", access.url.copy_set_param("query", query))
        else:
            url = access.url.copy_set_param("readonly", "1")
            request = http.build_request("POST", url, content=query.encode())
        reply = await self._client.fetch(request)
        try:
            found = json.loads(reply.text, parse_float=Decimal)
            if reply.status == HTTPStatus.OK and "exception" not in found:
                names, types = (
                    tuple(str(c[key]) for c in found["meta"]) for key in ("name", "type")
                )
                rows = [
                    list.copy(row) for row in (*found["data"], *filter(None, [found.get("totals")]))
                ]
                if all(len(row) == len(names) for row in rows):
                    return Answer(
                        names, types, rows, int(found.get("statistics", {}).get("rows_read", 0))
                    )
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            pass
        raise _failure(reply, access)


def _failure(reply: Reply, access: Access) -> ServerError:
    if httpx.codes.is_redirect(reply.status):
        return ServerError(
            f"the server redirects (HTTP {reply.status}). Redirects are not followed, so that "
            "credentials stay where you sent them. Give the final URL"
        )
    error = re.search(r"Code: \d+\. .*", str(reply.envelope.get("exception") or reply.text))
    if reply.status == HTTPStatus.UNAUTHORIZED or _NOT_SIGNED_IN.match(error[0] if error else ""):
        return ServerError(f"the server did not accept the credentials. Check {_SIGN_IN}")
    if error:
        return RefusedQuery(excerpt(error[0], access))
    if reply.status == HTTPStatus.OK and '"meta"' in reply.text:
        return RefusedQuery("the server's reply is cut short or malformed")
    return ServerError(
        f'the server answered HTTP {reply.status} with "{excerpt(reply.text, access)}". '
        "Check that the URL is that of ClickHouse's HTTP interface"
    )


@asynccontextmanager
async def connect(access: Access, timeout: int) -> AsyncIterator[Server]:
    async with client.connect(access, timeout) as connected:
        yield Server(connected)
