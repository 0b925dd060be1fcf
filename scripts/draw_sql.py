"""Draws queries from a dialect's table, and compares their answers with the real engine's.

    scripts/run python scripts/draw_sql.py DIALECT COUNT [--seed N] [--baseline] [--having TEXT]

It goes on until COUNT queries have been answered by both, as baseline and as selected plan. It
lists
each that is wrong or fails on one side only, and then exits with 1.
"""

import argparse
import gc
import sys
import time
from collections import Counter

from fuzz.queries.judging import Verdict, judgements
from planner.checking.engines import open_engine
from planner.frontend.sql.dialects import Dialect

PROBLEMS = (Verdict.WRONG, Verdict.WE_FAIL, Verdict.ENGINE_FAILS)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dialect", type=Dialect, choices=list(Dialect))
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--baseline", action="store_true", help="select no plans, which is faster")
    parser.add_argument("--having", metavar="TEXT", default="", help="only queries with this text")
    parser.add_argument("--refusals", action="store_true", help="also list what is refused")
    options, counts = parser.parse_args(), Counter()
    gc.set_threshold(50_000)  # Syntax trees are cyclic, and most of the time went on them.
    with open_engine(options.dialect) as engine:
        for judged in judgements(
            engine, options.seed, planned=not options.baseline, having=options.having
        ):
            counts[judged.verdict] += 1
            if judged.verdict in PROBLEMS or (
                options.refusals and judged.verdict is Verdict.REFUSED
            ):
                print(
                    f"{judged.sql}\n    {judged.verdict}: {judged.detail[:260]}".encode(
                        errors="backslashreplace"
                    ).decode(),
                    flush=True,
                )
            if counts[Verdict.AGREES] + counts[Verdict.WRONG] >= options.count:
                break
    listed = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in Verdict)
    print(
        f"{engine.version}, seed {options.seed}: {listed}, in {time.process_time():,.0f} s of CPU"
    )
    return any(counts[verdict] for verdict in PROBLEMS)


if __name__ == "__main__":
    sys.exit(main())
