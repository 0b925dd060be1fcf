"""vmalert, with and without the proxy."""

import asyncio
import json
import math
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import aiohttp

from planner.checking.servers import Server, victoria_metrics
from planner.ir.time import MINUTE
from scripts.benchmarks.serving import stand
from scripts.benchmarks.serving.soak import HISTORY, RULES, Feed

_ALERTS = {
    "Busy": "sum by (job) (increase(requests_total[20m])) > 100",
    "Uneven": "topk(1, avg_over_time(memory_bytes[30m] offset 1m)) > 0",
    "Never": "rate(requests_total[15m]) > 1000",
}


async def ruler(server: str, evaluations: int = 30) -> dict[str, Any]:
    """Two rulers evaluate one group every second, and write to a third server. The data is all
    there beforehand, and they look back 45 s, so that both are asking about the same samples."""
    rules = [{"record": f"rule:{number}", "expr": text} for number, text in enumerate(RULES)]
    rules += [{"alert": name, "expr": text} for name, text in _ALERTS.items()]
    with TemporaryDirectory() as name, ExitStack() as stack:
        folder, now = Path(name), time.time_ns() // 10**6
        (file := folder / "rules.json").write_text(
            json.dumps({"groups": [{"name": "all", "interval": "1s", "rules": rules}]})
        )
        (facts := folder / "facts.yaml").write_text("source_defaults: {sample_interval: 2s}")
        (folder / "written").mkdir()
        upstream = stack.enter_context(stand.start_server(server, folder))
        written = stack.enter_context(victoria_metrics(folder / "written"))
        upstream.push(Feed(now - HISTORY, Random(1)).until(now + 10 * MINUTE, 1500))
        proxy = stack.enter_context(stand.start_proxy([file, facts], upstream.url, "--lateness=1m"))
        for way, url in (("direct", upstream.url), ("served", proxy.url)):
            flags = {
                "rule": file,
                "datasource.url": url,
                "datasource.lookback": "45s",
                "remoteWrite.url": written.url,
                "remoteWrite.flushInterval": "200ms",
                "notifier.url": written.url,
                "external.label": f"way={way}",
                "external.url": "http://127.0.0.1",
                "httpListenAddr": "127.0.0.1:0",
            }
            command = ["vmalert", *(f"-{flag}={value}" for flag, value in flags.items())]
            stack.callback(
                stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL)).kill
            )
        deadline, common = time.monotonic() + 120 + 4 * evaluations, set()
        while len(common) <= evaluations and time.monotonic() < deadline:
            await asyncio.sleep(1)
            direct, served = _written(written, "direct"), _written(written, "served")
            common = set.intersection(
                *({t for (labels, t) in own if "rule:0" in labels} for own in (direct, served))
            )
        async with aiohttp.ClientSession() as client:
            own = await stand.counters(client, proxy)

    times = sorted(common)[:-1]  # The last may be written only in part.
    places = [place for place in {*direct, *served} if place[1] in times and "rule:" in place[0]]
    firing = [{labels for labels, _ in own if '"ALERTS"' in labels} for own in (direct, served)]
    return {
        "evaluations": len(times),
        "recorded values": len(places),
        "alerts firing": len(firing[0]),
        "wrong": len(firing[0] ^ firing[1])
        + sum(
            not math.isclose(direct.get(place, math.nan), served.get(place, math.nan), rel_tol=1e-9)
            for place in places
        ),
        "counters": own,
    }


def _written(server: Server, way: str) -> dict[tuple[str, int], float]:
    server.client.get("/internal/force_flush")
    reply = server.client.get("/api/v1/export", params={"match[]": f'{{way="{way}"}}'})
    return {
        (json.dumps({**series["metric"], "way": ""}, sort_keys=True), time): value
        for series in map(json.loads, reply.text.replace("NaN", "null").splitlines())
        for time, value in zip(series["timestamps"], series["values"], strict=True)
        if value is not None
    }
