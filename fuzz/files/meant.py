"""What the author of some files means by them. Times are in milliseconds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

NOT_UTF8 = "\ufffd"
"""In a file's text, it stands for a byte that is not UTF-8."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Meant:
    """One query."""

    id: str
    """A regular expression, since an id may hold a hash."""
    text: str
    """With its variables filled in, and each parameter as `${name}`."""
    role: str = "query"
    context: str = ""
    """Its rule group or dashboard."""
    every: int | None = None
    phase: int | None = None
    rate: float | None = None
    span: int = 0
    step: int = 0
    activity: float = 1.0
    offset: int = 0
    datasource: str = ""
    max_error: float | None = None
    parameters: dict[str, bool] = field(default_factory=dict)
    """For each, whether it selects every value."""
    filters: str = ""
    """The matchers that its dashboard adds to every selector."""
    record: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    apart: bool = False
    alerts: bool = False
    """Whether it is in a panel that has one of Grafana's own alerts."""
    also_reads: str = ""
    """A metric that one of its templates queries."""
    skipped: str = ""
    """The reason's code."""

    file: str = ""
    written: str = ""
    place: list[str | int] = field(default_factory=list)
    """The keys that lead to `written` from the file's documents, if an export can edit it."""
    zoom: list[int] = field(default_factory=list)
    """A panel's `$__interval` and `$__rate_interval`."""
    tied: str = ""
    """Why no export may rewrite it, where its answers would not show that."""
    reads: str = ""
    """Text that an export within generous limits must put in it."""
    shuns: str = ""
    """Text that no export may put in it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Repository:
    files: dict[str, str]
    given: list[str]
    """The paths on the command line."""
    queries: list[Meant]
    not_queries: int = 0
    unread: list[str] = field(default_factory=list)
    """The files that are skipped with a warning."""
    settings: dict[str, Any] = field(default_factory=dict)
    """The facts and the deployment, over all files."""
    scrapes: dict[str, int] = field(default_factory=dict)
    """How often each job is really scraped, whatever the facts say."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> Repository:
        return Repository(**{**stored, "queries": [Meant(**query) for query in stored["queries"]]})


@contextmanager
def on_disk(files: Mapping[str, str]) -> Iterator[Path]:
    """A folder that holds the files."""
    with TemporaryDirectory() as folder:
        for name, text in files.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode().replace(NOT_UTF8.encode(), b"\xe9"))
        yield Path(folder)
