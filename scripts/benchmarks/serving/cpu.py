"""The CPU of proxy and upstream together, against the upstream's alone.

The proxy's clock is set to each request's time, so the newest five minutes are never settled, and
a run of an hour pays for one expiry. Requests go one at a time, so none shares a flight.
"""

import asyncio
import json
import os
import time
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import aiohttp
import yaml

from planner.checking.servers import Server
from planner.ir.time import DAY, HOUR, MINUTE, SECOND
from scripts.benchmarks.serving import stand

Round = Sequence[tuple[int, dict[str, Any]]]
"""Requests, each with the time at which it is sent."""

SLOTH = str(
    Path(os.environ.get("PLANNER_REAL_FILES", "../shared/real"), "rules/sloth/getting-started.yml")
)
_COUNTER = "http_request_duration_seconds_count"
_PANELS = (
    f'sum by (code) (rate({_COUNTER}{{job="$job"}}[5m]))',
    f'sum(rate({_COUNTER}{{job="$job",code=~"5.."}}[5m]))'
    f' / sum(rate({_COUNTER}{{job="$job"}}[5m]))',
    f'topk(5, sum by (instance) (rate({_COUNTER}{{job="$job"}}[$__rate_interval])))',
    'max by (instance) (memory_bytes{job="$job"})',
)
_FORWARDED, _COMPARED = 200, 100


async def rules(
    server: str, series: int = 200, days: float = 3.0, minutes: int = 60, file: str = SLOTH
) -> dict[str, Any]:
    """Every rule of Sloth's example, each minute. `days` of requests are stored, and ten times as
    long of the ratio that the 30-day rule reads."""
    text = Path(file).read_text()
    listed = [rule for group in yaml.safe_load(text)["groups"] for rule in group["rules"]]
    start = _start()
    times = range(start + 17 * SECOND, start + (minutes + 1) * MINUTE, MINUTE)
    rounds = [[(t, {"query": rule["expr"], "time": t / SECOND}) for rule in listed] for t in times]
    history = round(days * DAY) + HOUR
    recorded = [{"__name__": r["record"], **r["labels"]} for r in listed if "record" in r]
    stored = [
        (recorded[:1], start - 10 * history, MINUTE),
        (recorded[1:], start - HOUR, MINUTE),
        (_series(_COUNTER, series), start - history, 15 * SECOND),
    ]
    return await _measure(server, stored, "rules.yml", text, rounds)


async def dashboard(
    server: str, series: int = 200, hours: int = 6, viewers: int = 10, minutes: int = 60
) -> dict[str, Any]:
    """Four panels, which each viewer refreshes every minute at a moment of their own."""
    start, step = _start(), max(15, hours * 5)
    rounds = [
        [
            (now, {"query": query, "start": end - hours * 3600, "end": end, "step": step})
            for viewer in range(viewers)
            for now in [start + minute * MINUTE + viewer * MINUTE // viewers]
            for end in [now // SECOND // step * step]
            for panel in _PANELS
            for query in [panel.replace("$job", "myservice").replace("$__rate_interval", "1m")]
        ]
        for minute in range(minutes + 1)
    ]
    model = {
        "uid": "service",
        "refresh": "1m",
        "time": {"from": f"now-{hours}h", "to": "now"},
        "templating": {"list": [{"name": "job", "type": "query"}]},
        "panels": [
            {"id": number, "type": "timeseries", "targets": [{"refId": "A", "expr": panel}]}
            for number, panel in enumerate(_PANELS, 1)
        ],
    }
    both = _series(_COUNTER, series) + _series("memory_bytes", series)
    stored = [(both, start - (hours + 4) * HOUR, 15 * SECOND)]
    return await _measure(server, stored, "dashboard.json", json.dumps(model), rounds)


def _start() -> int:
    return (int(time.time()) // 86_400 - 1) * DAY + 12 * HOUR + 40 * MINUTE


def _series(metric: str, count: int) -> list[dict[str, str]]:
    codes = ("200", "200", "201", "204", "301", "304", "400", "404", "429", "500")
    return [
        {
            "__name__": metric,
            "job": "myservice",
            "instance": f"host-{n // 10}",
            "code": codes[n % 10],
        }
        | {"handler": f"/api/{n % 2}"}
        for n in range(count)
    ]


async def _measure(
    server: str, stored: Sequence[stand.Stored], name: str, text: str, rounds: Sequence[Round]
) -> dict[str, Any]:
    end = rounds[-1][-1][0] + MINUTE
    with (
        TemporaryDirectory() as folder,
        stand.loaded(server, Path(folder), stored, end) as upstream,
    ):
        (file := Path(folder, name)).write_text(text)
        return await _rounds(upstream, file, rounds)


async def _rounds(upstream: Server, file: Path, rounds: Sequence[Round]) -> dict[str, Any]:
    """The first round warms up. Alone, the upstream costs the same in each, so it has a few."""
    every = max(1, len(rounds) * len(rounds[0]) // _COMPARED)
    clock = file.with_name("clock")
    stand.set_clock(clock, rounds[0][0][0])
    with stand.start_proxy([file], upstream.url, clock=clock) as proxy:
        async with aiohttp.ClientSession() as client:

            async def run(
                url: str, chosen: Sequence[Round]
            ) -> tuple[list[stand.Reply], float, float]:
                """The replies, and the CPU milliseconds for each round in upstream and proxy."""
                pids, replies = (upstream.pid, proxy.process.pid), []
                before = [stand.cpu_seconds(pid) for pid in pids]
                for now, parameters in (request for requests in chosen for request in requests):
                    stand.set_clock(clock, now)
                    replies.append(await stand.ask(client, url, parameters))
                spent = (
                    stand.cpu_seconds(pid) - was for pid, was in zip(pids, before, strict=True)
                )
                return replies, *(1000 * seconds / len(chosen) for seconds in spent)

            await run(upstream.url, [rounds[0][:20]])
            began = stand.cpu_seconds(upstream.pid) + stand.cpu_seconds(proxy.process.pid)
            await run(proxy.url, rounds[:1])
            while (await stand.counters(client, proxy)).get("planner_warming_queries"):
                await asyncio.sleep(0.2)
            warm_up = stand.cpu_seconds(upstream.pid) + stand.cpu_seconds(proxy.process.pid) - began
            served, in_upstream, in_proxy = await run(proxy.url, rounds[1:])
            direct, alone, _ = await run(upstream.url, rounds[1::every])
            own = await stand.counters(client, proxy)
            other = [[(rounds[-1][-1][0], {"query": "vector(7)"})]] * _FORWARDED
            passed, _, forwarding = await run(proxy.url, other)
            unproxied, *_ = await run(upstream.url, other)
            peak = stand.peak_megabytes(proxy.process.pid)

    size = len(rounds[0])
    compared = [reply for n, reply in enumerate(served) if n // size % every == 0]
    ties = cycle("topk" in parameters["query"] for _, parameters in rounds[0])
    return {
        "CPU ratio": round((in_upstream + in_proxy) / alone, 3),
        "CPU ms a round": {
            "alone": round(alone),
            "upstream": round(in_upstream),
            "proxy": round(in_proxy),
        },
        "warm-up, in rounds alone": round(1000 * warm_up / alone, 1),
        "wall ms a round": {
            name: round(1000 * size * sum(reply.seconds for reply in replies) / len(replies))
            for name, replies in (("alone", direct), ("served", served))
        },
        "forwarding adds, ms": {
            "CPU": round(forwarding, 2),
            "median wall": round(1000 * (_median(passed) - _median(unproxied)), 2),
        },
        "proxy's peak MB": peak,
        "from the plan": round(sum(reply.source == "plan" for reply in served) / len(served), 3),
        "compared": len(direct),
        "wrong": sum(not a.same_as(b, next(ties)) for a, b in zip(compared, direct, strict=True)),
        "counters": own,
    }


def _median(replies: Sequence[stand.Reply]) -> float:
    return median(reply.seconds for reply in replies)
