import shutil

import pytest

from planner.checking import servers
from tests.backends.serve.stand import series
from tests.conftest import unavailable


def _started(program, start, folder, *flags):
    """`x` and `y` have a sample on every quarter of a minute, and so on every window's edge."""
    if not shutil.which(program):
        unavailable(f"{program} is not on PATH; install Debian's package of that name")
    with start(folder, flags=flags) as server:
        times = range(-3 * 3600, 2 * 3600, 15)
        for scale, job in enumerate("ab", 1):
            server.push(series("x", times, [scale * (n % 500) for n in range(len(times))], job=job))
            server.push(
                series("y", times, [scale + n % 7 / 10 for n in range(len(times))], job=job)
            )
        yield server


@pytest.fixture(scope="package")
def prometheus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    yield from _started("prometheus", servers.prometheus, folder, "--web.enable-admin-api")


@pytest.fixture(scope="package")
def victoria(tmp_path_factory):
    folder = tmp_path_factory.mktemp("victoria")
    yield from _started("victoria-metrics", servers.victoria_metrics, folder)


@pytest.fixture(scope="package")
def cached_victoria(tmp_path_factory):
    folder, flag = tmp_path_factory.mktemp("cached"), "-search.disableCache=false"
    yield from _started("victoria-metrics", servers.victoria_metrics, folder, flag)


@pytest.fixture(params=["prometheus", "victoria"])
def server(request):
    return request.getfixturevalue(request.param)
