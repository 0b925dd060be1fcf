"""Checks that misbehave on purpose. They load in a campaign's checkers."""

import ctypes
import hashlib
import json
import os
import re
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from fuzz.engines import RealEngine
from fuzz.relations import RELATIONS, Outcome, Verdict
from planner.checking.engines import EngineUnavailableError


def plant():
    for relation, check in json.loads(os.environ["PLANTED"]).items():
        RELATIONS.built_in[relation] = replace(RELATIONS[relation], check=globals()[check])


def name_the_case(trial):
    """The summary then lists a digest of every case."""
    digest = hashlib.sha256(json.dumps(trial.case.to_json()).encode()).hexdigest()
    return Outcome(Verdict.INCONCLUSIVE, digest)


def name_the_queries(trial):
    return Outcome(Verdict.INCONCLUSIVE, json.dumps(trial.case.workload["queries"]))


def always_raise(trial):
    raise ZeroDivisionError


def raise_on_two_queries(trial):
    if len(trial.case.workload["queries"]) >= 2:
        raise ZeroDivisionError("two queries")
    return Outcome(Verdict.HOLDS)


def demand_half_the_cost(trial):
    """A missed reuse that no rule can mend: a real plan on a machine that is twice as fast."""
    run = trial.original
    if run.plan is None:
        return None
    deployment = run.plan.workload.deployment
    prices = {name: price / 2 for name, price in asdict(deployment.unit_costs).items()}
    faster = replace(deployment, unit_costs=replace(deployment.unit_costs, **prices))
    witness = replace(run.plan, workload=replace(run.plan.workload, deployment=faster))
    plans = {"selected": run.plan, "witness": witness}
    text = "```\n<img src=x> \x1b[2J"
    return Outcome(
        Verdict.VIOLATED, "selected <b>|`", text, {"selected": run.document}, plans, "selected"
    )


def hang_then_die(trial):
    """The first check of a campaign hangs, the second dies, and the rest hold."""
    if _first_time("hung"):
        re.match(r"(a+)+b", "a" * 100)  # Native code, which holds the interpreter's lock.
    if _first_time("died"):
        ctypes.CDLL(None).abort()
    return Outcome(Verdict.HOLDS)


def crash_while_printing_stacks(trial):
    os.write(2, b"Timeout (0:01:00)!\n")
    os.kill(os.getpid(), signal.SIGSEGV)


def end_the_worker_twice(trial):
    if _first_time("ended") or _first_time("ended again"):
        os.kill(os.getppid(), signal.SIGKILL)
    return Outcome(Verdict.HOLDS)


def fail_then_wait(trial):
    """The second check writes the ids of its process and its worker, and never ends."""
    if _first_time("failed"):
        raise ZeroDivisionError
    Path("draft").write_text(f"{os.getpid()} {os.getppid()}")
    Path("draft").rename("waiting")
    signal.pause()


def _first_time(name):
    first = not Path(name).exists()
    Path(name).touch()
    return first


@contextmanager
def _engine():
    """It stands for a server. It is never stopped in order, and holds a pipe open while it runs."""
    tempfile.mkdtemp()
    with Path("alive").open("wb") as pipe:
        yield subprocess.Popen(["sleep", "600"], stdout=pipe)


def _no_engine():
    raise EngineUnavailableError("it is not on PATH")


_PRESENT, _ABSENT = RealEngine("Present", _engine), RealEngine("Absent", _no_engine)


def ask_engines_then_die(trial):
    """The first check holds, and the second kills its checker."""
    assert trial.engine(_PRESENT) is trial.engine(_PRESENT)
    assert trial.engine(_ABSENT) is None
    if not _first_time("asked") and _first_time("killed"):
        os.kill(os.getpid(), signal.SIGKILL)
    return Outcome(Verdict.HOLDS, compared=4, nonempty=3)
