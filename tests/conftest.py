import os
from contextlib import ExitStack
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def unavailable(reason):
    """Skip a test that lacks something from outside the project. In CI that is a failure."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def _public_files(*parts):
    folder = Path(os.environ.get("PLANNER_REAL_FILES", ROOT.parent / "shared" / "real"))
    for part in parts:
        if not (folder / part).is_dir():
            unavailable(f"{folder / part} is absent; set PLANNER_REAL_FILES to its parent")
    return folder


@pytest.fixture(scope="session")
def real_files():
    """The folder of public rule files, dashboards and SQL."""
    return _public_files("rules", "dashboards", "sql")


@pytest.fixture(scope="session")
def conformance_scripts():
    """The folder that `scripts/fetch-promqltest` fills."""
    return _public_files("promqltest", "promqltest-more")


@pytest.fixture(scope="session")
def real_engine():
    """Gives a dialect's real engine, emptied. Each is started once, when it is first asked for."""
    from planner.checking.engines import missing, open_engine

    started = {}
    with ExitStack() as stack:

        def real_engine(dialect):
            if lacking := missing(dialect):
                unavailable(f"{lacking} is not installed")
            if dialect not in started:
                started[dialect] = stack.enter_context(open_engine(dialect))
            started[dialect].clear()
            return started[dialect]

        yield real_engine
