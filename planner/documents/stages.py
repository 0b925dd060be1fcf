"""The stage document."""

from planner.documents import logical, physical
from planner.documents.schema import STAGES_FORMAT, StageDocument
from planner.documents.summary import summarize
from planner.ir.options import MAX_ENUMERATED
from planner.optimizer.pipeline import PlanResult


def stage_document(
    run: PlanResult,
    *,
    memo: bool = True,
    max_enumerated: int = MAX_ENUMERATED,
    max_candidates: int | None = None,
) -> StageDocument:
    """A result of `Planner.plan` has kept no stages, so they are run for it."""
    run = run if run.memos else run.planner.run_stages(run.workload)
    document: StageDocument = {
        "format": STAGES_FORMAT,
        "results": logical.results(run.memos),
        "stage0_logical": logical.stage0(run.memos[0]),
    }
    if memo:
        document["memo"] = logical.memo_document(run, max_enumerated)
    if len(run.memos) > 1:
        document["stage1_logical_asap_optimization"] = logical.stage1(run, max_candidates)
    if run.space:
        selected = run.outcome.selected if run.outcome else None
        selection = selected.found.selection if selected else None
        document["stage2_physical_asap_optimization"] = physical.stage2(run.space, selection)
    if run.space and run.outcome:
        document["stage3_plan_selection"] = physical.stage3(run.space, run.outcome)
        document["summary"] = summarize(run)
    return document
