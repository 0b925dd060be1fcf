"""A proxy in this process, with a gateway of the test's own between it and a real server."""

import asyncio
import json
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import cache, wraps
from typing import Any

import aiohttp
import numpy as np
import pytest
from aiohttp import web

from planner.backends.prometheus.stats.access import access_to
from planner.backends.serve.planning import plan_routes
from planner.backends.serve.proxy import Proxy, Settings
from planner.backends.serve.server import listening
from planner.backends.serve.upstream import connect
from planner.importers import load_document
from planner.optimizer.pipeline import Planner
from planner.runtime.labels import label_set
from planner.runtime.samples import Samples

NOW = 1_700_006_400
"""In seconds, and a multiple of an hour."""


def asynchronous(test):
    return wraps(test)(lambda *given, **named: asyncio.run(test(*given, **named)))


def series(name, times, values=None, **labels):
    """Times are in seconds from `NOW`. The values count up by default, and None is a marker."""
    values = range(len(times)) if values is None else values
    return Samples(
        (label_set({"__name__": name, **labels}),),
        np.array([0, len(times)]),
        np.array([round((NOW + time) * 1000) for time in times]),
        np.array(values, dtype=float),
        np.array([value is None for value in values]),
    )


def instant(query, time=0, **more):
    return {"query": query, "time": NOW + time, **more}


def ranged(query, start=-3600, end=0, step=60, **more):
    return {"query": query, "start": NOW + start, "end": NOW + end, "step": step, **more}


@cache
def routes(*queries, read_sample=1e-4):
    """A price that is given holds for either server."""
    entries = [
        {"metricsql" if "_share" in text else "promql": text, "every": "30s"} for text in queries
    ]
    deployment = {"lateness": "10s", "unit_costs": {"read_sample": read_sample}}
    facts = {"source_defaults": {"sample_interval": "1s"}, "deployment": deployment}
    workload = load_document({**facts, "queries": entries})
    return plan_routes(workload, Planner())


@dataclass
class Reply:
    status: int
    headers: Any
    body: bytes

    @property
    def source(self):
        return self.headers["X-Planner-Source"]

    @property
    def result(self):
        return json.loads(self.body)["data"]["result"]

    @property
    def points(self):
        return {
            (tuple(sorted(row["metric"].items())), time - NOW): float(value)
            for row in self.result
            for time, value in row.get("values") or [row["value"]]
        }


@dataclass
class Stand:
    """`gate(request, parameters)` may answer, or change the parameters. `edit` changes a reply."""

    server: Any
    client: aiohttp.ClientSession
    now: float = NOW
    seen: list = field(default_factory=list)
    gate: Any = None
    edit: Any = None
    proxy: Proxy = None
    url: str = ""
    gateway: Any = None

    async def relay(self, request):
        parameters = {**request.query, **await request.post()}
        self.seen.append((request, parameters))
        if self.gate and (answer := await self.gate(request, parameters)) is not None:
            return answer
        url = self.server.url + request.path.removeprefix("/prefix")
        async with self.client.post(url, data=parameters) as reply:
            body = await reply.read()
        if self.edit:
            body = json.dumps(self.edit(parameters, json.loads(body))).encode()
        return web.Response(status=reply.status, body=body, content_type="application/json")

    async def send(self, method, path, url=None, **options):
        async with self.client.request(method, (url or self.url) + path, **options) as reply:
            return Reply(reply.status, reply.headers, await reply.read())

    async def ask(self, parameters, url=None, **headers):
        path = "/api/v1/query_range" if "start" in parameters else "/api/v1/query"
        data = {name: str(value) for name, value in parameters.items()}
        return await self.send("POST", path, url, data=data, headers=headers)

    async def agreed(self, parameters):
        """The proxy's reply, which must be the server's own, and hold something."""
        ours, theirs = await self.ask(parameters), await self.ask(parameters, self.server.url)
        assert theirs.points
        assert ours.points == pytest.approx(theirs.points, rel=1e-11, nan_ok=True)
        assert not self.proxy.counters.mismatches
        return ours

    async def sources(self, *requests):
        return [(await self.agreed(parameters)).source for parameters in requests]


@asynccontextmanager
async def serving(server, *queries, largest=10**7, read_sample=1e-4, **settings):
    async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as client:
        stand = Stand(server, client)
        stand.gateway = runner = web.ServerRunner(web.Server(stand.relay))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        access = access_to(f"http://127.0.0.1:{runner.addresses[0][1]}/prefix", {})
        usual = Settings(check_share=0, patience=600, clock=lambda: round(stand.now * 1000))
        try:
            async with connect(access, largest) as upstream:
                planned = routes(*queries, read_sample=read_sample)
                stand.proxy = Proxy(planned, upstream, replace(usual, **settings))
                async with listening(stand.proxy, "127.0.0.1", 0) as port:
                    stand.url = f"http://127.0.0.1:{port}"
                    yield stand
        finally:
            await runner.cleanup()
