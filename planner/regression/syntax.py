"""Queries and files that the head newly holds, and that cannot be read."""

from collections import Counter
from collections.abc import Iterable, Iterator

from planner.frontend import Refusal
from planner.ir.workload import UnreadKind
from planner.regression.pairing import Pair
from planner.regression.problems import Problem, ProblemKind
from planner.regression.snapshot import StoredSummary

_INVALID = (Refusal.SYNTAX, Refusal.UNKNOWN_FUNCTION, Refusal.RESULT_TYPE)
"""What the query's own engine would refuse too. Any other refusal is for a limit of ours."""


def unread_queries(pairs: Iterable[Pair]) -> Iterator[Problem]:
    for pair in pairs:
        old, new = pair.old, pair.new
        if new is None or new.query["status"] != "skipped" or (old and old.text == new.text):
            continue
        details = {"reason": new.query["reason"] or ""}
        if new.query.get("reason_code") in _INVALID:
            yield Problem(ProblemKind.INVALID_QUERY, new.shown, details)
        elif old is None or old.query["status"] == "skipped":
            yield Problem(ProblemKind.UNSUPPORTED_QUERY, new.shown, details)


def unread_files(before: StoredSummary | None, after: StoredSummary | None) -> Iterator[Problem]:
    old, new = (side.get("unread_files", {}) if side else {} for side in (before, after))
    if before and after and not old:
        # The first snapshots only count such files.
        count = before.get("skipped_files", 0)
        if count and after.get("skipped_files", 0) <= count:
            return
    present = {*new, *(after.get("files", {}).values() if after else ())}
    moved = Counter(unread["reason"] for file, unread in old.items() if file not in present)
    for file, unread in new.items():
        if file in old and old[file]["kind"] == unread["kind"]:
            continue
        moved[unread["reason"]] -= 1
        if moved[unread["reason"]] < 0 and unread["kind"] != UnreadKind.FOREIGN:
            invalid = unread["kind"] == UnreadKind.INVALID
            kind = ProblemKind.INVALID_FILE if invalid else ProblemKind.UNSUPPORTED_FILE
            yield Problem(kind, file, {"reason": unread["reason"]})
