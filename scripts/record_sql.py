"""Records what a real engine answers to the proving cases of its dialect's table.

    scripts/run python scripts/record_sql.py DIALECT [-k REGEX]

It also lists each case that the engine rejects, that we refuse, or where our answer differs, and
then exits with 1. With -k it only lists, for the cases whose SQL matches.
"""

import argparse
import re
import sys
from pathlib import Path

from fuzz.queries.bench import Bench, disagreement
from fuzz.queries.proofs import plain, proofs, write_answers
from fuzz.queries.tables import NOW
from planner.checking.engines import EngineError, open_engine
from planner.frontend.refusal import QueryError
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.languages import language_of

ANSWERS = Path(__file__).parent.parent / "tests" / "sql" / "answers"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dialect", type=Dialect, choices=list(Dialect))
    parser.add_argument("-k", metavar="REGEX", default="")
    options = parser.parse_args()
    bench, answers, problems = Bench(options.dialect), {}, 0
    with open_engine(options.dialect) as engine:
        bench.fill(engine)
        for proof in proofs(language_of(options.dialect)):
            if not re.search(options.k, proof.ours):
                continue
            try:
                answers[proof.theirs] = expected = plain(engine.ask(proof.theirs, NOW).rows)
                (found,) = bench.baselines([bench.query(proof.ours)]).values()
                problem = disagreement(proof.ours, expected, plain(found))
            except EngineError as error:
                problem = f"the engine rejects it: {error}"
            except QueryError as error:
                problem = error.cause.rpartition(", in: ")[0]
            if problem:
                problems += 1
                print(f"{proof.ours}\n    {problem[:300]}")
    if not options.k:
        write_answers(ANSWERS / f"{options.dialect}.jsonl", engine.version, answers)
    print(f"{len(answers):,} answers, {problems:,} problems")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
