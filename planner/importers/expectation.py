"""What a corpus case expects of its plan."""

from collections.abc import Collection
from dataclasses import dataclass, fields

from planner.importers.node import Node, hint


@dataclass(frozen=True, slots=True)
class Expectation:
    status: str | None = None
    sketches: tuple[str, ...] | None = None
    """None where the case says nothing, and empty where it expects no sketch."""
    rules_used: tuple[str, ...] = ()
    rules_unused: tuple[str, ...] = ()
    rules_not_offered: tuple[str, ...] = ()
    """Rules with no candidate in the memo when Stage 1 ends."""
    shared: tuple[tuple[str, ...], ...] = ()
    not_shared: tuple[tuple[str, ...], ...] = ()
    cost_at_most: float | None = None
    """As a share of the baseline."""
    data: Node | None = None
    answers: tuple[Node, ...] = ()
    """What queries give on `data`. Both are read by whatever runs the case."""
    fails: str | None = None
    """Why the others are known not to hold yet."""


def read_expectation(node: Node) -> Expectation:
    node.fields([field.name for field in fields(Expectation)])
    status, sketches, cost = node["status"], node["sketches"], node["cost_at_most"]
    if (fails := node["fails"]) and fails.text().strip().lower() in ("", "true", "false"):
        raise fails.must_be("the reason why the case does not meet its `expect` yet")
    answers = tuple(node["answers"].sequence())
    if node["data"] and not answers:
        raise node["data"].error("`data` is there for `answers`; state one")
    return Expectation(
        status=status.choice(("optimal", "feasible", "infeasible")) if status else None,
        sketches=_names(sketches) if sketches else None,
        rules_used=_names(node["rules_used"]),
        rules_unused=_names(node["rules_unused"]),
        rules_not_offered=_names(node["rules_not_offered"]),
        shared=_sets_of_ids(node["shared"]),
        not_shared=_sets_of_ids(node["not_shared"]),
        cost_at_most=cost.number(0, 1e12) if cost else None,
        data=node["data"] if answers else None,
        answers=answers,
        fails=fails.text() if fails else None,
    )


def check_ids(node: Node, ids: Collection[str]) -> None:
    """Refuse an id that names no query, since `not_shared` would hold for it whatever the plan."""
    sets = (*node["shared"].sequence(), *node["not_shared"].sequence())
    names = [name for entry in sets for name in entry.sequence()]
    for name in (*names, *(answer["query"] for answer in node["answers"].sequence())):
        if name.text() not in ids:
            raise name.error(f"no query has the id `{name.text()}`{hint(name.text(), ids)}")


def _names(node: Node) -> tuple[str, ...]:
    return tuple(name.text() for name in node.one_or_more())


def _sets_of_ids(node: Node) -> tuple[tuple[str, ...], ...]:
    for entry in node.sequence():
        if len(set(_names(entry))) < 2:
            raise entry.error(f"each entry of `{node.key}` lists two or more ids, as in [[a, b]]")
    return tuple(map(_names, node.sequence()))
