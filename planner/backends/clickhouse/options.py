"""How views are to be created and filled."""

import re
from dataclasses import dataclass
from enum import StrEnum

from planner.errors import InputError


class Backfill(StrEnum):
    """How rows that are in a table are told from those that a new view sees."""

    SNAPSHOT = "snapshot"
    MARKER = "marker"


@dataclass(frozen=True, slots=True)
class Options:
    cluster: str = ""
    backfill: Backfill | None = None

    def __post_init__(self) -> None:
        if self.cluster and not re.fullmatch(r"[\w{}.-]+", self.cluster):
            raise InputError("--cluster takes a name from system.clusters, or a macro: {cluster}")
        if self.cluster and self.backfill is Backfill.SNAPSHOT:
            raise InputError("a snapshot is of one server, so --cluster needs --backfill marker")

    @property
    def method(self) -> Backfill:
        return self.backfill or (Backfill.MARKER if self.cluster else Backfill.SNAPSHOT)
