"""Scoring mutants, several at a time, and taking up where an earlier run stopped."""

import os
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory

from hypothesis.configuration import set_hypothesis_home_dir

from fuzz.branches import source_root
from fuzz.campaign.corpus import Entry
from fuzz.mutation.copies import Snapshots, copy_source, planted
from fuzz.mutation.hunting import Hunter
from fuzz.mutation.mutants import Mutant
from fuzz.mutation.scores import Method, Score, Scores
from planner.cli.running import emit, tell
from planner.errors import InputError
from planner.report.plain import counted

SCORES = "mutants.json"


def score_mutants(
    mutants: Sequence[Mutant],
    method: Method,
    entries: Mapping[str, Entry],
    workers: int,
    out: Path | None,
) -> Scores:
    """Each score is saved in `out` as it comes, and those that are there are not made again."""
    known = _earlier(out, method) if out else {}
    numbers = {mutant.diff(): number for number, mutant in enumerate(mutants, 1)}
    left = [mutant for mutant in mutants if mutant.diff() not in known]
    if len(left) < len(mutants):
        tell(f"{out} already has {counted(len(mutants) - len(left), 'mutant')} of {len(mutants)}.")
    with closing(_scores(left, method, entries, workers)) as scores:
        for score in scores:
            known[score.diff] = score
            if out:
                ordered = sorted(known.values(), key=lambda score: numbers.get(score.diff, 0))
                emit([Scores(method=method, mutants=tuple(ordered)).as_json()], out / SCORES)
            tell(f"mutant {numbers[score.diff]} of {len(mutants)}: {score.headline}")
    return Scores(method=method, mutants=tuple(known[diff] for diff in numbers))


def _earlier(out: Path, method: Method) -> dict[str, Score]:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write there: {error.strerror}", str(out)) from error
    if not (out / SCORES).exists():
        return {}
    earlier = Scores.read(out / SCORES)
    for name, value in earlier.method:
        if value != getattr(method, name):
            raise InputError(
                f"its mutants were scored with another `{name}`. Give another --out, or delete it",
                str(out / SCORES),
            )
    return {score.diff: score for score in earlier.mutants}


def _scores(
    mutants: Sequence[Mutant], method: Method, entries: Mapping[str, Entry], workers: int
) -> Generator[Score]:
    if not mutants:
        return
    set_hypothesis_home_dir(os.devnull)  # Or it would make a cache in the user's folder.
    with TemporaryDirectory(prefix="planner-mutants-") as scratch:
        folder = Path(scratch).resolve()
        unmutated = copy_source(source_root(), folder / "unmutated")
        snapshots = Snapshots.of(unmutated) if method.snapshots else None
        hunter, copies = Hunter(method, unmutated, entries), SimpleQueue[Path]()
        for number in range(workers := min(workers, len(mutants))):
            copies.put(copy_source(unmutated, folder / str(number)))

        def score(mutant: Mutant) -> Score:
            root, first = copies.get(), mutant.edits[0]
            try:
                with planted(mutant, root):
                    hunt = hunter.hunt(mutant, root)
                    failure = snapshots.failure(root, hunter.stop) if snapshots else None
            finally:
                copies.put(root)
            return Score(
                kind=mutant.kind,
                file=first.path,
                line_number=min(first.lines()[0], default=1),
                diff=mutant.diff(),
                caught=bool(hunt.finding or failure),
                campaign=hunt,
                snapshots=failure,
            )

        pool = ThreadPoolExecutor(workers)
        try:
            for done in as_completed([pool.submit(score, mutant) for mutant in mutants]):
                yield done.result()
        finally:
            hunter.cancel()
            pool.shutdown(cancel_futures=True)
