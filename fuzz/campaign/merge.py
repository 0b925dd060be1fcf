"""Joining the shards of a campaign."""

import signal
from collections.abc import Sequence
from pathlib import Path

from fuzz.campaign.folder import claimed, read_branches, read_campaign, write_campaign
from fuzz.campaign.settings import Shards
from fuzz.campaign.summary import Ending, Summary
from fuzz.campaign.tally import Tally
from planner.cli.running import tell
from planner.cli.signals import on_stop
from planner.errors import InputError


def merge_campaigns(folders: Sequence[Path], out: Path) -> Summary:
    summaries, tallies = zip(*map(read_campaign, folders), strict=True)
    first, expected = summaries[0], _identity(summaries[0])
    holders: dict[int, Path] = {}
    for folder, summary in zip(folders, summaries, strict=True):
        for what, value in _identity(summary).items():
            if value != expected[what]:
                raise InputError(
                    f"it differs from {folders[0]} in its {what} ({value}, not {expected[what]}). "
                    "Only the shards of one campaign can be merged",
                    str(folder),
                )
        for shard in summary.shards.held:
            if shard in holders:
                cause = f"its cases are also in {holders[shard]}. Give each shard once"
                raise InputError(cause, str(folder))
            holders[shard] = folder

    count = first.shards.count
    shards = Shards(held=tuple(sorted(holders)), count=count) if len(holders) < count else Shards()
    if shards.count > 1:
        tell(f"warning: only {len(holders)} of the campaign's {count} shards were given")
    ending = max((summary.ending for summary in summaries), key=list(Ending).index)
    branches = [read_branches(folder) for folder in folders] if first.coverage else []
    reached = Tally(reached=frozenset().union(*(shard.reached() for shard in branches)))
    on_stop(signal.SIG_IGN)  # Writing is brief, and half of a campaign would block its folder.
    with claimed(out):
        whole = first.model_copy(update={"shards": shards, "ending": ending})
        return write_campaign(whole, sum(tallies, reached), out, next(iter(branches), None))


def _identity(summary: Summary) -> dict[str, object]:
    settings = summary.settings
    return {
        "seed": summary.seed,
        "number of shards": summary.shards.count,
        "relations": list(summary.relations),
        "rules": list(summary.rules),
        "disabled rules": list(settings.conditions.disabled_rules),
        "tolerance": settings.conditions.tolerance,
        "case timeout": settings.conditions.timeout,
        "language": str(settings.language or "mixed"),
        "seed workloads": settings.seed_queries,
        "versions": settings.versions,
        "focus": settings.focus,
        "use of --corpus": settings.guided,
        "use of --coverage": bool(summary.coverage),
        "source": settings.source,
    }
