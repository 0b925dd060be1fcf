"""A real Prometheus on loopback, holding backfilled samples and scraping nothing."""

import shutil
import subprocess
from contextlib import contextmanager

from planner.checking.servers import prometheus
from planner.data.openmetrics import write_openmetrics
from tests.conftest import unavailable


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
    text, blocks = folder / "data.om", folder / "data"
    with text.open("w", encoding="utf-8", newline="") as file:
        write_openmetrics(samples, file)
    promtool(
        "tsdb", "create-blocks-from", "--max-block-duration=99999h", "openmetrics", text, blocks
    )
    _need("prometheus")
    with prometheus(folder, config=config, prefix=prefix) as server:
        yield server
