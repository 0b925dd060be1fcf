"""A real VictoriaMetrics on loopback, holding imported samples and scraping nothing."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx

from tests.conftest import unavailable
from tests.prometheus.server import Server


@contextmanager
def serving(samples, folder):
    """Gives a `Server`."""
    if not shutil.which("victoria-metrics"):
        unavailable("victoria-metrics is not on PATH; install Debian's package of that name")
    address = f"127.0.0.1:{_reserved_port()}"
    command = [
        "victoria-metrics",
        f"-httpListenAddr={address}",
        f"-storageDataPath={folder / 'data'}",
        "-retentionPeriod=100y",
        "-search.disableCache",
        "-loggerLevel=ERROR",
    ]
    client = httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=60)

    def holds_everything():
        client.get("/internal/force_flush")
        lines = client.get("/api/v1/export", params={"match[]": '{__name__!=""}'}).iter_lines()
        return sum(len(json.loads(line)["values"]) for line in lines) == len(samples.times)

    with client, subprocess.Popen(command) as server:
        try:
            _wait(server, lambda: client.get("/health").is_success)
            client.post("/api/v1/import", content=_lines(samples)).raise_for_status()
            _wait(server, holds_everything)
            yield Server(f"http://{address}")
        finally:
            server.kill()


def _reserved_port():
    """A port in TIME_WAIT, which a server may ask for and the system gives to no one else."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        with socket.create_connection(free.getsockname()):
            free.accept()[0].close()
        return free.getsockname()[1]


def _lines(samples):
    for labels, lo, hi in zip(samples.labels, samples.offsets, samples.offsets[1:], strict=False):
        values, times = samples.values[lo:hi].tolist(), samples.times[lo:hi].tolist()
        line = {"metric": dict(labels), "values": values, "timestamps": times}
        yield f"{json.dumps(line)}\n".encode()


def _wait(server, ready):
    deadline = time.monotonic() + 60
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if ready():
                return
        time.sleep(0.05)
    raise RuntimeError("VictoriaMetrics did not start, or did not take the samples")
