"""Whether a case's stored files still hold, and what an update puts in their place."""

from planner.errors import InputError
from planner.regression.difference import same
from planner.regression.folder import Files, parse
from planner.regression.ledger import agrees, ledger_of, updated
from planner.regression.ledger_files import encode_ledger, is_ledger, read_ledger
from planner.regression.snapshot import (
    NOT_COMPARED,
    SUMMARY,
    Content,
    Snapshot,
    comparable,
    decode,
    encode,
)


def files_for(new: Snapshot, stored: Files, *, updating: bool = True) -> Files:
    """What the case's folder should hold. A stored file that still holds is returned as it is."""
    if len(new.stages) > 1:
        return {
            stage: stored[stage] if _holds(stored, stage, content) else encode(stage, content)
            for stage, content in new.stages.items()
        }
    ledger = ledger_of(new.stages[SUMMARY], new.order)
    if not is_ledger(stored):
        holds = not updating and _holds(stored, SUMMARY, new.stages[SUMMARY])
        return {SUMMARY: stored[SUMMARY]} if holds else encode_ledger(ledger, {})
    try:
        parse(stored, "")
        before, homes = read_ledger(stored, "")
    except InputError:
        return encode_ledger(ledger, {})
    after = updated(before, ledger)
    unchanged = after.entries == before.entries or (not updating and agrees(before, ledger))
    if unchanged and same(_compared(before.head), _compared(ledger.head)):
        return {stage: stored[stage] for stage in {SUMMARY, *homes.values()}}
    return encode_ledger(after, homes)


def _holds(stored: Files, stage: str, content: Content) -> bool:
    try:
        found, old = decode(stored.get(stage, b""), stage)
    except InputError:
        return False
    return found == stage and same(*map(_compared, comparable(stage, old, content)))


def _compared(content: Content) -> Content:
    return {key: value for key, value in content.items() if key not in NOT_COMPARED}
