"""How syrupy stores and compares a stage."""

from pathlib import Path
from typing import Any

from syrupy.data import SnapshotCollections
from syrupy.extensions.single_file import SingleFileSnapshotExtension
from syrupy.location import PyTestLocation
from syrupy.types import SnapshotIndex

from planner.regression.folder import SUFFIX


def extension_for(folder: Path) -> type[SingleFileSnapshotExtension]:
    """An extension that keeps the assertion named `stage0` in `folder/stage0.json`."""

    class StageExtension(SingleFileSnapshotExtension):
        @classmethod
        def get_location(cls, *, test_location: PyTestLocation, index: SnapshotIndex) -> str:
            return str(folder / f"{index}{SUFFIX}")

        @classmethod
        def get_snapshot_name(
            cls, *, test_location: PyTestLocation, index: SnapshotIndex = 0
        ) -> str:
            return f"{test_location.snapshot_name}[{index}]"

        @classmethod
        def matches_test_location(cls, *, snapshot_location: str, **_: Any) -> bool:
            return Path(snapshot_location).parent == folder

        def discover_snapshots(self, **_: Any) -> SnapshotCollections:
            """None, so syrupy deletes none. It would take a failed case's files for unused."""
            return SnapshotCollections()

    return StageExtension
