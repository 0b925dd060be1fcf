"""Writing an export of rules, without losing an earlier one's that queries now read."""

import re
from collections.abc import Mapping
from pathlib import Path

from planner.backends.folder import write_folder
from planner.backends.prometheus.export.files import Export
from planner.backends.prometheus.export.rule_files import HEADER
from planner.errors import InputError


def write_export(export: Export, out: Path) -> None:
    def keep_needed_rules(earlier: Mapping[Path, bytes]) -> None:
        for path in sorted(earlier.keys() & set(export.rule_files.values())):
            recorded = re.findall(r"- record: (\S+)", earlier[path].decode(errors="replace"))
            if lost := sorted(export.needed.intersection(recorded)):
                raise InputError(
                    f"your queries read {lost[0]}, whose rule would be lost. Move this file among "
                    "your rule files and give it as a FILE, or give --out a new folder",
                    str(out / path),
                )

    write_folder(export.contents, out, export.copies, HEADER, keep_needed_rules)
