"""How fast a campaign is: the same cases by two workers, by one, and with no harness at all.

python -m scripts.benchmarks.harness [CASES]
"""

import json
import sys
import tempfile
from pathlib import Path
from time import monotonic

from fuzz.campaign.parts import draws, sources
from fuzz.campaign.settings import Settings
from fuzz.findings.finding import Conditions
from fuzz.relations import RELATIONS, Trial
from planner.garbage import collect_less_often
from scripts.benchmarks.measuring import measure

SEED = 1


def campaign(count: int, workers: int) -> tuple[float, int]:
    """The command's seconds, and its checks."""
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"--seed={SEED}", f"--cases={count}", f"--workers={workers}", f"--out={folder}/c"]
        seconds = measure([sys.executable, "-m", "fuzz", "run", *flags]).seconds
        return seconds, json.loads(Path(folder, "c", "summary.json").read_text())["checks"]


def bare(count: int) -> float:
    """The seconds that the checks alone take, on cases that are already drawn."""
    import cvxpy  # noqa: F401 (loading it is not a check)

    collect_less_often()
    conditions = Conditions(disabled_rules=(), tolerance=1e-3, timeout=60)
    settings = Settings(
        seed=SEED,
        relations=tuple(RELATIONS),
        conditions=conditions,
        language=None,
        seed_queries=(),
        versions={},
    )
    used = sources(settings)
    every = (draw for number in range(1, count + 1) for draw in draws(used, number))
    drawn = [(used[d.generator].case(d)[1], used[d.generator].relations) for d in every]
    started = monotonic()
    for case, relations in drawn:
        trial = Trial(case)
        for name in relations:
            RELATIONS[name].check(trial)
    return monotonic() - started


def main(count: int) -> None:
    (two, checks), (one, _), alone = campaign(count, 2), campaign(count, 1), bare(count)
    print(f"{checks:,} checks: {two:.1f} s by two workers, or {checks / two:.0f} a second.")
    print(f"One worker takes {one:.1f} s, {one / two:.2f} times as long.")
    print(f"The checks alone take {alone:.1f} s, so the harness is {1 - alone / one:.0%} of that.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 80)
