"""A case's snapshot, and the files that it is stored in."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from math import isfinite
from typing import Any, Literal, NotRequired, TypeAlias, cast

from pydantic import TypeAdapter, ValidationError
from typing_extensions import TypedDict

from planner.documents.schema import BaselineFigures, PlanFigures, Writes
from planner.documents.wording import migrated
from planner.errors import InputError
from planner.ir.deployment import Engine
from planner.ir.options import Stage

FAMILY = "planner-snapshot/"
FORMAT = f"{FAMILY}v1"
LEDGER_FORMAT = f"{FAMILY}v2"
"""Of a case that keeps only its summary. See `ledger`."""
SUMMARY = "summary"
STAGES = (*(stage.value for stage in Stage), "compile", SUMMARY)
"""The files that a snapshot may have, in order."""
FILES = "files"
"""The key of a summary that says where its queries are written."""
UNREAD_FILES = "unread_files"
REVISION_KEY, REVISION = "revision", 2
"""Raise it in a release that changes a price, or how files are read. Only snapshots of files from
outside the corpus hold it, and the first release's have none."""
UNIT_COSTS = "unit_costs"
NOT_COMPARED = (REVISION_KEY, UNIT_COSTS)
"""They explain a change. A snapshot in which nothing else moved is up to date."""
MERGED = "merged"
"""The queries whose figures a git merge may have left out of date."""
_NOT_THE_PLAN = (FILES, UNREAD_FILES, MERGED, *NOT_COMPARED)
_OPTIONAL = frozenset(
    ("reads", "baseline", "plan", "lower_bound", "gap", "bounds_hit", "shared", "kept", "assumed")
)
"""The keys of a summary or its queries that a ledger lacks, or that earlier releases did."""
_ONE_LINE = (UNIT_COSTS, "baseline", "plan", "reads")
DIGITS = 5

Content: TypeAlias = dict[str, Any]
"""What a snapshot keeps of one stage."""


class QueryFigures(TypedDict):
    baseline_cost_per_second: float | None
    cost_per_second: NotRequired[float | None]
    baseline: NotRequired[BaselineFigures]
    plan: NotRequired[PlanFigures]


class StoredQuery(QueryFigures):
    status: Literal["planned", "skipped", "infeasible"]
    text: str
    title: str | None
    settings: str
    schedule: str | None
    target: str | None
    reason: str | None
    reads: NotRequired[list[str]]
    reason_code: NotRequired[str | None]
    writes: NotRequired[Writes]


class StoredUnread(TypedDict):
    kind: str
    reason: str
    names: list[str]


class Figures(TypedDict):
    cost_per_second: float | None
    baseline_cost_per_second: float | None
    node_count: int
    sketches: list[str]


class StoredHead(TypedDict):
    status: Literal["optimal", "feasible", "infeasible"]
    declared: dict[str, Any]
    skipped_files: NotRequired[int]
    unread_files: NotRequired[dict[str, StoredUnread]]
    revision: NotRequired[int]
    unit_costs: NotRequired[dict[str, float]]


class StoredSummary(StoredHead, Figures):
    """The keys of `summary.json` that the cost-change table is made from."""

    queries: dict[str, StoredQuery]
    rules_used: NotRequired[list[str]]
    files: NotRequired[dict[str, str]]
    merged: NotRequired[list[str]]


@dataclass(frozen=True, slots=True)
class Snapshot:
    stages: Mapping[str, Content]
    named_by_memo: bool = True
    """False for a document without its memo, whose later stages name some groups otherwise."""
    order: Sequence[str] = ()
    """The queries as their files list them, if it was just planned."""

    @property
    def summary(self) -> StoredSummary | None:
        """None for a document that stopped before Stage 3."""
        return cast(StoredSummary | None, self.stages.get(SUMMARY))

    def plan(self, stage: str) -> Content:
        """The stage, less what a document has no way to match, such as paths."""
        return {key: value for key, value in self.stages[stage].items() if key not in _NOT_THE_PLAN}


def comparable(stage: str, old: Content, new: Content) -> tuple[Content, Content]:
    """Two versions of a stage, less what only one of them has a place for."""
    if stage == Stage.STAGE3 and _splits_nodes(old) != _splits_nodes(new):
        return _unsplit(old), _unsplit(new)
    if stage != SUMMARY:
        return old, new

    def shared(mine: Content, theirs: Content) -> Content:
        return {k: v for k, v in mine.items() if k in theirs or k not in _OPTIONAL}

    def side(mine: Content, theirs: Content) -> Content:
        others = theirs["queries"]
        queries = {n: shared(query, others.get(n, query)) for n, query in mine["queries"].items()}
        return shared(mine, theirs) | {"queries": queries}

    return side(old, new), side(new, old)


def _splits_nodes(stage3: Content) -> bool:
    """Earlier releases did not store a node's memory."""
    return any("memory" in node for node in nodes_of(stage3).values())


def nodes_of(stage3: Content) -> dict[str, Content]:
    nodes = stage3.get("nodes")
    listed = nodes.items() if isinstance(nodes, dict) else ()
    return {key: node for key, node in listed if isinstance(node, dict)}


def _unsplit(stage3: Content) -> Content:
    nodes = nodes_of(stage3).items()
    unsplit = {key: {k: v for k, v in node.items() if k != "memory"} for key, node in nodes}
    return stage3 | {"nodes": unsplit} if unsplit else stage3


def on_prometheus(summary: StoredSummary) -> bool:
    """Whether the plan is only recording rules, so that its owner pays the baseline today."""
    deployment = summary["declared"].get("deployment")
    return isinstance(deployment, dict) and deployment.get("engine") == Engine.PROMETHEUS


def sources_of(summary: StoredSummary) -> dict[str, dict[str, Any]]:
    sources = summary["declared"].get("sources")
    listed = sources.items() if isinstance(sources, dict) else ()
    return {name: given for name, given in listed if isinstance(given, dict)}


def knows_writes(summary: StoredSummary) -> bool:
    """Whether it marks its recording rules, if it has any. The first release marked none."""
    return REVISION_KEY in summary or any("writes" in q for q in summary["queries"].values())


def is_upgrade(before: StoredSummary, after: StoredSummary) -> bool:
    """Whether an earlier release wrote the first, so that their prices differ."""
    if REVISION_KEY in before:
        return before["revision"] < after.get("revision", 0)
    marked = (name for name, query in after["queries"].items() if "writes" in query)
    repriced = REVISION_KEY in after or any(name in before["queries"] for name in marked)
    return repriced and not knows_writes(before)


def canonical(content: Content) -> Content:
    """Rounded, and sorted below the top level, where sections keep their order."""
    return {section: _canonical(value) for section, value in content.items()}


def _canonical(value: object) -> object:
    match value:
        case str():
            return value
        case float():
            return _rounded(value)
        case dict():
            return {key: _canonical(value[key]) for key in sorted(value)}
        case list() | tuple():
            return list(map(_canonical, value))
        case _:
            return value


@lru_cache(maxsize=4096)
def _rounded(value: float) -> float:
    if not isfinite(value):
        raise ValueError(f"{value} is not a finite number")
    return float(f"{value:.{DIGITS}g}") + 0.0  # The sum turns -0.0 into 0.0.


def encode(stage: str, content: Content) -> bytes:
    text = _indented({"format": FORMAT, "stage": stage, **content}, "\n")
    return f"{text}\n".encode(errors="backslashreplace")


def _indented(value: object, margin: str) -> str:
    """JSON with a line for each value, but for what only the table reads."""
    if not isinstance(value, dict) or not value:
        return json.dumps(value, indent=1, ensure_ascii=False).replace("\n", margin)
    line = partial(json.dumps, ensure_ascii=False)
    items = (
        f"{margin} {line(key)}: {line(item) if key in _ONE_LINE else _indented(item, margin + ' ')}"
        for key, item in value.items()
    )
    return f"{{{','.join(items)}{margin}}}"


def is_snapshot_file(data: bytes) -> bool:
    """Whether it opens as a snapshot file does, of any version."""
    return f'"{FAMILY}'.encode() in data[:100]


def decode(data: bytes, file: str, expected: str = FORMAT) -> tuple[str, Content]:
    """A snapshot file's stage and content. Any other format or version is refused by name."""
    try:
        content = json.loads(migrated(data))
        found = content.pop("format", None) if isinstance(content, dict) else None
        if found in (FORMAT, LEDGER_FORMAT) and found != expected:
            raise damaged(f"it is in {found}, and the case's summary is not", file)
        if found != expected:
            known = f"{FORMAT} and {LEDGER_FORMAT}"
            raise InputError(f"its format is {found!r}, and this version reads {known}", file)
        stage = str(content.pop("stage", ""))
        if found == LEDGER_FORMAT:  # The order of its entries is kept.
            entries = content.pop("queries", None)
            listed = canonical(entries) if isinstance(entries, dict) else None
            return stage, canonical(content) | {"queries": listed}
        if stage == SUMMARY:
            _summary_shape().validate_python(content, strict=True)
        return stage, canonical(content)
    except InputError:
        raise
    except ValidationError as error:
        raise misshapen(error, file) from error
    except (ValueError, RecursionError) as error:
        raise damaged(str(error), file) from error


def damaged(problem: str, file: str) -> InputError:
    fix = "Write it again with pytest --snapshot-update"
    return InputError(f"not a valid snapshot file: {problem}. {fix}", file)


def misshapen(error: ValidationError, file: str) -> InputError:
    first = error.errors()[0]
    return damaged(f"{'.'.join(map(str, first['loc']))}: {first['msg']}", file)


@cache
def _summary_shape() -> TypeAdapter[StoredSummary]:
    return TypeAdapter(StoredSummary)
