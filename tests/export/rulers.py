"""Real rule evaluators, run over stored data."""

import json
import shutil
import subprocess
import time
from contextlib import chdir, contextmanager
from datetime import UTC, datetime

import httpx

from tests.conftest import unavailable
from tests.metricsql import server as victoria_metrics
from tests.prometheus import server as prometheus


@contextmanager
def backfilled_by_promtool(samples, folder, rule_files, start, end):
    """A Prometheus that holds the samples, and what the rules recorded from them."""
    first, second = folder / "raw", folder / "recorded"
    first.mkdir()
    second.mkdir()
    with prometheus.serving(samples, first) as server:
        period = [f"--start={start}", f"--end={end}", f"--url={server.url}"]
        output = f"--output-dir={second / 'data'}"
        # A group's phase is a hash of its file's path as given. At some phases promtool skips the
        # last evaluation of a block, so the path must be the same in every run.
        with chdir(rule_files[0].parent):
            names = [file.name for file in rule_files]
            prometheus.promtool("tsdb", "create-blocks-from", "rules", *period, output, *names)
    with prometheus.serving(samples, second) as server:
        yield server


@contextmanager
def replayed_by_vmalert(samples, folder, rule_files, start, end):
    """The same for VictoriaMetrics."""
    with victoria_metrics.serving(samples, folder) as server:
        replay(server, rule_files, start, end)
        yield server


def replay(server, rule_files, start, end):
    """Returns once the server can be asked for all that vmalert wrote."""
    if not shutil.which("vmalert"):
        unavailable("vmalert is not on PATH; install Debian's `victoria-metrics` package")
    since, until = (datetime.fromtimestamp(at, UTC).isoformat() for at in (start, end))
    command = [
        "vmalert",
        *(f"-rule={file}" for file in rule_files),
        f"-datasource.url={server.url}",
        f"-remoteWrite.url={server.url}",
        f"-replay.timeFrom={since}",
        f"-replay.timeTo={until}",
        "-datasource.queryStep=0s",  # Each group's own interval
        "-replay.rulesDelay=0s",
        "-replay.maxDatapointsPerQuery=10000",
        "-replay.disableProgressBar",
    ]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client:

        def stored():
            client.get("/internal/force_flush")
            lines = client.get("/api/v1/export", params={"match[]": '{__name__!=""}'}).iter_lines()
            return sum(len(json.loads(line)["values"]) for line in lines)

        def received():
            lines = client.get("/metrics").text.splitlines()
            return sum(int(n.split()[-1]) for n in lines if n.startswith("vm_rows_inserted_total"))

        for _ in range(600):
            if stored() >= received():
                return
            time.sleep(0.1)
    raise RuntimeError("VictoriaMetrics did not store what vmalert wrote")
