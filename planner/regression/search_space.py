"""What the planner offers and prunes differently, where both snapshots keep their stages."""

import re
from collections import Counter
from collections.abc import Iterator

from planner.ir.reasons import PruneReason
from planner.optimizer.memo.memo import AS_WRITTEN
from planner.regression.difference import same
from planner.regression.snapshot import Content, Snapshot, nodes_of

_MEMO = "stage1_pass2"
_PRUNING_STAGES = {_MEMO: 1, "stage2": 2, "stage3": 3}


def offers_moved(old: Snapshot, new: Snapshot) -> dict[str, int]:
    """How many more candidates each rule offers, for the groups that both memos have.

    A group that came or went took with it the offers of rules that are as they were.
    """
    if _MEMO not in old.stages or _MEMO not in new.stages:
        return {}
    before, after = (side.stages[_MEMO].get("groups", {}) for side in (old, new))

    def offers(groups: Content) -> Counter[str]:
        origins = (origin for name in before.keys() & after for origin in groups[name].values())
        return Counter(str(origin).partition(",")[0] for origin in origins)

    moved = offers(after)
    moved.subtract(offers(before))
    return {rule: count for rule, count in moved.items() if count and rule != AS_WRITTEN}


def pruning_moved(old: Snapshot, new: Snapshot) -> dict[tuple[int, str], int]:
    """How many more candidates the first stage that differs prunes, by its number and the reason.

    It is empty where new offers or new prices may be why.
    """
    if old.named_by_memo != new.named_by_memo or offers_moved(old, new):
        return {}
    for stage, number in _PRUNING_STAGES.items():
        if stage not in old.stages or stage not in new.stages:
            return {}
        before, after = old.stages[stage], new.stages[stage]
        if same(before, after):
            continue
        if stage == "stage3" and not _priced_alike(before, after):
            return {}
        moved = Counter(_reasons(stage, after))
        moved.subtract(_reasons(stage, before))
        # What only a pruned candidate read goes with it.
        reasons = {reason for reason, count in moved.items() if count}
        own = reasons - {PruneReason.UNREACHABLE} or reasons
        return {(number, reason): moved[reason] for reason in sorted(own)}
    return {}


def _priced_alike(before: Content, after: Content) -> bool:
    """A store's price depends on its readers, so those of a new plan are left out."""
    old, new = nodes_of(before), nodes_of(after)
    kept = (key for key in old.keys() & new if old.keys() == new.keys() or "memory" not in old[key])
    return all(same(old[key].get("cost"), new[key].get("cost")) for key in kept)


def _reasons(stage: str, content: Content) -> Iterator[str]:
    """One for each candidate that was pruned."""
    if stage == "stage3":
        for count, reason in re.findall(
            r"(\d{1,7}) (\w+)", " ".join(_leaves(content.get("pruned")))
        ):
            yield from [reason] * int(count)
    elif stage == "stage2":
        placed = _leaves(content.get("groups"))
        yield from (said.partition(": ")[2] for said in placed if said.startswith("pruned: "))
    else:
        yield from (said.partition(":")[0] for said in _leaves(content.get("pruned")))


def _leaves(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for inner in value.values():
            yield from _leaves(inner)
    elif isinstance(value, str):
        yield value
