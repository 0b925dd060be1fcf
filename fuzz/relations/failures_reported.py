"""A server that refuses, fails or answers in part gives no facts, and no password is shown."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Thread
from typing import Any

from fuzz.engines import RealEngine
from fuzz.relations.complaints import Complaint, first_complaint
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.trial import Trial
from fuzz.strategies.replies import PASSWORD
from planner.errors import InputError
from planner.importers import load_document
from planner.ir.time import DAY, MINUTE

_NO_SERIES = {"status": "success", "data": {"resultType": "vector", "result": []}}


@dataclass(frozen=True, slots=True)
class _StandIn:
    """It gives the replies in turn, and then says that no series match."""

    url: str
    replies: list[Mapping[str, Any]]
    requests: list[tuple[str, Mapping[str, str]]]


@contextmanager
def _open() -> Iterator[_StandIn]:
    from http.server import BaseHTTPRequestHandler, HTTPServer

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            stand_in.requests.append((self.path, dict(self.headers)))
            reply = stand_in.replies.pop(0) if stand_in.replies else {"status": 200}
            body = reply.get("body", _NO_SERIES)
            self.send_response(reply["status"])
            self.send_header("Retry-After", str(reply.get("wait", 0)))
            self.send_header("Location", f"/sign-in?password={PASSWORD}")
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        stand_in = _StandIn(f"127.0.0.1:{server.server_port}", [], [])
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield stand_in
        finally:
            server.shutdown()


_STAND_IN = RealEngine("a stand-in for a failing server", _open)


def _check(trial: Trial) -> Outcome | None:
    if (server := trial.engine(_STAND_IN)) is None:
        return None
    return first_complaint(
        c for attempt in trial.case.extra["attempts"] for c in _complaints(server, attempt)
    )


def _complaints(server: _StandIn, attempt: Mapping[str, Any]) -> Iterator[Complaint]:
    from planner.backends.prometheus.stats.access import access_to
    from planner.backends.prometheus.stats.measuring import Period, survey
    from planner.backends.prometheus.stats.wanted import wanted_of

    server.replies[:], server.requests[:] = attempt["replies"], []
    wanted, _ = wanted_of(load_document({"queries": [{"promql": "up"}]}), None)
    try:
        access = access_to(attempt["url"].replace("HOST", server.url), attempt["environment"])
        asked = survey(
            wanted,
            access,
            Period(DAY, MINUTE),
            timeout=MINUTE,
            concurrency=1,
            progress=lambda *_: None,
        )
        said, failed = " ".join(asyncio.run(asked).warnings), False
    except InputError as error:
        said, failed = str(error), True
    detail = f"After {len(server.requests)} requests it says {said!r}, for {attempt}."
    if failed != attempt["fails"]:
        yield "a sound reply is refused" if failed else "a failure passes for facts", detail
    if PASSWORD in said:
        yield "a password is shown", detail
    if attempt["says"] not in said:
        yield "the cause is not told", detail
    if len(server.requests) != attempt["requests"]:
        yield "a request is repeated too seldom or too often", detail
    for path, headers in server.requests:
        sent = {name: headers.get(name) for name in attempt["headers"]}
        if sent != attempt["headers"] or not path.startswith(attempt["path"]):
            yield "a request is wrong", f"It is {path}, with {sent}. {detail}"


FAILURES_REPORTED = Relation(
    "failures-reported",
    "A server that fails or answers in part gives `planner stats` no facts, and shows no password.",
    _check,
    searches=False,
    generators=("failing-servers",),
)
