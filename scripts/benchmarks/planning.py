"""How fast planning is. Each figure stands beside another from the same run.

python -m scripts.benchmarks.planning real FOLDER...
python -m scripts.benchmarks.planning scale [QUERIES...]
python -m scripts.benchmarks.planning hard [SECONDS]
python -m scripts.benchmarks.planning start
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from math import fsum, inf
from operator import mul
from pathlib import Path
from time import monotonic

from planner import load_workload
from planner.cli.running import collect_less_often
from planner.ir.options import Search, Stage
from planner.optimizer.physical.space import Space
from planner.optimizer.pipeline import Planner
from planner.optimizer.selection.one_program import OneProgram
from planner.optimizer.selection.program import Program
from planner.optimizer.selection.search import SCALE
from planner.optimizer.selection.select import select
from scripts.benchmarks.plain_program import plain_program

PLANNER = [sys.executable, "-m", "planner"]
PATIENCE = 60.0
"""Seconds that each large MILP is given."""

_WINDOWS = ("1m", "5m", "30m", "1h", "6h")
_MATCHERS = ("", 'job="api"', 'code=~"5.."', 'job="api",code!="200"')
_GROUPINGS = ("", "by (job)", "by (job, instance)")
_FORMS = (
    "sum {by} (rate({metric}_total{{{matchers}}}[{window}]))",
    "max {by} (max_over_time({metric}{{{matchers}}}[{window}])) > {number}",
    "{metric}{{{matchers}}} > {number}",
    "sum {by} ({metric}{{{matchers}}}) / count {by} ({metric})",
    "increase({metric}_total{{{matchers}}}[{window}]) > {number}",
)


def generated(count: int, metrics: int) -> dict[str, object]:
    """Rule groups of ten queries each. Queries that read one metric come one after another."""
    draw = random.Random(1)
    queries = [
        {
            "promql": draw.choice(_FORMS).format(
                metric=f"m{n * metrics // count}",
                matchers=draw.choice(_MATCHERS),
                window=draw.choice(_WINDOWS),
                by=draw.choice(_GROUPINGS),
                number=n % 100,
            ),
            "group": f"g{n // 10}",
        }
        for n in range(count)
    ]
    return {"defaults": {"every": "1m"}, "queries": queries}


def measure(command: list[str]) -> tuple[float, float, str]:
    """A command's seconds on the clock, its peak memory in MB, and its output."""
    started = monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return monotonic() - started, usage.ru_maxrss / 1024, output


def plan(workload: dict[str, object], *flags: str) -> tuple[float, float, dict[str, object]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "workload.json")
        path.write_text(json.dumps(workload))
        seconds, peak, output = measure([*PLANNER, "plan", str(path), "--format=summary", *flags])
    return seconds, peak, json.loads(output)


def real(*folders: str) -> None:
    """Selection, beside HiGHS given all of Stage 2's candidates as one MILP."""
    # A child starts with its parent's peak memory, so these run first.
    commands = [measure([*PLANNER, "plan", folder]) for folder in folders]
    import cvxpy  # noqa: F401 (neither side is to pay for loading it)

    collect_less_often()
    for folder, (seconds, peak, _) in zip(folders, commands, strict=True):
        workload = load_workload([Path(folder)])
        space = Planner().run_stages(workload, Stage.STAGE2).space
        assert space
        outcome = select(space, method=Search.MILP, time_limit=inf)
        assert outcome.selected
        cost = outcome.selected.cost
        print(f"{folder}: `planner plan` {seconds:.1f} s and {peak:.0f} MB.")
        print(f"  Selection: {outcome.seconds:.1f} s for {cost:.6f}")
        for name, build in (("The search's MILP", _flow_program), ("A plain MILP", plain_program)):
            started = monotonic()
            program = build(space, cost)
            solution = program.solve_whole(started + PATIENCE, solvable=True)
            took = monotonic() - started
            found = fsum(map(mul, solution.values or [inf], program.cost)) * cost / SCALE
            bound = (
                "" if solution.optimal else f" (bound {solution.lower_bound * cost / SCALE:.6f})"
            )
            print(
                f"  {name}: {took:.1f} s for {found:.6f}{bound}, {took / outcome.seconds:.1f} times"
            )


def _flow_program(space: Space, known: float) -> Program:
    return OneProgram(space, known).program


def scale(*counts: str) -> None:
    before = None
    for count in map(int, counts or (200, 2_000, 20_000)):
        seconds, peak, summary = plan(generated(count, count // 4), "--time-limit=1h")
        step = f", {seconds / before[0]:.1f} and {peak / before[1]:.1f} times" if before else ""
        print(f"{count:,} queries, {summary['status']}: {seconds:.1f} s and {peak:.0f} MB{step}")
        before = seconds, peak


def hard(limit: str = "60") -> None:
    seconds, peak, summary = plan(generated(500, 1), f"--time-limit={limit}s")
    print(
        f"500 queries on one metric, with a limit of {limit} s: {summary['status']} in "
        f"{seconds:.1f} s and {peak:.0f} MB, with a gap of {summary['gap']:.2%} "
        f"on a modelled cost of {summary['cost_per_second']:.3g}"
    )


def start() -> None:
    commands = ([sys.executable, "-c", "pass"], [*PLANNER, "--help"])
    bare, ours = (min(measure(each)[0] for _ in range(20)) for each in commands)
    print(
        f"`planner --help` {ours * 1e3:.0f} ms, Python {bare * 1e3:.0f} ms: {ours / bare:.1f} times"
    )


if __name__ == "__main__":
    benchmarks = {each.__name__: each for each in (real, scale, hard, start)}
    if not sys.argv[1:] or sys.argv[1] not in benchmarks:
        sys.exit(__doc__)
    benchmarks[sys.argv[1]](*sys.argv[2:])
