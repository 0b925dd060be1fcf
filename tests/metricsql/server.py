"""A real VictoriaMetrics on loopback, holding imported samples and scraping nothing."""

import shutil
from contextlib import contextmanager

from planner.checking.servers import victoria_metrics
from tests.conftest import unavailable


@contextmanager
def serving(samples, folder):
    """Gives a `Server`."""
    if not shutil.which("victoria-metrics"):
        unavailable("victoria-metrics is not on PATH; install Debian's package of that name")
    with victoria_metrics(folder) as server:
        server.push(samples)
        yield server
