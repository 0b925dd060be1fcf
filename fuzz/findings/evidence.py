"""From a violation or an exception to a failure, with the files that show it."""

import json
import traceback
from contextlib import suppress
from pathlib import Path

import yaml

from fuzz.case import Case, Document
from fuzz.findings.corpus import corpus_case, unchecked_case
from fuzz.findings.finding import Failure, Kind
from fuzz.findings.page import PAGE, plans_page
from fuzz.relations import Outcome, Trial
from planner.compile.split import compile_plan
from planner.compile.stored import dump_compiled
from planner.documents.outline import plan_outline
from planner.optimizer.cost.plan_cost import plan_cost

_PACKAGES = Path(__file__).parents[2]


def violation(relation: str, outcome: Outcome, trial: Trial) -> Failure:
    costs: dict[str, float | None] = dict.fromkeys(outcome.plans)
    files = {f"workload-{name}.yaml": _yaml(each) for name, each in outcome.workloads.items()}
    outlines = {}
    for name, plan in outcome.plans.items():
        # The plan may be what is broken. The violation is then still the finding.
        with suppress(Exception):
            costs[name] = plan_cost(plan)
            outlines[name] = plan_outline(plan)
            files[f"plan-{name}.json"] = dump_compiled(compile_plan(plan))
    if len(outlines) > 1:
        files[PAGE] = plans_page(relation, outcome.reason, outlines)
    note, case = corpus_case(relation, outcome, costs, trial)
    return Failure(
        relation=relation,
        kind=Kind.VIOLATED,
        reason=outcome.reason,
        detail=outcome.detail,
        costs=costs,
        attachments=files | _corpus_file(note, case),
    )


def crash(relation: str, error: Exception) -> Failure:
    """Its reason names the innermost function of this project, and no line: lines move."""
    places = [
        f"{path.relative_to(_PACKAGES).as_posix()}:{frame.name}"
        for frame in traceback.extract_tb(error.__traceback__)
        for path in [Path(frame.filename)]
        if any(path.is_relative_to(_PACKAGES / package) for package in ("planner", "fuzz"))
    ]
    detail = "".join(traceback.format_exception(error, limit=-40))
    return Failure(
        relation=relation,
        kind=Kind.RAISED,
        reason=f"{type(error).__name__} in {places[-1]}",
        detail=detail.replace(f'"{_PACKAGES}/', '"'),
    )


def with_workload(failure: Failure, case: Case) -> Failure:
    """A crash leaves no evidence of its own, so every failure gets its case's workload."""
    files = _corpus_file(*unchecked_case(failure.headline, case.workload))
    if (workload := _yaml(case.workload)) not in failure.attachments.values():
        files["workload.yaml"] = workload
    return failure.model_copy(update={"attachments": files | failure.attachments})


def _corpus_file(note: str, case: Document) -> dict[str, str]:
    return {"corpus-case.yaml": f"# {note}\n{_yaml(case)}"}


def _yaml(document: Document) -> str:
    unshared = json.loads(json.dumps(document))  # Or equal parts would become YAML anchors.
    return yaml.safe_dump(unshared, sort_keys=False, allow_unicode=True, width=1000)
