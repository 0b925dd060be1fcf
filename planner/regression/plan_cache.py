"""The plans of a case's parts, kept between runs, so that an edit replans only what it touches.

A plan is filed under a digest of its part's shape, facts and deployment. The file opens with one of
the planner's source, its libraries and its options, and is ignored if those differ. What
comes out of it is validated and costed again, like any other plan.
"""

import os
import pickle
import sys
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from importlib.metadata import version
from pathlib import Path

import planner
from planner.errors import InvariantError
from planner.ir.workload import Workload
from planner.optimizer.parts.rounds import Known
from planner.optimizer.parts.stage1 import are_built_in
from planner.optimizer.pipeline import Planner, PlanResult
from planner.registry import plug_ins

_LIBRARIES = ("datasketches", "google-re2", "highspy", "numpy")


def run_with_cache(planning: Planner, workload: Workload, folder: Path, case: str) -> PlanResult:
    """Nothing is kept if a plug-in is installed, since there is no telling when one has changed."""
    if plug_ins() or not are_built_in(planning.rules):
        return planning.run(workload)
    options = planning, planning.work_limit, planning.align_phases
    maker = _digest(repr((_planner_digest(), *options, planning.ignore_accuracy_guarantees)))
    file = folder / _digest(case)
    stored = _read(file, maker)
    try:
        run = planning.run(workload, known=(known := dict(stored)))
    except InvariantError:
        if not stored:
            raise
        run = planning.run(workload, known=(known := {}))
    if any(stored.get(key) is not template for key, template in known.items()):
        _write(file, maker, known)
    return run


def _read(file: Path, maker: str) -> Known:
    """Whatever is wrong with the file, planning again mends it."""
    with suppress(Exception):
        head, _, content = file.read_bytes().partition(b"\n")
        if head.decode() == f"{maker} {blake2b(content).hexdigest()}":
            return dict(pickle.loads(content))
    return {}


def _write(file: Path, maker: str, known: Known) -> None:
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
