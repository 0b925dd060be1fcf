"""Mutants: drawn by seed, from the whole planner or from a diff, or given as patches."""

import ast
import os
import subprocess
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher, unified_diff
from itertools import chain, zip_longest
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from fuzz.branches import LEFT_OUT, source_files, source_root, within
from fuzz.branches.probes import probed
from fuzz.mutation.faults import Fault, FaultKind, faults_in
from planner.errors import InputError


@dataclass(frozen=True, slots=True)
class Edit:
    path: str
    before: bytes
    after: bytes

    def lines(self) -> tuple[set[int], set[int]]:
        """Those that differ, on each side. Where a side has none, the lines around the gap."""
        old, new = set[int](), set[int]()
        matcher = SequenceMatcher(None, self.before.splitlines(), self.after.splitlines(), False)
        for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            if tag != "equal":
                old.update(range(old_start + 1, old_end + 1) or (old_start, old_start + 1))
                new.update(range(new_start + 1, new_end + 1) or (new_start, new_start + 1))
        return old - {0}, new - {0}

    def probes(self) -> tuple[set[str], set[str]]:
        """Of those lines."""
        old, new = self.lines()
        return self._probes(self.before, old), self._probes(self.after, new)

    def diff(self) -> str:
        old, new = (
            [f"{line.decode(errors='replace')}\n" for line in text.splitlines()]
            for text in (self.before, self.after)
        )
        return "".join(unified_diff(old, new, f"a/{self.path}", f"b/{self.path}", n=2))

    def _probes(self, source: bytes, lines: Collection[int]) -> set[str]:
        by_line = probed(self.path, source).by_line if self.path.endswith(".py") else {}
        return {by_line[line] for line in lines if line in by_line}


@dataclass(frozen=True, slots=True)
class Mutant:
    kind: str
    """A `FaultKind`, or the name of a patch."""
    edits: tuple[Edit, ...]

    def diff(self) -> str:
        return "".join(edit.diff() for edit in self.edits)


def drawn_mutants(seed: int, lines: Mapping[str, Collection[int]] | None) -> Iterator[Mutant]:
    """The kinds take turns. Within one, each fault that can be planted is as likely as another."""
    root = source_root()
    paths = [path for path in source_files() if not within(path, *LEFT_OUT)]
    sources = {path: (root / path).read_bytes() for path in paths if lines is None or path in lines}
    by_kind: dict[FaultKind, list[tuple[str, Fault]]] = {kind: [] for kind in FaultKind}
    for path, source in sources.items():
        for fault in faults_in(_parsed(source, path)):
            spanned = range(fault.node.lineno, (fault.node.end_lineno or 0) + 1)
            if lines is None or any(line in lines[path] for line in spanned):
                by_kind[fault.kind].append((path, fault))
    for kind, faults in by_kind.items():
        Random(f"seed {seed}, {kind}").shuffle(faults)
    seen = set()
    for path, fault in filter(None, chain(*zip_longest(*by_kind.values()))):
        edit = Edit(path, sources[path], fault.planted(sources[path]))
        if edit not in seen and _compiles(edit.after):
            seen.add(edit)
            yield Mutant(fault.kind, (edit,))


def changed_lines(ref: str) -> dict[str, set[int]]:
    """In the work tree's planner, since it parted from `ref`. Files that git lacks count whole."""
    root = source_root()
    base = _git(root, "merge-base", "--end-of-options", ref, "HEAD")
    if base.returncode:
        cause = base.stderr.decode(errors="replace").strip() or "it shares no commit with HEAD"
        raise InputError(f"--diff: cannot compare {root} with {ref!r}: {cause}")
    commit = base.stdout.decode().strip()
    listed = _git(root, "diff", "--name-only", "--relative", "-z", commit, "--", "planner").stdout
    listed += _git(root, "ls-files", "--others", "-z", "--", "planner/*.py").stdout
    changed = {}
    for path in sorted(set(map(os.fsdecode, listed.split(b"\0"))).intersection(source_files())):
        before = _git(root, "cat-file", "blob", f"{commit}:./{path}").stdout
        changed[path] = Edit(path, before, (root / path).read_bytes()).lines()[1]
    return changed


def patched_mutant(file: Path) -> Mutant:
    """The patch is as `git diff` writes it at the root of the source."""
    try:
        # An editor or a mail may have changed its line ends, or cut the last one.
        patch = file.read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", str(file)) from error
    with TemporaryDirectory(prefix="planner-patch-") as scratch:
        folder, root = Path(scratch), source_root()

        def apply(*options: str) -> bytes:
            done = _git(folder, "apply", *options, stdin=patch.removesuffix(b"\n") + b"\n")
            if done.returncode:
                said = " ".join(done.stderr.decode(errors="replace").replace("error: ", "").split())
                raise InputError(f"it does not apply: {said:.300}", str(file))
            return done.stdout

        _git(folder, "init")  # Or git would look for a repository around the folder.
        rows = filter(None, apply("--numstat", "-z").split(b"\0"))
        before = {}
        for path in (os.fsdecode(row.split(b"\t", 2)[-1]) for row in rows):
            if not within(os.path.normpath(path), "planner"):
                raise InputError(f"it changes {path}, which is not under planner/", str(file))
            before[path] = _content(root / path)
            if (root / path).is_file():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(before[path])
        apply()
        edits = [Edit(path, old, _content(folder / path)) for path, old in before.items()]
    if not (edits := [edit for edit in edits if edit.before != edit.after]):
        raise InputError("it changes nothing", str(file))
    for edit in edits:
        if edit.path.endswith(".py") and not _compiles(edit.after):
            raise InputError(f"it leaves {edit.path} with a syntax error", str(file))
    return Mutant(file.name, tuple(edits))


def _content(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""


def _parsed(source: bytes, path: str) -> ast.Module:
    try:
        return ast.parse(source)
    except SyntaxError as error:
        raise InputError(f"it does not parse: {error.msg}", path, error.lineno) from error


def _compiles(source: bytes) -> bool:
    try:
        compile(source, "mutant", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return False
    return True


def _git(folder: Path, *arguments: str, stdin: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
    # In a hook, GIT_DIR and its like would send git to another repository than the folder's.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        command = ["git", "--no-optional-locks", *arguments]
        return subprocess.run(
            command, cwd=folder, env=environment, input=stdin, capture_output=True
        )
    except FileNotFoundError as error:
        raise InputError("--diff and --patch need git on PATH") from error
