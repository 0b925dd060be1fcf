"""What a reply holds: the API's data, or the cause of a failure."""

import html
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import httpx

from planner.backends.prometheus.stats.access import HOW_TO_SIGN_IN, TENANT, Access
from planner.report.plain import one_line

LIGHTER = "Raise --timeout, or give a shorter --window"
_CHECK_URL = "Check that the URL is the server's, with its path prefix if it has one"
_CHECK_CREDENTIALS = f"Check {HOW_TO_SIGN_IN}, and {TENANT} if the server has tenants"
_FIXES: Mapping[int, str] = {
    HTTPStatus.OK: _CHECK_URL,
    HTTPStatus.UNAUTHORIZED: _CHECK_CREDENTIALS,
    HTTPStatus.FORBIDDEN: _CHECK_CREDENTIALS,
    HTTPStatus.NOT_FOUND: _CHECK_URL,
    HTTPStatus.UNPROCESSABLE_ENTITY: "If that is a limit of the server, give a shorter --window",
    HTTPStatus.TOO_MANY_REQUESTS: "Lower --concurrency",
}
_PASSING = (429, 502, 503, 504)
_ANNOTATION = re.compile(r"PromQL (info|warning):")
_DATA_MISSING = re.compile(
    r"partial|incomplete|truncat|missing|dropped|skipp|exceed|store|remote.?read|rpc|fetch|receive"
    r"|error|fail|unavailable|unreachable|unhealthy|refused|timeout|timed out|deadline|cancel"
    r"|cannot|could not|couldn't|unable|\bEOF\b|\bdown\b|respon[ds]|no such host|HTTP",
    re.IGNORECASE,
)
"""Thanos, and Prometheus with remote reads, mark a partial reply only by a warning that holds the
error of whatever did not answer."""


class ServerError(Exception):
    """A request failed. The message is fit to print."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: httpx.Headers
    text: str

    @property
    def envelope(self) -> Mapping[str, Any]:
        """It is empty where something other than the API answered."""
        try:
            value = json.loads(self.text)
        except (ValueError, RecursionError):
            return {}
        return value if isinstance(value, dict) else {}

    @property
    def may_pass(self) -> bool:
        """Whether to ask again. A query that ran out of time would only do so again."""
        return self.status in _PASSING and self.envelope.get("errorType") != "timeout"


def failure(reply: Reply, access: Access) -> ServerError:
    status = f"HTTP {reply.status} {httpx.codes.get_reason_phrase(reply.status)}".strip()
    fix = _FIXES.get(reply.status)
    if error := reply.envelope.get("error"):
        cause = f"the server answered {status}: {excerpt(str(error), access)}"
        fix = fix if reply.status != HTTPStatus.OK else None
        fix = LIGHTER if reply.envelope.get("errorType") == "timeout" else fix
    elif httpx.codes.is_redirect(reply.status) and "location" in reply.headers:
        place = re.sub(r"[?#].*|(?<=//)[^/?#]*@", "", reply.headers["location"])
        cause = f"the server redirects to {excerpt(place, access)}"
        fix = (
            "Redirects are not followed, so that credentials stay where you sent them. "
            f"Give the final URL, or set {HOW_TO_SIGN_IN} if that is a sign-in page"
        )
    else:
        cause = f"the server answered {status} with {_body(reply.text, access)}"
    return ServerError(f"{cause}. {fix}" if fix else cause, reply.status)


def refuse_partial(envelope: Mapping[str, Any], access: Access) -> None:
    """Counts of some of the data would pass for facts, and a missing store for absent metrics."""
    warnings = (text for text in envelope.get("warnings") or () if not _ANNOTATION.match(text))
    sign = next(
        filter(_DATA_MISSING.search, warnings), "isPartial" * bool(envelope.get("isPartial"))
    )
    if sign:
        raise ServerError(
            f"the server's reply is partial ({excerpt(sign, access)}), so its counts may be too "
            "low. Try again when all of its storage answers"
        )


def _body(text: str, access: Access) -> str:
    if not text.strip():
        return "an empty reply"
    if not text.lstrip().startswith("<"):
        return f'"{excerpt(text, access)}"'
    title = re.search(r"(?i)<title>([^<]+)</title>", text[:10_000])
    return "an HTML page" + (f' ("{excerpt(html.unescape(title[1]), access)}")' if title else "")


def excerpt(text: str, access: Access) -> str:
    """Words from the other end. They are redacted first, since a cut could split a secret."""
    return one_line(access.redact(text), 200)


@contextmanager
def expecting(what: str) -> Iterator[None]:
    """Around code that takes a successful reply apart."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
        raise ServerError(f"the server's reply is not {what}. {_CHECK_URL}") from None
