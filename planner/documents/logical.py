"""The stage document's logical half: Stage 0, the memo and Stage 1."""

from collections import defaultdict
from decimal import Decimal
from itertools import islice
from typing import Literal

from planner import operators as op
from planner.documents import schema
from planner.documents.bounds import write_bounds
from planner.documents.summary import spell_target
from planner.ir.expr import Expr
from planner.ir.plan import Computation
from planner.optimizer.memo.enumeration import choices, count_choices, whole_workload
from planner.optimizer.memo.memo import Memo
from planner.optimizer.pipeline import PlanResult
from planner.sketches import format_size

_STEPS: tuple[Literal["stage0", "pass1", "pass2"], ...] = ("stage0", "pass1", "pass2")
_LONGEST_RESULT = 400
"""Characters. In full, the groups of an operator chain would grow with its square."""


def group_id(memo: Memo, result: Expr) -> str:
    return f"G{memo.groups[result].number + 1}"


def result_text(result: Expr) -> str:
    text = result.text
    return text if len(text) <= _LONGEST_RESULT else f"{text[: _LONGEST_RESULT - 1]}…"


def results(memos: list[Memo]) -> dict[str, str]:
    return {group_id(memo, each): result_text(each) for memo in memos for each in memo.groups}


def logical_properties(computation: Computation) -> schema.LogicalProperties:
    steps = isinstance(computation.operator, op.KeptSteps | op.Recorded | op.ReadRecorded)
    kind = "steps" if steps else "tumbling"
    return {
        "parameters": format_size(computation.size) if computation.size else None,
        "window_layout": f"{kind} {computation.layout}" if computation.layout else None,
    }


def _node(memo: Memo, computation: Computation) -> schema.LogicalNode:
    return {
        "id": group_id(memo, computation.result),
        "operator": computation.operator.describe(),
        "children": [group_id(memo, operand) for operand in computation.operands],
    }


def _roots(memo: Memo) -> dict[str, str]:
    return {query.id: group_id(memo, query.expr) for query in memo.workload.queries}


def stage0(memo: Memo) -> schema.Stage0:
    return {
        "nodes": [_node(memo, candidate.computation) for candidate in memo.candidates()],
        "roots": _roots(memo),
        "queries": [
            {"id": q.id, "text": q.text, "schedule": str(q.schedule), "target": spell_target(q)}
            for q in memo.workload.queries
        ],
    }


def memo_document(run: PlanResult, max_enumerated: int) -> schema.MemoDocument:
    last = run.memos[-1]
    count = count_choices(last)
    selected = defaultdict(set)
    if run.space and run.outcome and run.outcome.selected:
        for number in run.outcome.selected.found.selection.reached():
            each = run.space.candidates[number]
            selected[each.computation.result].add(each.logical.index)
    return {
        "steps": [
            {"name": name, "groups": _groups(memo, before)}
            for name, memo, before in zip(_STEPS, run.memos, [None, *run.memos], strict=False)
        ],
        "enumeration": {
            "count": count if count < 10**300 else f"{Decimal(count):.4e}",
            "complete": count <= max_enumerated,
            "choices": [
                {group_id(last, result): each.index for result, each in choice.items()}
                for choice in islice(choices(last), max_enumerated)
            ],
        },
        "selected_candidates": {
            group_id(last, result): sorted(selected[result])
            for result in last.groups
            if result in selected
        },
    }


def _groups(memo: Memo, before: Memo | None) -> list[schema.MemoGroup]:
    parents, queries, roots = defaultdict(list), defaultdict(list), defaultdict(list)
    for result in memo.groups:
        for operand in dict.fromkeys(memo.operands(result)):
            parents[operand].append(group_id(memo, result))
    for query in sorted(memo.workload.queries, key=lambda query: query.id):
        roots[query.expr].append(query.id)
        for result in memo.reachable(query.expr):
            queries[result].append(query.id)

    groups: list[schema.MemoGroup] = []
    for result, group in memo.groups.items():
        old = before.groups[result].issued if before and result in before.groups else 0
        candidates: list[schema.MemoCandidate] = [
            {
                "id": candidate.index,
                "operator": candidate.computation.operator.describe(),
                "children": [group_id(memo, operand) for operand in candidate.computation.operands],
                "origin": candidate.origin,
                "added": candidate.index >= old,
                "fused_groups": [group_id(memo, fused) for fused in candidate.fused],
                "logical_properties": logical_properties(candidate.computation),
                "input_requirements": [
                    format_size(candidate.floor) if candidate.floor else None
                    for _ in candidate.computation.operands
                ],
            }
            for candidate in group.candidates
        ]
        groups.append(
            {
                **_node(memo, Computation.direct(result)),
                "parents": parents[result],
                "queries": queries[result],
                "roots_of": roots[result],
                "candidates": candidates,
            }
        )
    return groups


def stage1(run: PlanResult, max_candidates: int | None) -> schema.Stage1:
    pass1, last = run.memos[1], run.memos[-1]
    document: schema.Stage1 = {
        "pruned_candidates": [
            {
                "group": node["id"],
                "index_in_group": each.candidate.index,
                "operator": node["operator"],
                "children": node["children"],
                "origin": each.candidate.origin,
                "logical_properties": logical_properties(each.candidate.computation),
                "reason": each.refusal.reason.value,
                "detail": each.refusal.detail,
            }
            for each in run.pruned
            for node in [_node(pass1, each.candidate.computation)]
        ],
        "bounds_hit": write_bounds(run.bounds_hit),
    }
    if max_candidates is not None:
        document["candidates"] = [
            {
                "nodes": [
                    {
                        **_node(last, each.computation),
                        "index_in_group": each.index,
                        "logical_properties": logical_properties(each.computation),
                    }
                    for each in whole_workload(last, choice)
                ],
                "roots": _roots(last),
            }
            for choice in islice(choices(last), max_candidates)
        ]
        document["capped"] = count_choices(last) > max_candidates
    return document
