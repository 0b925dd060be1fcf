"""How many of the planner's branches a campaign's checks took."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set

from fuzz.branches import LEFT_OUT, source_files, within
from fuzz.branches.loading import compiled
from fuzz.findings.record import Record


class FileBranches(Record):
    """Each is a line, with + where its test passes, or - where it fails."""

    covered: tuple[str, ...]
    missing: tuple[str, ...]


class Branches(Record):
    files: dict[str, FileBranches]

    @staticmethod
    def installed() -> "Branches":
        """Those of this planner, with none covered."""
        ways = {
            path: [probe[len(path) + 1 :] for probe in compiled(path)[1]] for path in source_files()
        }
        files = {path: FileBranches(covered=(), missing=tuple(ways[path])) for path in ways}
        return Branches(files={path: file for path, file in files.items() if file.missing})

    def reached(self) -> frozenset[str]:
        return frozenset(
            f"{path}:{way}" for path, file in self.files.items() for way in file.covered
        )

    def reaching(self, probes: Set[str]) -> "Branches":
        files = {}
        for path, file in self.files.items():
            ways = sorted((*file.covered, *file.missing), key=lambda way: (len(way), way))
            files[path] = FileBranches(
                covered=tuple(way for way in ways if f"{path}:{way}" in probes),
                missing=tuple(way for way in ways if f"{path}:{way}" not in probes),
            )
        return Branches(files=files)


class Count(Record):
    covered: int
    branches: int

    @property
    def share(self) -> str:
        return f"{self.covered / max(self.branches, 1):.1%}"


class Coverage(Count):
    packages: dict[str, Count]
    left_out: dict[str, Count]
    """The packages that the total does not count."""

    @staticmethod
    def of(branches: Branches) -> "Coverage":
        counted: dict[str, list[FileBranches]] = defaultdict(list)
        left_out: dict[str, list[FileBranches]] = defaultdict(list)
        for path, file in branches.files.items():
            package = "/".join(path.split("/")[:-1][:2])
            (left_out if within(path, *LEFT_OUT) else counted)[package].append(file)
        total = _count([file for files in counted.values() for file in files])
        return Coverage(**dict(total), packages=_counts(counted), left_out=_counts(left_out))


def _counts(packages: Mapping[str, Sequence[FileBranches]]) -> dict[str, Count]:
    return {package: _count(packages[package]) for package in sorted(packages)}


def _count(files: Sequence[FileBranches]) -> Count:
    covered = sum(len(file.covered) for file in files)
    return Count(covered=covered, branches=covered + sum(len(file.missing) for file in files))
