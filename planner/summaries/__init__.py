"""Mergeable states: their sizes, guarantees and bytes."""

from collections.abc import Iterable

from planner.errors import InputError
from planner.ir.plan import Size
from planner.summaries.ddsketch import DDSKETCH
from planner.summaries.family import Family
from planner.summaries.kll import KLL

FAMILIES: dict[str, Family] = {family.name: family for family in (KLL, DDSKETCH)}


def check_families(names: Iterable[str]) -> None:
    for name in sorted(set(names) - FAMILIES.keys()):
        known = ", ".join(FAMILIES)
        raise InputError(f"deployment.families has no family {name!r}. The families are {known}.")


def spell_size(size: Size) -> str:
    return FAMILIES[size.family].spell(size.parameter)


def size_rank(size: Size) -> int:
    """A listed size's place in its family, from 0 for the smallest."""
    return FAMILIES[size.family].parameters.index(size.parameter)
