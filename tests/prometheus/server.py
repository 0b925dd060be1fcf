"""A real Prometheus on loopback, holding backfilled samples and scraping nothing."""

import json
import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from planner.data.openmetrics import write_openmetrics
from tests.conftest import unavailable

_DIRECT = build_opener(ProxyHandler({}))


@dataclass(frozen=True)
class Server:
    url: str

    def __call__(self, endpoint, **parameters):
        """Send a request to the server's API, and return the reply."""
        url = f"{self.url}/api/v1/{endpoint}"
        try:
            reply = _DIRECT.open(url, urlencode(parameters).encode(), timeout=60)
        except HTTPError as refusal:
            reply = refusal
        with reply:
            return json.load(reply)


def _need(program):
    if not shutil.which(program):
        unavailable(f"{program} is not on PATH; install Debian's `prometheus` package")
    return program


def promtool(*arguments):
    command = [_need("promtool"), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextmanager
def serving(samples, folder, *, prefix="", config=""):
    """Gives a `Server`. `config` is the text of its configuration file, which is in `folder`."""
    text, blocks, settings, log = (folder / n for n in ("data.om", "data", "server.yml", "log"))
    with text.open("w", encoding="utf-8", newline="") as file:
        write_openmetrics(samples, file)
    settings.write_text(config, encoding="utf-8")
    promtool(
        "tsdb", "create-blocks-from", "--max-block-duration=99999h", "openmetrics", text, blocks
    )
    command = [
        _need("prometheus"),
        f"--config.file={settings}",
        f"--storage.tsdb.path={blocks}",
        "--storage.tsdb.retention.time=100y",
        # It picks its own port, since another test could take one that we found free.
        "--web.listen-address=127.0.0.1:0",
        f"--web.external-url=http://127.0.0.1{prefix}",
    ]
    with log.open("w") as file, subprocess.Popen(command, stderr=file) as server:
        try:
            yield Server(f"http://{_address_once_ready(server, log)}{prefix}")
        finally:
            server.kill()


def _address_once_ready(server, log):
    deadline = time.monotonic() + 60
    while server.poll() is None and time.monotonic() < deadline:
        said = log.read_text()
        listening = re.search(r'"Listening on".* address=(\S+)\s', said)
        if listening and "Server is ready" in said:
            return listening[1]
        time.sleep(0.02)
    raise RuntimeError(f"Prometheus did not start:\n{log.read_text()}")
