"""The two sides of a diff. Each is a snapshots folder, a git ref or one document."""

import os
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from planner.documents.reading import read_document
from planner.errors import InputError
from planner.importers import query_log
from planner.importers.files import SUFFIXES
from planner.regression import git
from planner.regression.changes import common_stages
from planner.regression.corpus import SNAPSHOTS
from planner.regression.folder import SUFFIX, Files, parse, read_folder
from planner.regression.gate import WAIVERS
from planner.regression.ledger_files import is_ledger, is_part
from planner.regression.snapshot import STAGES, SUMMARY, Snapshot, decode, is_snapshot_file
from planner.regression.stages import snapshot_of
from planner.regression.waivers import Waivers, read_waivers

Side: TypeAlias = dict[str, Snapshot]
_UNNAMED = "."
"""The name of a document, or of a case's own folder, until it is paired."""


def read_sides(base: str, head: str | None, snapshots: Path | None) -> tuple[Side, Side]:
    """`snapshots` is the default head, and the folder that is read from a ref."""
    top = git.top_level()
    folder = snapshots or _nearest_snapshots(top)
    given = [Path(each) for each in (head, base) if each and not snapshots and _is_folder(each)]
    before = _read(base, top, [*given, folder])
    if head is None:
        after = _parse(read_folder(folder), os.path.relpath(folder))
        # Git drops the folder with its last file, but nothing outside git does.
        if not folder.is_dir() and (top is None or os.path.lexists(base) or not before):
            raise _no_snapshots(os.path.relpath(folder))
    else:
        after = _read(head, top, [*given, folder])
    if not before and not after:
        raise _no_snapshots(os.path.relpath(folder))
    if _UNNAMED in before:
        return _paired(before, base, after, head)
    if _UNNAMED in after:
        return _paired(after, head or str(folder), before, base)[::-1]
    return before, after


def waivers_of(head: str | None, snapshots: Path | None, given: Path | None) -> Waivers:
    """The head's: beside its snapshots, in the work tree or in its ref."""
    if given and not given.exists():
        raise InputError("--waivers names no file or folder", str(given))
    if given:
        return read_waivers(given)
    folder = (
        Path(head)
        if head and _is_folder(head)
        else snapshots or _nearest_snapshots(git.top_level())
    )
    tree = git.tree_of(head) if head and not os.path.lexists(head) else None
    return read_waivers(folder.resolve().parent / WAIVERS, tree)


def same_inputs(base: str, head: str | None) -> bool:
    """Whether git shows that no file which a workload could hold differs between the sides."""
    refs = [base] if head is None else [base, head]
    trees = [tree for ref in refs if not os.path.lexists(ref) and (tree := git.tree_of(ref))]
    if len(trees) < len(refs) or (paths := git.changed_paths(trees)) is None:
        return False
    return not any(
        path.name.lower().endswith((*SUFFIXES, *query_log.SUFFIXES))
        and WAIVERS not in path.parts
        and path.parts[:2] != (".github", "workflows")
        and not (
            path.suffix == SUFFIX
            and path.stem.partition(".")[0] in STAGES
            and SNAPSHOTS in path.parts
        )
        for path in paths
    )


def holds_snapshot(path: Path) -> bool:
    try:
        return path.is_file() and is_snapshot_file(path.read_bytes())
    except OSError:
        return False


def _no_snapshots(folder: str) -> InputError:
    fix = "Write them with pytest --snapshot-update, or name their folder with --snapshots"
    return InputError(f"there are no snapshots here. {fix}", folder)


def _nearest_snapshots(top: Path | None) -> Path:
    here = Path.cwd()
    within = [each for each in (here, *here.parents) if top and each.is_relative_to(top)] or [here]
    folders = [each / SNAPSHOTS for each in within]
    return next(filter(Path.is_dir, folders), folders[-1])


def _is_folder(argument: str) -> bool:
    return os.path.isdir(argument)  # noqa: PTH112 (pathlib's raises for some names)


def _read(argument: str, top: Path | None, folders: list[Path]) -> Side:
    """A path wins over a ref of the same name, unless it is a folder with no snapshots."""
    if _is_folder(argument):
        if cases := read_folder(Path(argument)):
            return _parse(cases, argument)
    elif os.path.lexists(argument):
        return {_UNNAMED: _document(argument)}
    if top and (tree := git.tree_of(argument)):
        return _from_ref(argument, tree, top, folders)
    if not _is_folder(argument):
        why = "In a shallow clone, fetch it first" if top else "This is not a git work tree"
        raise InputError(f"{argument!r} is not a folder, a file or a git ref. {why}")
    if any(Path(argument).glob("[!.]*")):
        raise _no_snapshots(argument)
    return {}


def _from_ref(ref: str, tree: str, top: Path, folders: list[Path]) -> Side:
    """The snapshots in the first of `folders` where the ref has any."""
    inside = [each for each in map(Path.resolve, folders) if each.is_relative_to(top)]
    if not inside:
        raise InputError(f"it is outside the repository, so {ref!r} lacks it", str(folders[-1]))
    for folder in inside:
        path = PurePosixPath(folder.relative_to(top).as_posix())
        if cases := git.read_tree(tree, path):
            return _parse(cases, f"{ref}:{path}")
    return {}


def _parse(cases: Mapping[str, Files], folder: str) -> Side:
    return {case: parse(files, f"{folder}/{case}") for case, files in cases.items()}


def _document(file: str) -> Snapshot:
    try:
        data = Path(file).read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", file) from error
    if is_ledger({SUMMARY: data}):
        folder = Path(file).parent
        beside = (
            read_folder(folder, nested=False).get(_UNNAMED, {})
            if Path(file).stem == SUMMARY
            else {}
        )
        parts = {stage: stored for stage, stored in beside.items() if is_part(stage)}
        return parse(parts | {SUMMARY: data}, str(folder))
    if is_snapshot_file(data):
        return Snapshot(dict([decode(data, file)]))
    document = read_document(data, file)
    try:
        return snapshot_of(document)
    except InputError:
        raise
    except LookupError as error:
        raise InputError(f"it refers to {error}, which it does not hold", file) from error
    except ValueError as error:
        raise InputError(str(error), file) from error


def _paired(lone: Side, path: str, others: Side, other: str | None) -> tuple[Side, Side]:
    """A lone snapshot against the other side's only one, or the one that its path names."""
    parts = f"/{Path(path).resolve().as_posix().removesuffix('.json')}"
    named = [case for case in others if parts.endswith((f"/{case}", f"/{case}/summary"))]
    if len(others) > 1 and not named:
        raise InputError(
            f"this is one snapshot, and the other side has {len(others)}. "
            "Give one case's folder, such as snapshots/NAME",
            path,
        )
    case = max(named or others, key=len, default=_UNNAMED)
    name = case if case != _UNNAMED else Path(other or path).name.removesuffix(".json") or case
    if others and not common_stages(lone[_UNNAMED], others[case]):
        raise InputError("the two sides have no stage in common. Plan both to the end", path)
    return {name: lone[_UNNAMED]}, {name: others[case]} if others else {}
