"""The proxy's memory, when what it would keep does not fit."""

import asyncio
import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import aiohttp

from planner.ir.time import HOUR, SECOND
from scripts.benchmarks.serving import stand

_PANELS = ("rate(requests_total[5m])", "sum by (shard) (rate(requests_total[5m]))")
_RULES = ("sum(rate(requests_total[2h]))", "max(max_over_time(requests_total[2h]))")


async def memory(
    server: str, series: int = 200, megabytes: int = 150, tenants: int = 6
) -> dict[str, Any]:
    """The same requests from several tenants at once, on `series` and on ten times as many."""
    figures: dict[str, Any] = {"limit MB": megabytes, "wrong": 0}
    for count in (series, 10 * series):
        with TemporaryDirectory() as name, stand.start_server(server, Path(name)) as upstream:
            now = int(time.time()) // 60 * 60
            stored = [
                {"__name__": "requests_total", "shard": str(n % 20), "instance": f"host-{n}"}
                for n in range(count)
            ]
            stand.push_regular(upstream, stored, now * SECOND - 3 * HOUR, now * SECOND, 30 * SECOND)
            queries = [{"promql": text, "every": "30s"} for text in _PANELS + _RULES]
            (file := Path(name, "workload.json")).write_text(json.dumps({"queries": queries}))
            asked = [
                {"query": q, "start": now - 3660, "end": now - 60, "step": 60} for q in _PANELS
            ]
            asked += [{"query": query, "time": now - 60} for query in _RULES]
            with stand.start_proxy([file], upstream.url, f"--max-memory={megabytes}MB") as proxy:
                async with aiohttp.ClientSession() as client:
                    expected = [await stand.ask(client, upstream.url, request) for request in asked]
                    arguments = proxy.url, asked, expected
                    wrong = await asyncio.gather(*(_tenant(n, *arguments) for n in range(tenants)))
                    figures[f"{count} series"] = await stand.counters(client, proxy)
                figures[f"peak MB at {count}"] = stand.peak_megabytes(proxy.process.pid)
                figures["wrong"] += sum(wrong)
    return figures


async def _tenant(
    number: int, url: str, asked: list[dict[str, Any]], expected: list[stand.Reply]
) -> int:
    async with aiohttp.ClientSession(headers={"X-Scope-OrgID": str(number)}) as client:
        pairs = [*zip(asked, expected, strict=True)] * 2
        return sum([not (await stand.ask(client, url, one)).same_as(right) for one, right in pairs])
