"""Starting a server, writing samples to it, and asking it."""

import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from planner.checking.engines.engine import EngineUnavailableError
from planner.checking.servers.remote_write import write_request
from planner.runtime.samples import Samples

_PATIENCE = 60
"""In seconds, for a start and for a request."""


@dataclass(frozen=True, slots=True)
class Server:
    url: str
    pid: int
    client: httpx.Client
    buffers: bool
    """Whether what is written cannot be read until it is flushed."""

    def __call__(self, endpoint: str, **parameters: object) -> Any:
        """The reply of an endpoint under `/api/v1/`, whether that is a success or an error."""
        return self.client.post(f"/api/v1/{endpoint}", data=parameters).json()

    def push(self, samples: Samples) -> None:
        """They can be read when this returns. Prometheus takes any time, but no sample that is
        older than its series' newest. VictoriaMetrics takes none from before 1970."""
        headers = {"Content-Encoding": "snappy", "Content-Type": "application/x-protobuf"}
        reply = self.client.post("/api/v1/write", content=write_request(samples), headers=headers)
        if not reply.is_success:
            raise RuntimeError(f"{self.url} refuses the samples: {reply.text}")
        if self.buffers:
            self.client.get("/internal/force_flush").raise_for_status()


def prometheus(
    folder: Path, *, flags: Sequence[str] = (), port: int = 0, config: str = "", prefix: str = ""
) -> AbstractContextManager[Server]:
    """It keeps its data in `folder`/data, and is killed on the way out. `config` is the text of
    its configuration file, and `prefix` the path under which it answers."""
    (settings := folder / "server.yml").write_text(config, encoding="utf-8")
    address = f"127.0.0.1:{port or _reserved_port()}"
    command = [
        "prometheus",
        f"--config.file={settings}",
        f"--storage.tsdb.path={folder / 'data'}",
        "--storage.tsdb.retention.time=100y",
        # It refuses a sample that is half a block older than the newest of any series.
        *(f"--storage.tsdb.{end}-block-duration=200y" for end in ("min", "max")),
        "--web.enable-remote-write-receiver",
        f"--web.listen-address={address}",
        f"--web.external-url=http://127.0.0.1{prefix}",
    ]
    return _running([*command, *flags], folder, f"http://{address}{prefix}", "/-/ready", False)


def victoria_metrics(
    folder: Path, *, flags: Sequence[str] = (), port: int = 0
) -> AbstractContextManager[Server]:
    """As `prometheus`."""
    address = f"127.0.0.1:{port or _reserved_port()}"
    command = [
        "victoria-metrics",
        f"-httpListenAddr={address}",
        f"-storageDataPath={folder / 'data'}",
        "-retentionPeriod=100y",
        "-search.disableCache",
        "-loggerLevel=ERROR",
    ]
    return _running([*command, *flags], folder, f"http://{address}", "/health", True)


@contextmanager
def _running(
    command: Sequence[str], folder: Path, url: str, ready: str, buffers: bool
) -> Iterator[Server]:
    if not shutil.which(command[0]):
        raise EngineUnavailableError(f"{command[0]} is not on PATH")
    with (
        (folder / "log").open("w") as log,
        httpx.Client(base_url=url, trust_env=False, timeout=_PATIENCE) as client,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process,
    ):
        try:
            if not _comes_true(process, lambda: client.get(ready).is_success):
                said = " ".join((folder / "log").read_text().split())[-400:]
                raise EngineUnavailableError(f"{command[0]} did not start: {said}")
            yield Server(url, process.pid, client, buffers)
        finally:
            process.kill()


def _comes_true(process: "subprocess.Popen[bytes]", ready: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + _PATIENCE
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if ready():
                return True
        time.sleep(0.03)
    return False


def _reserved_port() -> int:
    """A port in TIME_WAIT, which a server may ask for and the system gives to no one else."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        with socket.create_connection(free.getsockname()):
            free.accept()[0].close()
        return int(free.getsockname()[1])
