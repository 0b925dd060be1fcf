"""Drawing case number n of a campaign, and shrinking it.

Each case is drawn from random bytes with a seed of its own, so it depends on no other case, and on
no worker or shard. An ordinary Hypothesis run would mix in the literals of whichever modules are
loaded, so that cases would differ between a checkout and an installed package. It would also spend
its first tenth on small examples, and much of the rest on near copies.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis import strategies as st
from hypothesis.database import ExampleDatabase, InMemoryExampleDatabase
from hypothesis.strategies import SearchStrategy

from fuzz.case import Case
from fuzz.relations.editing import with_queries
from planner.errors import InvariantError

_BYTES = 1 << 16
"""Far more than any case takes."""
_ATTEMPTS = 100


class StopShrinking(BaseException):
    """Raise it from `still_fails`. Hypothesis would take an `Exception` for a failure."""


class _StillFailsError(Exception):
    pass


def draw(cases: SearchStrategy[Case], seed: int, number: int | str) -> Case:
    return drawn(cases, seed, number)[0]


def drawn(
    cases: SearchStrategy[Case], seed: int, number: int | str, prefix: bytes = b""
) -> tuple[Case, bytes]:
    """The case, and the bytes that it took. Bytes that a strategy rejects are replaced."""
    made: list[Case] = []
    test = _as_test(cases, lambda case, _: made.append(case), None)
    source = Random(f"seed {seed}, case {number}")
    for attempt in range(_ATTEMPTS):
        given = prefix[: len(prefix) >> attempt] + source.randbytes(_BYTES)
        if (taken := test.hypothesis.fuzz_one_input(given)) is not None:
            return made[-1], taken
    raise InvariantError("the fuzzer", f"the strategy rejects every draw of case {number}")


def shrink(cases: SearchStrategy[Case], taken: bytes, still_fails: Callable[[Case], bool]) -> None:
    """Offer `still_fails` the case, and then ever simpler ones for as long as any fails."""
    needed: Sequence[int] | None = None

    def check(case: Case, more: st.DataObject) -> None:
        if needed is None:
            raise _StillFailsError  # This puts the case in the database.
        # Hypothesis takes a stored failure that replays exactly to be shrunk already.
        more.draw(st.booleans())
        if still_fails(_only(case, needed)):
            raise _StillFailsError

    test = _as_test(cases, check, InMemoryExampleDatabase())
    with suppress(_StillFailsError):
        test.hypothesis.fuzz_one_input(taken)
    # A fault that comes and goes is flaky to Hypothesis. What was seen of it still stands.
    with suppress(_StillFailsError, StopShrinking, hypothesis.errors.Flaky):
        needed = _needed_queries(drawn(cases, 0, 0, taken)[0], still_fails)
        test()


def _needed_queries(case: Case, still_fails: Callable[[Case], bool]) -> Sequence[int]:
    """The positions of the queries that the fault needs.

    Hypothesis would plan all the others hundreds of times before it got round to deleting them.
    """
    needed = list(range(len(case.workload["queries"])))
    for position in needed:
        if still_fails(_only(case, [position])):
            return [position]
    for position in reversed(needed.copy()):
        rest = [other for other in needed if other != position]
        if rest and still_fails(_only(case, rest)):
            needed = rest
    return needed


def _only(case: Case, positions: Sequence[int]) -> Case:
    queries = case.workload["queries"]
    kept = [queries[position] for position in positions if position < len(queries)] or queries[-1:]
    return replace(case, workload=with_queries(case.workload, kept))


def _as_test(
    cases: SearchStrategy[Case],
    check: Callable[[Case, st.DataObject], None],
    database: ExampleDatabase | None,
) -> Any:
    @hypothesis.settings(
        hypothesis.settings.get_profile("default"),  # Not the one that CI=true selects.
        phases=(Phase.reuse, Phase.shrink),
        database=database,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @hypothesis.seed(0)
    @hypothesis.given(cases, st.data())
    def test(case: Case, more: st.DataObject) -> None:
        check(case, more)

    return test
