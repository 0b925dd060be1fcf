"""A client's request, as far as it is surely understood."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import TypeAlias

from planner.backends.serve.errors import DeclinedError, Reason

Pairs: TypeAlias = tuple[tuple[str, str], ...]

INSTANT, RANGE = "/api/v1/query", "/api/v1/query_range"
FORM = "application/x-www-form-urlencoded"
HOP_BY_HOP = frozenset({
    "connection", "expect", "host", "keep-alive", "proxy-authenticate", "proxy-authorization",
    "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade",
})  # fmt: skip
_OF_THE_BODY = frozenset({"accept", "accept-encoding", "content-length", "content-type"})
_NO_IDENTITY = frozenset({
    "accept-language", "b3", "baggage", "cache-control", "fromalert", "idempotency-key", "pragma",
    "priority", "referer", "sec-fetch-dest", "sec-fetch-mode", "sec-fetch-site", "traceparent",
    "tracestate", "uber-trace-id", "user-agent", "x-amzn-trace-id", "x-b3-parentspanid",
    "x-b3-sampled", "x-b3-spanid", "x-b3-traceid", "x-cache-skip", "x-correlation-id",
    "x-dashboard-title", "x-dashboard-uid", "x-grafana-from-expr", "x-grafana-request-id",
    "x-panel-id", "x-panel-plugin-id", "x-panel-title", "x-query-group-id", "x-request-id",
    "x-rule-folder", "x-rule-name", "x-rule-source", "x-rule-type", "x-rule-uid", "x-rule-version",
})  # fmt: skip
"""Headers that are known to say nothing of who asks. Any other may carry a credential or tenant."""

_OF_THE_QUERY = frozenset({"query", "time", "start", "end", "step", "timeout"})
_OF_THE_DATA = frozenset({
    "dedup", "deny_partial_response", "extra_filters", "extra_filters[]", "extra_label",
    "lookback_delta", "nocache", "partial_response", "replicaLabels[]", "storeMatch[]",
})  # fmt: skip
"""They mean the same for any part of a query, so they go with each fetch, and key the state."""
_OF_EACH_STEP = frozenset({"engine", "max_lookback", "max_source_resolution", "round_digits"})
"""They hold for steps that the upstream computes, but would not for a window made of panes."""
_MISREAD = re.compile(r";|%(?![0-9a-fA-F]{2})")
"""Go and Python differ over these."""


@dataclass(frozen=True, slots=True)
class Request:
    path: str
    method: str
    headers: Pairs = field(repr=False)
    """Those that go with each fetch."""
    own: Mapping[str, str]
    """The query, its times and its timeout."""
    in_url: Pairs = field(repr=False)
    in_body: Pairs = field(repr=False)
    """The other parameters stay where they came, since a gateway may look in only one place."""
    scope: bytes = field(repr=False)
    """A digest of all that may decide what the client sees. State is never shared across two."""

    @property
    def ranged(self) -> bool:
        return self.path == RANGE

    @property
    def nocache(self) -> bool:
        """As VictoriaMetrics reads it."""
        given = (value for name, value in (*self.in_body, *self.in_url) if name == "nocache")
        return next(given, "").lower() not in ("", "0", "f", "false", "no")


def end_to_end(headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """The headers that a proxy passes on."""
    pairs = list(headers)
    listed = ",".join(value for name, value in pairs if name.lower() == "connection")
    dropped = HOP_BY_HOP.union(name.strip() for name in listed.lower().split(","))
    return [(name, value) for name, value in pairs if name.lower() not in dropped]


def read_request(
    method: str,
    path: str,
    query_string: str,
    headers: Iterable[tuple[str, str]],
    body: bytes,
    shared_headers: Collection[str] = (),
) -> Request:
    """Raises `DeclinedError` for anything that an upstream might take in another way."""
    passed = end_to_end(headers)
    named = {name.lower(): value.lower() for name, value in passed}
    is_form = method == "POST" and named.get("content-type", "").partition(";")[0].strip() == FORM
    if (
        (body and not is_form)
        or "content-encoding" in named
        or "no-store" in named.get("cache-control", "")
        or not named.get("accept", "*/*").startswith(("application/json", "*/*"))
    ):
        raise DeclinedError(Reason.PARAMETERS)

    in_url, in_body = _pairs(query_string), _pairs(body.decode("latin-1"))
    own = [pair for pair in in_url + in_body if pair[0] in _OF_THE_QUERY]
    others = [tuple(p for p in pairs if p[0] not in _OF_THE_QUERY) for pairs in (in_url, in_body)]
    known = _OF_THE_DATA | _OF_EACH_STEP if path == RANGE else _OF_THE_DATA
    if (
        len(parameters := dict(own)) < len(own)
        or "query" not in parameters
        or any(name not in known for pairs in others for name, _ in pairs)
    ):
        raise DeclinedError(Reason.PARAMETERS)

    sent = tuple(pair for pair in passed if pair[0].lower() not in _OF_THE_BODY)
    identity = [
        (lower, value)
        for name, value in sent
        if (lower := name.lower()) not in _NO_IDENTITY and lower not in shared_headers
    ]
    identity.sort(key=lambda pair: pair[0])  # Of a repeated header, the order may matter.
    scope = blake2b(ascii((identity, others)).encode(), digest_size=32).digest()
    return Request(path, method, sent, parameters, others[0], others[1], scope)


def _pairs(text: str) -> Pairs:
    if not text.isascii() or _MISREAD.search(text):
        raise DeclinedError(Reason.PARAMETERS)
    try:
        fields = (field.partition("=") for field in text.split("&") if field)
        return tuple([(_unescaped(name), _unescaped(value)) for name, _, value in fields])
    except ValueError:
        raise DeclinedError(Reason.PARAMETERS) from None


def _unescaped(text: str) -> str:
    """As `unquote_plus`, in a twentieth of the time.

    >>> _unescaped("a+%2B%5C%c3%a9\\\\n")
    'a +\\\\é\\\\n'
    """
    escaped = text.replace("+", " ").replace("\\", "%5C").replace("%", "\\x")
    return escaped.encode().decode("unicode_escape").encode("latin-1").decode()
