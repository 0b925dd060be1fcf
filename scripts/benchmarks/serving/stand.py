"""A server, a proxy in a process of its own, and a client that compares their replies."""

import math
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
import numpy as np
import orjson

from planner.checking.servers import Server, prometheus, victoria_metrics
from planner.ir.time import HOUR
from planner.runtime.labels import label_set
from planner.runtime.samples import Samples

SERVERS = ("prometheus", "victoria-metrics", "victoria-metrics-cached")
Stored = tuple[Sequence[Mapping[str, str]], int, int]
"""Series, the time at which they begin, and their interval."""
_ON_A_SET_CLOCK = """
import mmap, os, sys, time
clock = mmap.mmap(os.open(sys.argv.pop(1), os.O_RDWR), 8)
time.time_ns = lambda: int.from_bytes(clock[:8]) * 10**6
from planner.cli import main
main()
"""


def start_server(name: str, folder: Path, port: int = 0) -> AbstractContextManager[Server]:
    if name == "prometheus":
        return prometheus(folder, flags=["--web.enable-admin-api"], port=port)
    flags = ["-search.disableCache=false"] if name.endswith("cached") else []
    return victoria_metrics(folder, flags=flags, port=port)


@contextmanager
def loaded(name: str, folder: Path, stored: Sequence[Stored], end: int) -> Iterator[Server]:
    """As a server that has run for long: Prometheus has only the last three hours in its head, and
    reads its blocks several times as fast as it would a head of that length."""
    split = end - 3 * HOUR
    with start_server(name, folder) as server:
        for series, start, interval in stored:
            push_regular(server, series, start, end, interval, slice(None, split))
        snapshot = server("admin/tsdb/snapshot")["data"]["name"] if name == "prometheus" else None
    if snapshot:
        (folder / "data/snapshots" / snapshot).rename(folder / "blocks")
        shutil.rmtree(folder / "data")
        (folder / "blocks").rename(folder / "data")
    with start_server(name, folder) as server:
        for series, start, interval in stored:
            push_regular(server, series, start, end, interval, slice(split, None))
        yield server


@dataclass(frozen=True)
class Proxy:
    url: str
    process: "subprocess.Popen[bytes]"
    log: Path


@contextmanager
def start_proxy(
    files: Sequence[Path], upstream: str, *flags: str, port: int = 0, clock: Path | None = None
) -> Iterator[Proxy]:
    """With `clock`, the proxy reads the time from that file, so that hours can pass in seconds."""
    program = ["-c", _ON_A_SET_CLOCK, clock] if clock else ["-m", "planner"]
    where = ["--upstream", upstream, "--listen", f"127.0.0.1:{port}"]
    command = [sys.executable, *program, "serve", *files, *where, *flags]
    log = files[0].with_name("proxy.log")
    with log.open("w") as file, subprocess.Popen(command, stderr=file) as process:
        try:
            deadline = time.monotonic() + 300
            while not (listening := re.search(r"Listening on (\S+) ", log.read_text())):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"the proxy did not start:\n{log.read_text()}")
                time.sleep(0.05)
            yield Proxy(listening[1], process, log)
        finally:
            process.kill()


def set_clock(clock: Path, now: int) -> None:
    clock.touch()
    with clock.open("r+b") as file:
        file.write(now.to_bytes(8))


def cpu_seconds(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)


def peak_megabytes(pid: int) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return round(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6)


def push_regular(
    server: Server,
    series: Sequence[Mapping[str, str]],
    start: int,
    end: int,
    interval: int,
    part: slice = slice(None),
) -> None:
    """A name with a colon or `bytes` is a gauge's. Others are counters, with some resets."""
    random = np.random.default_rng(1)
    count = (end - start) // interval
    for first in range(0, len(series), batch := max(1, 200_000 // count)):
        labels = tuple(map(label_set, series[first : first + batch]))
        columns = []
        for own in labels:
            rises = random.integers(0, 20, count).astype(float)
            totals = rises.cumsum()
            totals -= np.maximum.accumulate(totals * (random.random(count) < 1e-4))
            columns.append(rises / 100 if re.search(":|bytes", own[0][1]) else totals)
        phases = random.integers(0, interval, (len(labels), 1))
        times = (start + phases + np.arange(count) * interval).ravel()
        offsets, stale = np.arange(len(labels) + 1) * count, np.zeros(len(times), dtype=bool)
        samples = Samples(labels, offsets, times, np.concatenate(columns), stale)
        if len((chosen := samples.between(part.start or 0, part.stop or end)).times):
            server.push(chosen)


@dataclass(frozen=True)
class Reply:
    status: int
    source: str
    body: bytes
    seconds: float

    def same_as(self, other: "Reply", ties: bool = False) -> bool:
        """With `ties`, a step's values may belong to other series, as in `topk`."""
        if self.status != other.status or self.body == other.body:
            return self.status == other.status
        ours, theirs = self._points(), other._points()
        if ties:
            ours, theirs = _ranked(ours), _ranked(theirs)
        return ours.keys() == theirs.keys() and all(
            value == theirs[place] or math.isclose(float(value), float(theirs[place]), rel_tol=1e-9)
            for place, value in ours.items()
        )

    def _points(self) -> dict[Any, str]:
        return {
            (labels, time): value
            for row in orjson.loads(self.body).get("data", {}).get("result", ())
            for labels in [label_set(row["metric"])]
            for time, value in row.get("values") or [row["value"]]
        }


def _ranked(points: Mapping[Any, str]) -> dict[Any, str]:
    ordered = sorted((time, float(value)) for (_, time), value in points.items())
    return {(rank, time): str(value) for rank, (time, value) in enumerate(ordered)}


async def ask(client: aiohttp.ClientSession, url: str, parameters: Mapping[str, Any]) -> Reply:
    """Nothing is compressed, which would make the upstream alone look costlier."""
    path, began = "query_range" if "start" in parameters else "query", time.monotonic()
    data = {name: str(value) for name, value in parameters.items()}
    headers = {"Accept-Encoding": "identity"}
    async with client.post(f"{url}/api/v1/{path}", data=data, headers=headers) as response:
        body, source = await response.read(), response.headers.get("X-Planner-Source", "")
    return Reply(response.status, source, body, time.monotonic() - began)


async def counters(client: aiohttp.ClientSession, proxy: Proxy) -> dict[str, float]:
    """The proxy's own metrics, but for those that are zero."""
    async with client.get(f"{proxy.url}/metrics") as response:
        lines = (await response.text()).splitlines()
    pairs = (line.split() for line in lines if not line.startswith("#"))
    return {name: float(value) for name, value in pairs if float(value)}
