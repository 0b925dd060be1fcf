"""Draws SQL as a campaign does, and lists every query on which the real engine disagrees.

    scripts/run python scripts/draw_sql.py DIALECT COUNT [--seed N] [--focus NAME] [--windowed]

It goes on until COUNT queries have been judged, and exits with 1 if any was wrong or failed on one
side only. A campaign would stop at the first in each case, and shrink it.
"""

import argparse
import gc
import sys
import time
from collections import Counter
from itertools import count

from fuzz.campaign.drawing import draw
from fuzz.relations import Trial
from fuzz.relations.engine_agrees import judgements
from fuzz.strategies.generator import Aim
from fuzz.strategies.sql import SQL_CONSTRUCTS, sql_cases, tour_cases, tours
from planner.checking.engines import missing
from planner.checking.engines.oracle import Agreement
from planner.frontend.sql.dialects import Dialect


def strategy(options, turn):
    if options.windowed:
        return sql_cases(dialect=options.dialect)
    if options.focus:
        return SQL_CONSTRUCTS.cases(Aim(turn, focus=options.focus))
    own = [tour for tour in tours.tours() if tour[0] is options.dialect]
    return tour_cases(*own[(options.seed + turn) % len(own)])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dialect", type=Dialect, choices=list(Dialect))
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--focus", metavar="NAME", help="a construct, or the file that lists some")
    parser.add_argument("--windowed", action="store_true", help="draw workloads of near copies")
    parser.add_argument("--verbose", action="store_true", help="also list what was not compared")
    options, counts, faults, with_rows = parser.parse_args(), Counter(), 0, 0
    if lacking := missing(options.dialect):
        parser.error(f"{lacking} is not installed")
    if options.focus and options.focus not in SQL_CONSTRUCTS.topics():
        parser.error(f"no dialect lists {options.focus}")
    gc.set_threshold(50_000)  # Syntax trees are cyclic, and most of the time went on them.
    for turn in count():
        trial = Trial(draw(strategy(options, turn), options.seed, turn))
        for judged in judgements(trial, options.dialect):
            counts[judged.agreement] += 1
            faults += judged.is_fault
            with_rows += judged.agreement is Agreement.SAME and judged.has_rows
            if judged.is_fault or (options.verbose and judged.agreement is not Agreement.SAME):
                said = f"{judged.query.text}\n    case {turn}, {judged.agreement}: {judged.account}"
                print(said.encode(errors="backslashreplace").decode(), flush=True)
        if counts.total() >= options.count or (turn > 9 and not counts):
            break
    listed = ", ".join(f"{counts[agreement]:,} {agreement}" for agreement in Agreement)
    print(f"Seed {options.seed}, {turn + 1} cases: {listed}.")
    print(
        f"{with_rows:,} of those that agree have rows. It took {time.process_time():,.0f} s of CPU."
    )
    return faults > 0 or not counts


if __name__ == "__main__":
    sys.exit(main())
