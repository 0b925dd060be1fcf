"""Concurrent clients, on the real clock, while samples arrive."""

import asyncio
import json
import time
from collections import Counter
from contextlib import ExitStack, suppress
from itertools import product
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import aiohttp
import httpx
import numpy as np

from planner.ir.time import MINUTE, SECOND
from planner.runtime.labels import label_set
from planner.runtime.samples import Samples
from scripts.benchmarks.serving import stand

INTERVAL, LATENESS, HISTORY = 2 * SECOND, 10 * SECOND, 45 * MINUTE
PANELS = (
    "sum by (job) (rate(requests_total[1m]))",
    'sum(rate(requests_total{code="500"}[2m])) / sum(rate(requests_total[2m]))',
    'memory_bytes{job="a"}',
    "max by (job) (max_over_time(memory_bytes[5m]))",
    "sum(increase(requests_total[5m]))",
)
RULES = (
    'sum(rate(requests_total{code="500"}[30m])) / sum(rate(requests_total[30m]))',
    "sum by (job) (increase(requests_total[20m]))",
    "rate(requests_total[15m]) > 1",
    "avg_over_time(memory_bytes[30m])",
    "max by (job) (max_over_time(memory_bytes[20m] offset 1m))",
)
_UNPLANNED = "count(memory_bytes)"


class Feed:
    """Series that reset, pause with or without a marker, and deliver their samples late."""

    def __init__(self, start: int, random: Random) -> None:
        names = product(("requests_total", "memory_bytes"), "ab", ("200", "500"), "123")
        keys = ("__name__", "job", "code", "instance")
        self._labels = [label_set(dict(zip(keys, name, strict=True))) for name in names]
        self._next = [start + random.randrange(INTERVAL) for _ in self._labels]
        self._totals = [0.0] * len(self._labels)
        self._random = random

    def until(self, now: int, rarity: int) -> Samples:
        """One sample in `rarity` is a reset, and as many begin a pause."""
        random, rows = self._random, []
        for series, labels in enumerate(self._labels):
            due = now - (random.randrange(LATENESS // 2) if series % 3 == 0 else 0)
            while (at := self._next[series]) <= due:
                self._next[series] += INTERVAL
                self._totals[series] += (rise := random.randrange(10))
                if not (event := random.randrange(rarity)):
                    self._totals[series] = rise
                elif event == 1:
                    self._next[series] += INTERVAL * random.choice((3, 10, 45, 200))
                value = self._totals[series] if "total" in labels[0][1] else random.random()
                rows.append((series, at, value, event == 1 and random.random() < 0.5))
        columns = zip(*rows, strict=True) if rows else [()] * 4
        kinds = (np.int64, np.int64, np.float64, bool)
        samples = Samples.gather(self._labels, *map(np.array, columns, kinds))
        return samples.only(samples.counts > 0)


def _request(random: Random, victoria: bool) -> dict[str, Any]:
    now = time.time() - random.choice((0, 0, 0, 0, 3, 40, 200)) * random.random()
    # Otherwise VictoriaMetrics's own answer for the last 30 s depends on when it is asked.
    exactly = {"nocache": 1} if victoria else {}
    if random.random() < 0.5:
        query = _UNPLANNED if random.random() < 0.04 else random.choice(RULES)
        return {"query": query, "time": f"{now:.3f}", **exactly}
    step, span = random.choice(((15, 1800), (15, 900), (5, 600)))
    end = int(now) // step * step
    return {"query": random.choice(PANELS), "start": end - span, "end": end, "step": step}


async def soak(
    server: str, requests: int = 10_000, clients: int = 8, restarts: int = 0, seed: int = 1
) -> dict[str, Any]:
    """Each request goes to the proxy and then to the upstream. With --restarts, each of the two is
    killed and started again that many times, in mid-load."""
    random, tally, wrong = Random(seed), Counter[str](), []
    feed, writing = Feed(_now() - HISTORY, Random(seed)), asyncio.Lock()
    with TemporaryDirectory() as name, ExitStack() as servers, ExitStack() as proxies:
        folder = Path(name)
        file = folder / "workload.json"
        file.write_text(json.dumps(workload()))
        upstream = servers.enter_context(stand.start_server(server, folder))
        upstream.push(feed.until(_now(), 1500))
        flags = [file], upstream.url, f"--lateness={LATENESS // SECOND}s"
        proxy = proxies.enter_context(stand.start_proxy(*flags))
        # The proxy is owed samples within the lateness, and this loop has been held up.
        upstream.push(feed.until(_now(), 1500))

        async def write() -> None:
            while True:
                await asyncio.sleep(1)
                async with writing:
                    tally["writes"] += 1
                    await asyncio.to_thread(upstream.push, feed.until(_now(), 150))
                    tally["writes"] += 1

        async def restart() -> None:
            nonlocal upstream, proxy
            for turn in range(2 * restarts):
                while tally["sent"] < requests * (turn + 1) // (2 * restarts + 1):
                    await asyncio.sleep(0.02)
                if turn % 2:
                    await asyncio.to_thread(proxies.close)
                    again = stand.start_proxy(*flags, port=httpx.URL(proxy.url).port)
                    proxy = await asyncio.to_thread(proxies.enter_context, again)
                    continue
                async with writing:
                    await asyncio.to_thread(servers.close)
                    again = stand.start_server(server, folder, httpx.URL(upstream.url).port)
                    upstream = await asyncio.to_thread(servers.enter_context, again)

        async def compare(client: aiohttp.ClientSession, parameters: dict[str, Any]) -> str:
            before = tally["writes"], _held_back(parameters, server)
            ours, theirs = [await stand.ask(client, s.url, parameters) for s in (proxy, upstream)]
            if ours.status != 200 or theirs.status != 200:
                return "error"
            if ours.same_as(theirs):
                return ours.source
            if before[0] % 2 or before != (tally["writes"], _held_back(parameters, server)):
                return "raced"
            wrong.append({**parameters, "source": ours.source})
            return "wrong"

        async def ask(client: aiohttp.ClientSession) -> None:
            while tally["sent"] < requests:
                tally["sent"] += 1
                parameters, outcome = _request(random, server != "prometheus"), "error"
                with suppress(aiohttp.ClientError):
                    outcome = await compare(client, parameters)
                    while outcome == "raced":  # The upstream has moved on between the two.
                        tally["asked again"] += 1
                        outcome = "error"
                        async with writing:
                            outcome = await compare(client, parameters)
                tally[outcome] += 1
                await asyncio.sleep(0.25 * (outcome == "error"))

        async with aiohttp.ClientSession() as client, asyncio.TaskGroup() as tasks:
            writer = tasks.create_task(write())
            await asyncio.gather(restart(), *(ask(client) for _ in range(clients)))
            async with writing:
                writer.cancel()
            own = await stand.counters(client, proxy)
    return {
        "from the plan": round(tally["plan"] / (requests - tally["error"]), 4),
        "errors": tally["error"],
        "asked again": tally["asked again"],
        "writes": tally["writes"] // 2,
        "wrong": wrong[:10] + ["and more"] * (len(wrong) > 10),
        "counters": own,
    }


def workload() -> dict[str, Any]:
    panels = [
        {"promql": text, "every": "5s", "range": {"span": "30m", "step": "15s"}} for text in PANELS
    ]
    rules = [{"promql": text, "every": "10s"} for text in RULES]
    return {
        "source_defaults": {"series": 12, "sample_interval": "2s"},
        # At VictoriaMetrics's own price, the shorter windows would be forwarded, and not tried.
        "deployment": {"unit_costs": {"read_sample": 1e-4}},
        "queries": panels + rules,
    }


def _held_back(parameters: dict[str, Any], server: str) -> int | None:
    """The step from which VictoriaMetrics repeats a value, as its data may be incomplete."""
    moves = server != "prometheus" and "step" in parameters
    return int(time.time() - 30) // parameters["step"] if moves else None


def _now() -> int:
    return time.time_ns() // 10**6
