"""From a violation or an exception to a failure, with the files that show it."""

import json
import traceback
from contextlib import suppress
from importlib.machinery import ModuleSpec
from pathlib import Path

import yaml

from fuzz.case import Case, Document
from fuzz.findings.blame.outcomes import blame
from fuzz.findings.blame.verdicts import Blame, Step, WrongResult
from fuzz.findings.corpus import corpus_case, unchecked_case
from fuzz.findings.finding import Failure, Kind
from fuzz.findings.page import PAGE, plans_page
from fuzz.relations import Outcome, Trial
from planner.compile.split import compile_plan
from planner.compile.stored import dump_compiled
from planner.documents.outline import plan_outline
from planner.optimizer.cost.plan_cost import plan_cost
from planner.optimizer.memo.memo import UnsoundError
from planner.registry import plug_ins

_PACKAGES = Path(__file__).parents[2]


def violation(relation: str, outcome: Outcome, trial: Trial) -> Failure:
    costs: dict[str, float | None] = dict.fromkeys(outcome.plans)
    files = {
        f"workload-{name}.yaml": as_yaml(document) for name, document in outcome.workloads.items()
    }
    outlines = {}
    for name, plan in outcome.plans.items():
        # The plan may be what is broken. The violation is then still the finding.
        with suppress(Exception):
            costs[name] = plan_cost(plan)
            outlines[name] = plan_outline(plan)
            files[f"plan-{name}.json"] = dump_compiled(compile_plan(plan))
    if len(outlines) > 1:
        files[PAGE] = plans_page(relation, outcome, outlines)
    # So may the planner, which both of these run again.
    blamed: Blame | None = None
    note, case = unchecked_case(f"{relation} violated: {outcome.reason}", trial.case.workload)
    with suppress(Exception):
        blamed = blame(relation, outcome, costs, trial)
    with suppress(Exception):
        note, case = corpus_case(relation, outcome, costs, trial)
    return Failure(
        relation=relation,
        kind=Kind.VIOLATED,
        reason=outcome.reason,
        detail=outcome.detail,
        costs=costs,
        blame=blamed,
        attachments=files | _corpus_file(note, case),
    )


def crash(relation: str, error: Exception, planned: Document | None = None) -> Failure:
    """Its reason names the innermost function of this project or of a plug-in, and no line: lines
    move. `planned` is the workload on which the planner raised it, if it did."""
    packages = {"planner", "fuzz", *(entry.module.partition(".")[0] for entry in plug_ins())}
    places = [
        f"{spec.name.replace('.', '/')}{_ending(spec)}:{frame.f_code.co_name}"
        for frame, _ in traceback.walk_tb(error.__traceback__)
        if (spec := frame.f_globals.get("__spec__")) and spec.name.partition(".")[0] in packages
    ]
    detail = "".join(traceback.format_exception(error, limit=-40))
    reason, files = f"{type(error).__name__} in {places[-1]}", {}
    if planned is not None:
        case = {"why": f"Planning this raised {reason}, in the relation {relation}.", **planned}
        files = _corpus_file("This fails until the fault is mended.", case)
        files["workload-unplannable.yaml"] = as_yaml(planned)
    return Failure(
        relation=relation,
        kind=Kind.RAISED,
        reason=reason,
        attachments=files,
        detail=detail.replace(f'"{_PACKAGES}/', '"'),
        # The validator has shown that the candidate would give a wrong answer.
        blame=WrongResult(rules=(error.culprit,), node=Step.of(error.computation))
        if isinstance(error, UnsoundError)
        else None,
    )


def _ending(module: ModuleSpec) -> str:
    return ".py" if module.submodule_search_locations is None else "/__init__.py"


def with_workload(failure: Failure, case: Case) -> Failure:
    """A crash leaves no evidence of its own, so every failure gets its case's workload."""
    files = _corpus_file(*unchecked_case(failure.headline, case.workload))
    if (workload := as_yaml(case.workload)) not in failure.attachments.values():
        files["workload.yaml"] = workload
    return failure.model_copy(update={"attachments": files | failure.attachments})


def _corpus_file(note: str, case: Document) -> dict[str, str]:
    return {"corpus-case.yaml": f"# {note}\n{as_yaml(case)}"}


def as_yaml(document: Document) -> str:
    unshared = json.loads(json.dumps(document))  # Or equal parts would become YAML anchors.
    return yaml.safe_dump(
        unshared, sort_keys=False, allow_unicode=True, width=1000, default_flow_style=None
    )
