"""Selection, beside HiGHS given all of Stage 2's candidates as one MILP.

python -m scripts.benchmarks.selection FOLDER...
"""

import sys
from math import fsum, inf
from operator import mul
from pathlib import Path
from time import monotonic

from planner import load_workload
from planner.garbage import collect_less_often
from planner.ir.options import Search, Stage
from planner.optimizer.physical.space import Space
from planner.optimizer.pipeline import Planner
from planner.optimizer.selection.one_program import OneProgram
from planner.optimizer.selection.program import Program
from planner.optimizer.selection.search import SCALE
from planner.optimizer.selection.select import select
from scripts.benchmarks.plain_program import plain_program

PATIENCE = 60.0
"""Seconds that each large MILP is given."""


def main(*folders: str) -> None:
    import highspy  # noqa: F401 (neither side is to pay for loading it)

    collect_less_often()
    for folder in folders:
        workload = load_workload([Path(folder)])
        space = Planner().run_stages(workload, Stage.STAGE2).space
        assert space
        outcome = select(space, method=Search.MILP, time_limit=inf)
        assert outcome.selected
        cost = outcome.selected.cost
        print(f"{folder}: selection takes {outcome.seconds:.1f} s for {cost:.6f}")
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


if __name__ == "__main__":
    main(*sys.argv[1:])
