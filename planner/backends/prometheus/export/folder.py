"""Writing an export: the folder appears whole or not at all, and nothing else is touched."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from planner.backends.prometheus.export.digests import unedited
from planner.backends.prometheus.export.files import Export
from planner.backends.prometheus.export.rule_files import HEADER
from planner.errors import InputError


def write_export(export: Export, out: Path) -> None:
    """`out` must be new, empty, or an unedited export with no file that this one lacks."""
    try:
        target = Path(os.path.realpath(out))
        if os.path.lexists(target):
            _check_replaceable(export, target, str(out))
        target.parent.mkdir(parents=True, exist_ok=True)
        work = Path(tempfile.mkdtemp(prefix=".planner-export-", dir=target.parent))
        try:
            _swap_in(export, target, work)
        finally:
            shutil.rmtree(work, ignore_errors=True)
    except OSError as error:
        raise InputError(f"cannot write it: {error.strerror}", str(out)) from error


def _swap_in(export: Export, target: Path, work: Path) -> None:
    new, old = work / "new", work / "old"
    for name, data in export.contents.items():
        (new / name).parent.mkdir(parents=True, exist_ok=True)
        (new / name).write_bytes(data)
    if target.exists():
        target.rename(old)
    try:
        new.rename(target)
    except BaseException:
        if old.exists():
            old.rename(target)
        raise


def _check_replaceable(export: Export, target: Path, shown: str) -> None:
    def refusal(cause: str) -> InputError:
        return InputError(f"{cause}. Give --out a new or empty folder", shown)

    if not target.is_dir():
        raise refusal("it is not a folder")
    for file in export.copies:
        if Path(os.path.realpath(file)).is_relative_to(target):
            raise refusal(f"it holds the input {file}, and export never edits in place")
    if Path.cwd().is_relative_to(target):
        raise refusal("it is the current folder, or holds it")
    held = sorted(path for path in target.rglob("*") if path.is_symlink() or not path.is_dir())
    for path in held:
        if path.relative_to(target) not in export.contents or not path.is_file():
            raise refusal(f"it holds {path.relative_to(target)}, which is not part of this export")
    ours = [path for path in held if path.relative_to(target) in export.rule_files.values()]
    if held and not any(HEADER.encode() in path.read_bytes() for path in ours):
        raise refusal(f"it holds {held[0].relative_to(target)}, which no export wrote")
    contents = {path.relative_to(target): path.read_bytes() for path in held}
    for name in sorted(contents.keys() - unedited(contents)):
        if contents[name] != export.contents[name]:
            raise InputError(
                "it is not as an export wrote it, and the change would be lost. Make the change in "
                "the original and delete this file, or give --out a new folder",
                str(Path(shown) / name),
            )
    for path in ours:
        recorded = re.findall(r"- record: (\S+)", path.read_text("utf-8", errors="replace"))
        if lost := sorted(export.needed.intersection(recorded)):
            raise InputError(
                f"your queries read {lost[0]}, whose rule would be lost. Move this file among "
                "your rule files and give it as a FILE, or give --out a new folder",
                str(Path(shown) / path.relative_to(target)),
            )
