"""The plans of a case's parts, kept between runs, so that an edit replans only what it touches.

A part is filed under a digest of all that its plan depends on. The file opens with one of the
planner's source, its libraries and its options, and is ignored if those differ. For the bundled
engine it holds plans, which are validated and costed again. For Prometheus it holds each query's
figures, since costing a query there takes nearly as long as planning it.
"""

import os
import pickle
import sys
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from importlib.metadata import version
from pathlib import Path
from typing import Any

import planner
from planner.documents.schema import Summary
from planner.documents.summary import Status, outline, summarize
from planner.errors import InvariantError
from planner.ir.workload import Workload
from planner.optimizer.parts.independence import independent_parts
from planner.optimizer.parts.renaming import deployment_fingerprint
from planner.optimizer.parts.rounds import Known
from planner.optimizer.parts.stage1 import are_built_in
from planner.optimizer.pipeline import Planner, PlanResult
from planner.optimizer.prometheus.capabilities import Prometheus, apart
from planner.registry import plug_ins

_LIBRARIES = ("datasketches", "google-re2", "highspy", "numpy")
_FIGURES = ("baseline_cost_per_second", "baseline", "cost_per_second", "plan", "accepted")


def can_cache(planning: Planner) -> bool:
    """Not if a plug-in is installed, since there is no telling when one has changed."""
    return not plug_ins() and are_built_in(planning.rules)


def summary_with_cache(
    planning: Planner, workload: Workload, folder: Path, case: str
) -> Summary | None:
    """For the engine prometheus: each query's figures, and no totals. None if there is no plan."""
    workload, file = apart(workload), folder / _digest(case)
    maker = _maker(planning, deployment_fingerprint(workload.deployment))
    stored, parts = _read(file, maker), list(independent_parts(workload))
    known = {part.key: stored[part.key] for part in parts if part.key in stored}
    status: Status = "optimal"
    if missing := [part for part in parts if part.key not in known]:
        names = {query.id for part in missing for query in part.queries}
        narrowed = Prometheus.of(workload).narrowed(q for q in workload.queries if q.id in names)
        fresh = summarize(planning.run(narrowed))
        if (status := fresh["status"]) == "infeasible":
            return None
        entries: dict[str, Any] = {entry["id"]: entry for entry in fresh["queries"]}
        for part in missing:
            own = (entries[query.id] for query in part.queries)
            known[part.key] = {entry["id"]: {key: entry[key] for key in _FIGURES} for entry in own}
        if status == "optimal":  # Otherwise, nothing says which part is not.
            _write(file, maker, known)
    figures = {name: own for part in known.values() for name, own in part.items()}
    summary = outline(workload, status, accuracy_ignored=planning.ignore_accuracy_guarantees)
    for entry in summary["queries"][: len(workload.queries)]:
        entry.update(figures[entry["id"]])
    return summary


def run_with_cache(planning: Planner, workload: Workload, folder: Path, case: str) -> PlanResult:
    file, maker = folder / _digest(case), _maker(planning)
    stored: Known = _read(file, maker)
    try:
        run = planning.run(workload, known=(known := dict(stored)))
    except InvariantError:
        if not stored:
            raise
        run = planning.run(workload, known=(known := {}))
    if any(stored.get(key) is not template for key, template in known.items()):
        _write(file, maker, known)
    return run


def _maker(planning: Planner, *more: str) -> str:
    options = planning.work_limit, planning.align_phases, planning.ignore_accuracy_guarantees
    return _digest(repr((_planner_digest(), planning, *options, *more)))


def _read(file: Path, maker: str) -> dict[Any, Any]:
    """Whatever is wrong with the file, planning again mends it."""
    with suppress(Exception):
        head, _, content = file.read_bytes().partition(b"\n")
        if head.decode() == f"{maker} {blake2b(content).hexdigest()}":
            return dict(pickle.loads(content))
    return {}


def _write(file: Path, maker: str, known: dict[Any, Any]) -> None:
    content, draft = pickle.dumps(known), file.with_suffix(f".{os.getpid()}")
    with suppress(OSError):  # A folder that cannot be written only costs time.
        try:
            draft.write_bytes(f"{maker} {blake2b(content).hexdigest()}\n".encode() + content)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)


@cache
def _planner_digest() -> str:
    digest = blake2b(repr([sys.version, *map(version, _LIBRARIES)]).encode())
    for source in sorted(Path(planner.__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="backslashreplace"), digest_size=16).hexdigest()
