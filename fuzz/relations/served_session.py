"""A case's requests, sent to a proxy and to its upstream while samples arrive.

The proxy's clock is the case's own, so hours pass in a moment. Replies are read and compared here
with none of the proxy's code.
"""

import asyncio
import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import aiohttp
import numpy as np

from fuzz.case import Case
from fuzz.strategies.requests import METRICS
from planner.backends.prometheus.stats.access import access_to
from planner.backends.serve.errors import Reason
from planner.backends.serve.planning import plan_routes
from planner.backends.serve.proxy import Proxy, Settings
from planner.backends.serve.server import SOURCE, listening
from planner.backends.serve.upstream import connect
from planner.checking.servers import Server
from planner.importers import load_document
from planner.ir.time import HOUR, MINUTE, SECOND
from planner.optimizer.pipeline import Planner
from planner.runtime.labels import Labels, label_set
from planner.runtime.samples import Samples

_BEGINNING = 1_699_930_800 * SECOND
_HISTORY, _LENGTH = 2 * HOUR + 20 * MINUTE, 4 * HOUR
_BOUNDS = {"0.1": 0.3, "1": 0.8, "+Inf": 1.0}
_CHOOSES = re.compile(r"topk|bottomk|limit")


@dataclass(slots=True)
class Tally:
    planned: int = 0
    nonempty: int = 0
    fault: tuple[str, str] | None = None


def play(case: Case, server: Server, prefix: str) -> Tally:
    return asyncio.run(_play(case, server, prefix))


async def _play(case: Case, server: Server, prefix: str) -> Tally:
    extra, tally, now = case.extra, Tally(), _BEGINNING + _HISTORY
    names = re.compile(rf"\b({'|'.join(METRICS)})\b")
    texts = {q["id"]: names.sub(rf"{prefix}\1", q["promql"]) for q in case.workload["queries"]}
    if not texts:
        return tally
    entries = [{**query, "promql": texts[query["id"]]} for query in case.workload["queries"]]
    workload = load_document({**case.workload, "queries": entries})
    # As if `a` were the value of a dashboard's variable.
    variable = [
        replace(q, text=q.text.replace('job="a"', 'job="${job}"')) for q in workload.queries
    ]
    workload = replace(workload, queries=tuple(variable))
    routes = plan_routes(workload, Planner())

    read = {name for text in texts.values() for name in METRICS if prefix + name in text}
    arrivals = _Arrivals(extra, prefix, read)
    settings = Settings(
        extra["lateness"], extra["expiry"], extra["memory"], 0.0, patience=600, clock=lambda: now
    )
    async with (
        connect(access_to(server.url, {}), extra["memory"] // 8) as upstream,
        listening(proxy := Proxy(routes, upstream, settings), "127.0.0.1", 0) as port,
        aiohttp.ClientSession() as client,
    ):
        for request in (request for request in extra["requests"] if request["query"] in texts):
            now += request["after"]
            if len((arrived := arrivals.until(now)).times):
                server.push(arrived)
            method, path, options = _message(request, texts[request["query"]], now)
            copies = range(3 if request["variant"] == "burst" else 1)
            urls = [*(f"http://127.0.0.1:{port}" for _ in copies), server.url]
            *ours, theirs = await asyncio.gather(
                *(_send(client, method, url + path, options) for url in urls)
            )
            for reply in ours:
                tally.planned += reply.source == "plan"
                tally.nonempty += reply.source == "plan" and bool(reply.points)
                cause = _difference(reply, theirs)
                if cause and not _may_choose(reply, theirs, request, texts):
                    tally.fault = "a reply is not the upstream's", cause
            if proxy.counters.mismatches:
                tally.fault = "the proxy's own check found a wrong answer", ""
            if proxy.counters.forwarded[Reason.INTERNAL_ERROR]:
                tally.fault = "the proxy had an internal error", ""
            if tally.fault:
                sent = f"At {now / SECOND}, {method} {path} {options}".replace(prefix, "")
                tally.fault = tally.fault[0], f"{sent}: {tally.fault[1].replace(prefix, '')}"
                break
        async with client.get(f"http://127.0.0.1:{port}/metrics") as page:
            if f'{{source="plan"}} {tally.planned}\n' not in await page.text():
                tally.fault = tally.fault or ("/metrics miscounts the answers from the plan", "")
    return tally


class _Arrivals:
    """Each series' samples reach the server in order, late by a share of the lateness."""

    def __init__(self, extra: Mapping[str, Any], prefix: str, metrics: set[str]) -> None:
        rows = list(_all_series(extra["series"], prefix, metrics))
        self._labels = [labels for labels, *_ in rows]
        empty = np.empty(0, dtype=np.int64)
        self._series = np.concatenate([empty, *(np.full(len(r[2]), n) for n, r in enumerate(rows))])
        self._times, self._values, stale = (
            np.concatenate([empty, *(row[column] for row in rows)]) for column in (2, 3, 4)
        )
        self._stale = stale.astype(bool)
        delays = np.array([row[1] * extra["lateness"] for row in rows])
        self._due, self._reached = self._times + delays[self._series], 0

    def until(self, now: int) -> Samples:
        new, self._reached = (self._due > self._reached) & (self._due <= now), now
        columns = self._series, self._times, self._values.astype(float), self._stale
        samples = Samples.gather(self._labels, *(column[new] for column in columns))
        return samples.only(samples.counts > 0)


def _all_series(
    shapes: Mapping[str, Mapping[str, Any]], prefix: str, metrics: set[str]
) -> Iterator[tuple[Labels, float, Any, Any, Any]]:
    for number, (name, shape) in enumerate(shapes.items()):
        job, zone = name.split()
        ticks = np.arange(_LENGTH // shape["interval"])
        wobble = np.sin(ticks * (12.9898 + number)) * 43758.5453 % 1
        times = _BEGINNING + shape["phase"] + ticks * shape["interval"]
        times += (wobble * shape["jitter"]).astype(np.int64)
        rises, gauge = np.floor(wobble * 9), np.round(wobble * 100 - 20, 2)
        kept, stale = np.ones(len(ticks), dtype=bool), np.zeros(len(ticks), dtype=bool)
        falls = []
        for kind, minute, minutes in shape["events"]:
            lo, hi = times.searchsorted(_BEGINNING + np.array([minute, minute + minutes]) * MINUTE)
            match kind:
                case "gap" | "marked gap":
                    kept[lo:hi] = False
                    kept[lo] = stale[lo] = kind == "marked gap"
                case "reset" | "dip":
                    falls.append((lo, 1 if kind == "reset" else 0.05))
                case "level":
                    rises[lo:hi], gauge[lo:hi] = 0, 1
                case _:
                    gauge[lo] = float(kind)
        counter = shape["start"] + rises.cumsum()
        for at, share in sorted(falls):
            counter[at:] -= np.floor(counter[at - 1] * share) if at else 0
        columns = {"requests_total": counter, "latency": gauge, "queue_depth": rises}
        for metric in sorted(metrics):
            for bound, share in _BOUNDS.items() if metric == "duration_bucket" else [("", 1.0)]:
                values = columns.get(metric, np.floor(counter * share))
                labels = {"__name__": prefix + metric, "job": job, "zone": zone, "le": bound}
                yield label_set(labels), shape["late"], times[kept], values[kept], stale[kept]


def _message(request: Mapping[str, Any], text: str, now: int) -> tuple[str, str, dict[str, Any]]:
    variant, end = request["variant"], now - request["ago"]
    end -= end % MINUTE * request["on_a_minute"]
    path, times, more = "/api/v1/query", {"time": end}, []
    if step := request.get("step"):
        end -= end % step * request["aligned"]
        times = {"start": end - step * request["steps"], "end": end}
        path, more = "/api/v1/query_range", [("step", str(step / SECOND))]
    written = {name: f"{time / SECOND:.3f}" for name, time in times.items()}
    match variant:
        case "rfc3339":
            moments = {n: datetime.fromtimestamp(time / SECOND, UTC) for n, time in times.items()}
            written = {name: moment.isoformat() for name, moment in moments.items()}
        case "bad time":
            written = dict.fromkeys(written, "soon")
        case "duration" if step:
            more = [("step", f"{step}ms")]
        case "too many steps" if step:
            more = [("step", "0.001")]
        case "spaced":
            text = f"  {text}\n"
        case "other value":
            text = text.replace('job="a"', 'job="b"')
        case "other query":
            text = f"count({text}"
        case "other path":
            path, more = "/api/v1/label/nothing/values", []
        case "step" if not step:
            more = [("step", "15s")]
        case _:
            more += {
                "timeout": [("timeout", "1m")],
                "nocache": [("nocache", "1")],
                "extra label": [("extra_label", "zone=a")],
                "unknown parameter": [("limit", "1")],
                "repeated parameter": [("query", "1")],
            }.get(variant, [])
    method = "GET" if variant in ("get", "other path") else "POST"
    parameters = [("query", text), *written.items(), *more]
    headers = {"tenant": {"X-Scope-OrgID": "other"}, "no store": {"Cache-Control": "no-store"}}
    return (
        method,
        path,
        {"params" if method == "GET" else "data": parameters, "headers": headers.get(variant)},
    )


@dataclass(frozen=True, slots=True)
class _Reply:
    status: int
    source: str
    kind: str
    points: Mapping[tuple[str, float], float]


async def _send(
    client: aiohttp.ClientSession, method: str, url: str, options: Mapping[str, Any]
) -> _Reply:
    async with client.request(method, url, **options) as response:
        envelope = json.loads(await response.read())
    match envelope:
        case {"data": {"resultType": "vector" | "matrix" as kind, "result": rows}}:
            points = {
                (json.dumps(row["metric"], sort_keys=True), time): float(value)
                for row in rows
                for time, value in row.get("values") or [row["value"]]
            }
        case _:
            kind, points = json.dumps(envelope.get("data") or envelope.get("errorType")), {}
    return _Reply(response.status, response.headers.get(SOURCE, ""), kind, points)


def _difference(ours: _Reply, theirs: _Reply) -> str | None:
    if (ours.status, ours.kind) != (theirs.status, theirs.kind):
        return (
            f"{ours.status} {ours.kind} from {ours.source}, and not {theirs.status} {theirs.kind}"
        )
    for place in sorted(ours.points.keys() | theirs.points.keys()):
        one, other = ours.points.get(place), theirs.points.get(place)
        if repr(one) != repr(other) and (
            one is None
            or other is None
            or not math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-11)
        ):
            return f"{place} is {one} from {ours.source}, and not {other}"
    return None


def _may_choose(
    ours: _Reply, theirs: _Reply, request: Mapping[str, Any], texts: Mapping[str, str]
) -> bool:
    """The server breaks ties in `topk` differently from one request to the next."""

    def values(reply: _Reply) -> list[tuple[float, str]]:
        return sorted((time, f"{value:.9g}") for (_, time), value in reply.points.items())

    chooses = bool(_CHOOSES.search(texts[request["query"]]))
    return chooses and ours.kind == theirs.kind and values(ours) == values(theirs)
