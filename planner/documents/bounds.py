"""`bounds_hit`, which the stored formats hold as one sentence for each bound."""

from collections.abc import Iterable

from planner.optimizer.rules.rule import RuleBound

_OFFERS_ONLY = " offers only "


def write_bounds(bounds: Iterable[RuleBound]) -> list[str]:
    return [
        f"{hit.rule}{_OFFERS_ONLY}{hit.bound}, at {hit.subjects[0]}"
        + (f" and {len(hit.subjects) - 1:,} more" if hit.subjects[1:] else "")
        for hit in bounds
    ]


def read_bounded_rules(bounds_hit: Iterable[str]) -> list[str]:
    """The rules that a document names. It has them nowhere else.

    >>> read_bounded_rules(write_bounds([RuleBound("union", "a few", ("x", "y"))] * 2))
    ['union']
    """
    return list(dict.fromkeys(line.partition(_OFFERS_ONLY)[0] for line in bounds_hit))
