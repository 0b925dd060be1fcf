"""`planner stats` in this process, which spares each test the start of an interpreter."""

from types import SimpleNamespace

from typer.testing import CliRunner

from planner.cli.application import application
from planner.errors import InputError

END = 1_700_000_000
_UNSET = dict.fromkeys(
    f"PROMETHEUS_{n}" for n in ("TOKEN", "USERNAME", "PASSWORD", "TENANT", "TENANT_HEADER")
)


def stats(*arguments, fails=False, **environment):
    """What it printed. It must refuse its input if `fails`, and otherwise succeed."""
    words = ["stats", "--at", str(END), *map(str, arguments)]
    done = CliRunner().invoke(application(["stats"]), words, env=_UNSET | environment)
    if not fails:
        assert done.exit_code == 0, done.exception
        return done
    assert isinstance(done.exception, InputError), repr(done.exception)
    return SimpleNamespace(stdout=done.stdout, stderr=f"{done.stderr}{done.exception}")
