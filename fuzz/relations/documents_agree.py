"""What is stored of a plan says what the plan does, and reads back under its own schema."""

import json
from collections import Counter
from collections.abc import Iterator
from math import fsum, isclose

from fuzz.relations.comparison import violation
from fuzz.relations.complaints import Complaint
from fuzz.relations.relation import HOLDS, Outcome, Relation
from fuzz.relations.trial import Run, Trial
from planner.compile.split import compile_plan
from planner.documents import schema
from planner.documents.reading import read_stages
from planner.documents.stages import stage_document
from planner.ir.expr import postorder
from planner.ir.plan import Plan
from planner.optimizer.accuracy.check import check_accuracy
from planner.optimizer.cost.plan_cost import node_costs, plan_cost
from planner.optimizer.physical.baseline import baseline_plan
from planner.sketches import format_size

_MOST_CANDIDATES = 400
"""A document lists every edge, and so grows with the square of this."""


def _check(trial: Trial) -> Outcome | None:
    run = trial.original
    if len(run.space.candidates) > _MOST_CANDIDATES or not run.optimal:
        return None
    written = stage_document(run.planning, max_enumerated=4, max_candidates=3)
    document = read_stages(json.dumps(written, allow_nan=False).encode(), "stages.json")
    checks = [_of_stages(document, run), _of_snapshot(written, document, run)]
    if run.plan:
        checks += [_of_summary(document["summary"], run.plan), _of_selection(document, run.plan)]
        checks += [_of_frontiers(run)] * trial.chooser()((0, 0, 1))
    for reason, detail in (complaint for check in checks for complaint in check):
        return violation(reason, detail, {"original": run})
    return HOLDS


def _differences(document: str, **pairs: tuple[object, object]) -> Iterator[Complaint]:
    """Each pair is what the document says, and what is so."""
    for name, (said, so) in pairs.items():
        close = (
            isinstance(said, float) and isinstance(so, float) and isclose(said, so, rel_tol=1e-6)
        )
        if said != so and not close:
            what = name.replace("_", " ")
            yield f"the {document} is wrong about {what}", f"It says {said}, and that is {so}."


def _readers(plan: Plan) -> list[list[str]]:
    reached = {
        query: set(postorder([root], lambda index: plan.nodes[index].inputs))
        for query, root in plan.roots.items()
    }
    return [sorted(q for q in reached if index in reached[q]) for index in range(len(plan.nodes))]


def _of_summary(summary: schema.Summary, plan: Plan) -> Iterator[Complaint]:
    workload, costs, readers = plan.workload, node_costs(plan), _readers(plan)
    baselines = {query.id: plan_cost(baseline_plan(query, workload)) for query in workload.queries}
    sizes = (node.computation.size for node in plan.nodes)
    yield from _differences(
        "summary",
        the_status=(summary["status"], "optimal"),
        the_cost=(summary["cost_per_second"], plan_cost(plan)),
        the_lower_bound=(summary["lower_bound"], plan_cost(plan)),
        the_baseline=(summary["baseline_cost_per_second"], fsum(baselines.values())),
        the_nodes=(summary["node_count"], len(plan.nodes)),
        the_sketches=(set(summary["sketches"]), {format_size(size) for size in sizes if size}),
        the_queries=([query["id"] for query in summary["queries"]], list(baselines)),
        the_bytes_kept=(
            fsum(store["bytes"] for store in summary["kept"]),
            fsum(cost.kept_bytes for cost in costs),
        ),
        the_stores=(
            sorted((store["retention_ms"], sorted(store["queries"])) for store in summary["kept"]),
            sorted((kept, readers[index]) for index, kept in plan.retention().items()),
        ),
        who_shares=(
            {query for shared in summary["shared"] for query in shared["queries"]},
            {
                query
                for node, of in zip(plan.nodes, readers, strict=True)
                if of[1:] and node.computation.result.reads_data
                for query in of
            },
        ),
    )
    verdicts = check_accuracy(plan)
    for query in summary["queries"]:
        guarantee, accepted = verdicts[query["id"]].guarantee, query["accepted"]
        assert guarantee
        assert accepted
        read = zip(costs, readers, strict=True)
        error = guarantee.error
        yield from _differences(
            "summary",
            a_baseline=(query["baseline_cost_per_second"], baselines[query["id"]]),
            a_share=(
                query["cost_per_second"],
                fsum(c.total / len(of) for c, of in read if query["id"] in of),
            ),
            an_accuracy=(
                (accepted["kind"], accepted["metric"]),
                ("bounded", error.metric) if error else ("exact", None),
            ),
            an_error=(accepted["max_error"] or 0.0, error.bound if error else 0.0),
        )


def _of_stages(document: schema.StageDocument, run: Run) -> Iterator[Complaint]:
    steps, stage2 = document["memo"]["steps"], document["stage2_physical_asap_optimization"]
    live = [run.space.candidates[number] for number in run.space.producers]
    edges = [
        edge
        for candidate in stage2["physical_candidates"]
        for given in candidate["inputs"]
        for edge in given["edges"]
    ]
    both = ("satisfies_logical_requirement", "satisfies_physical_requirement")
    yield from _differences(
        "stage document",
        whether_there_is_a_plan=(document["summary"]["status"] != "infeasible", bool(run.plan)),
        the_memos=(
            [sum(len(group["candidates"]) for group in step["groups"]) for step in steps],
            [len(list(memo.candidates())) for memo in run.planning.memos],
        ),
        the_candidates=(
            Counter(candidate["operator"] for candidate in stage2["physical_candidates"]),
            Counter(candidate.computation.operator.describe() for candidate in live),
        ),
        the_admissible_edges=(
            sum(edge["rejection"] is None for edge in edges),
            sum(len(options) for inputs in run.space.producers.values() for options in inputs),
        ),
        a_rejection=(
            [e for e in edges if e["rejection"] is None and not all(map(e.get, both))],
            [],
        ),
        the_selected_edges=(
            sum(edge["selected"] and not edge["rejection"] for edge in edges),
            sum(len(node.inputs) for node in run.plan.nodes) if run.plan else 0,
        ),
    )


def _of_selection(document: schema.StageDocument, plan: Plan) -> Iterator[Complaint]:
    stage3 = document["stage3_plan_selection"]
    dag, cost = stage3["selected_dag"], stage3["cost"]
    assert dag
    assert cost
    nodes = {node["id"]: node for node in dag["nodes"]}
    costs = node_costs(plan)

    def said(id_: str) -> object:
        node = nodes[id_]
        return node["operator"], node["properties"]["timing"], list(map(said, node["children"]))

    def so(index: int) -> object:
        node = plan.nodes[index]
        operator, timing = node.computation.operator.describe(), node.placement.timing.value
        return operator, timing, list(map(so, node.inputs))

    yield from _differences(
        "stage document",
        the_plan=(
            {query: said(root) for query, root in dag["roots"].items()},
            {query: so(root) for query, root in plan.roots.items()},
        ),
        the_readers=(
            sorted(sorted(node["queries"]) for node in nodes.values()),
            sorted(_readers(plan)),
        ),
        the_cost=(cost["total"], plan_cost(plan)),
        the_costs_of_nodes=(
            fsum(own["total"] for own in cost["per_node"].values()),
            plan_cost(plan),
        ),
        the_memory=(cost["memory"], fsum(own.memory for own in costs)),
    )


def _of_snapshot(
    written: schema.StageDocument, read: schema.StageDocument, run: Run
) -> Iterator[Complaint]:
    from planner.regression.folder import parse
    from planner.regression.judging import compare
    from planner.regression.stages import snapshot_of
    from planner.regression.storing import files_for

    compiled = compile_plan(run.plan) if run.plan else None
    stored = parse(files_for(snapshot_of(written, compiled), {}), "case")
    assert stored.summary
    cost = stored.summary["cost_per_second"]
    yield from _differences(
        "snapshot",
        the_cost=(cost, float(f"{run.cost:.5g}") if run.plan else None),
        its_own_document=(compare({"case": stored}, {"case": snapshot_of(read)}).changes, ()),
    )


def _of_frontiers(run: Run) -> Iterator[Complaint]:
    from planner.compile.frontiers import list_frontiers
    from planner.documents.frontiers import frontiers_document
    from planner.optimizer.validation.plan import validate_plan

    assert run.selected
    listings = list_frontiers(run.space, run.selected.found.selection, run.planning.planner, 4)
    components = frontiers_document(listings, 4, accuracy_ignored=False)["components"]
    chosen = [
        [entry["cost_per_second"] for entry in component["frontiers"] if entry["selected"]]
        for component in components
    ]
    least = (min(entry["cost_per_second"] for entry in one["frontiers"]) for one in components)
    plans = (frontier.compiled.plan for listing in listings for frontier in listing.frontiers)
    yield from _differences(
        "list of frontiers",
        which_is_selected=(list(map(len, chosen)), [1] * len(components)),
        the_cost=(fsum(map(fsum, chosen)), run.cost),
        the_cheapest=(fsum(least), run.cost),
        a_plan=([problem for plan in plans for problem in validate_plan(plan)], []),
    )


DOCUMENTS_AGREE = Relation(
    "documents-agree",
    "The summary, the stage document, the snapshot and the frontiers say what the plan does.",
    _check,
)
