"""The relation that each witness gives: the search must do at least as well as it."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from fuzz.case import Chooser, Document, text_of
from fuzz.relations.comparison import BOUNDED, excess, hinges_on_bound, with_evidence
from fuzz.relations.editing import with_queries
from fuzz.relations.relation import HOLDS, NOT_OPTIMAL, Outcome, Relation
from fuzz.relations.running import breach
from fuzz.relations.trial import Trial
from fuzz.witnesses.site import reached_plan
from fuzz.witnesses.witness import DERIVED, InvalidWitnessError, Witness, build, writing
from fuzz.witnesses.writing import UnwritableError, query_keys, text_keys
from planner.ir.expr import ValueType
from planner.ir.plan import Plan
from planner.optimizer.cost.plan_cost import plan_cost


def witnessed(witness: Witness) -> Relation:
    return Relation(witness.name, witness.summary, partial(_check, witness))


def extended(witness: Witness, trial: Trial) -> tuple[Document, Document, Plan] | None:
    """The workload that it starts from, the same with its query, and its plan for that one."""
    choose = trial.chooser()
    if trial.original.plan is None or (document := _prepared(witness, trial, choose)) is None:
        return None
    plan = trial.run(document).plan
    built = plan and build(witness, document, plan, choose, trial.load)
    return (document, *built) if built else None


def _check(witness: Witness, trial: Trial) -> Outcome | None:
    if (found := extended(witness, trial)) is None:
        return None
    document, larger, plan = found
    before, after, limit = trial.run(document), trial.run(larger), plan_cost(plan)
    if not (before.optimal and after.optimal):
        return NOT_OPTIMAL
    if not trial.exceeds(after.cost, limit, sunk=before.cost):
        return HOLDS
    if hinges_on_bound(after, [plan]):
        return BOUNDED
    if wrong := breach(_derived_alone(plan), trial.case.data):
        raise InvalidWitnessError(f"the witness gives a wrong answer: {wrong}")
    costlier = excess("selected", after.cost, "the witness", limit)
    added = f"The witness adds `{text_of(larger['queries'][-1])}` to the original's plan. "
    return with_evidence(
        replace(costlier, detail=added + costlier.detail),
        {"original": before, "selected": after},
        {"witness": plan},
    )


def _prepared(witness: Witness, trial: Trial, choose: Chooser) -> Document | None:
    document = trial.case.workload
    if witness.prepare is None:
        return document
    for query in choose.rotated(trial.original.planning.workload.queries):
        rest = [entry for entry in document["queries"] if entry["id"] != query.id]
        for subject in query.expr.inputs if query.expr.type is ValueType.TABLE else [query.expr]:
            with suppress(UnwritableError):
                if added := [
                    query_keys(f"{query.id}-{n}", text_keys(part), query.schedule, query.target)
                    for n, part in enumerate(witness.prepare(subject, choose), start=1)
                ]:
                    with writing(subject, trial.workload.facts):
                        trial.load(prepared := with_queries(document, rest + added))
                    return prepared
    return None


def _derived_alone(plan: Plan) -> Plan:
    """The other queries' nodes are the planner's own, which `same-answers` runs."""
    workload = replace(plan.workload, queries=plan.workload.queries[-1:])
    return reached_plan(Plan(workload, plan.nodes, {DERIVED: plan.roots[DERIVED]}))
