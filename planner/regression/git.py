"""Snapshots as a git ref has them. Only plumbing runs, so the work tree is never touched."""

import io
import os
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

from planner.errors import InputError
from planner.regression.folder import SUFFIX, Files, by_case


def top_level() -> Path | None:
    """The root of the work tree around the current folder."""
    found = _git("rev-parse", "--show-toplevel")
    return None if found is None else Path(os.fsdecode(found.removesuffix(b"\n"))).resolve()


def ignored(paths: Iterable[Path]) -> list[Path]:
    """Those that git would leave out of a commit. They must lie in the work tree."""
    listed = b"\0".join(map(os.fsencode, paths))
    # Absolute paths are literal already, and this command refuses to be told so.
    found = _git("--no-literal-pathspecs", "check-ignore", "-z", "--stdin", stdin=listed) or b""
    return [Path(os.fsdecode(part)) for part in found.split(b"\0") if part]


def tree_of(ref: str) -> str | None:
    found = _git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{tree}}")
    # A ref such as ^main is an exclusion, which git prints back with its caret.
    return found.decode().strip() if found and found.strip().isalnum() else None


def last_commit_of(path: Path) -> str | None:
    found = _git("rev-list", "--max-count=1", "HEAD", "--", str(path))
    return found.decode().strip() if found else None


def changed_paths(trees: Sequence[str]) -> list[PurePosixPath] | None:
    """What differs between two trees, or between one and the work tree, from the root."""
    command = "diff-index" if len(trees) == 1 else "diff-tree"
    counted = _git(command, "-r", "--numstat", "--no-renames", "-z", *trees, "--")
    others = ("ls-files", "--others", "--exclude-standard", "--full-name", "-z", "--", ":/")
    untracked = _git("--no-literal-pathspecs", *others) if len(trees) == 1 else b""
    if counted is None or untracked is None:
        return None
    # A file that was only touched has no lines added or removed.
    rows = (row for row in counted.split(b"\0") if row and not row.startswith(b"0\t0\t"))
    names = [*(row.split(b"\t", 2)[2] for row in rows), *filter(None, untracked.split(b"\0"))]
    return [PurePosixPath(os.fsdecode(name)) for name in names]


def read_tree(tree: str, folder: PurePosixPath) -> dict[str, Files]:
    return by_case(read_files(tree, folder, (SUFFIX,)))


def read_files(
    tree: str, folder: PurePosixPath, suffixes: tuple[str, ...]
) -> list[tuple[PurePosixPath, bytes]]:
    """`folder` starts at the root of the work tree, and the files' paths at `folder`."""
    blobs = {}
    for entry in _read("ls-tree", "-r", "-z", "--full-tree", tree, "--", str(folder)).split(b"\0"):
        head, _, name = entry.partition(b"\t")
        if head.startswith(b"100") and os.fsdecode(name).endswith(suffixes):
            blobs[PurePosixPath(os.fsdecode(name)).relative_to(folder)] = head.split()[2]
    batch = io.BytesIO(_read("cat-file", "--batch", stdin=b"\n".join(blobs.values())))
    files = []
    for path in blobs:
        size = batch.readline().split()[-1]
        if not size.isdigit():
            raise InputError("this clone lacks its content; fetch it", str(folder / path))
        files.append((path, batch.read(int(size) + 1)[:-1]))
    return files


def unpack(tree: str, folder: str, into: Path) -> bool:
    """Copy a top-level folder of a tree, if it has one."""
    archive = _git("-C", str(top_level()), "archive", "--format=zip", "-0", tree, "--", folder)
    if archive is not None:
        ZipFile(io.BytesIO(archive)).extractall(into)
    return archive is not None


def _read(*arguments: str, stdin: bytes = b"") -> bytes:
    if (output := _git(*arguments, stdin=stdin)) is None:
        raise InputError(f"git {arguments[0]} failed. Check the repository with git fsck")
    return output


def _git(*arguments: str, stdin: bytes = b"") -> bytes | None:
    """Its output, or None if git fails or is not installed."""
    command = ["git", "--literal-pathspecs", *arguments]
    try:
        return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None
