"""`Planner.plan` plans parts that differ only in names once. It must agree with the stages, which
plan the whole, and which every other relation uses."""

import json
import re
from collections.abc import Callable

from fuzz.case import Chooser, Document, Language
from fuzz.relations.comparison import differs, violation, with_evidence
from fuzz.relations.relation import NOT_OPTIMAL, Outcome, Relation
from fuzz.relations.running import Rehearsal, counted, first_breach
from fuzz.relations.trial import TIME_LIMIT, Run, Trial
from planner.optimizer.pipeline import Planner
from planner.optimizer.validation.plan import validate_plan

_EDITS: tuple[Callable[[str], str], ...] = (
    lambda text: text,
    # These change only what the planner takes for a name.
    lambda text: re.sub(r'(=\\"|\|)([abc])(?=\\"|\|)', r"\1x\2", text),
    lambda text: re.sub(r"([<>]=? (?:bool )?)([1-9])", r"\g<1>1\2", text),
    # These look as if they did, and may call for another plan.
    lambda text: text.replace('=\\"b\\"', '=\\"a\\"'),
    lambda text: re.sub(r'("series": \d+)', r"\g<1>00", text),
    lambda text: re.sub(r'"every": "\d+[sm]"', '"every": "2m"', text, count=1),
)


def _check(trial: Trial) -> Outcome | None:
    document = _with_twins(trial.case.workload, trial.chooser())
    staged = trial.run(document)
    planner = Planner(disabled_rules=trial.disabled_rules, time_limit=10 * TIME_LIMIT)
    by_parts = Run(document, planner.run(staged.planning.workload))
    runs = {"staged": staged, "by-parts": by_parts}
    if not (staged.optimal and by_parts.optimal):
        return NOT_OPTIMAL
    if difference := differs(trial, ("staged", staged.cost), ("by-parts", by_parts.cost)):
        return with_evidence(difference, runs)
    if (plan := by_parts.plan) is None:
        stuck = [
            list(run.planning.outcome.infeasible) for run in runs.values() if run.planning.outcome
        ]
        if set(stuck[0]) != set(stuck[1]):
            return violation("other queries have no plan", f"{stuck[0]}, and {stuck[1]}", runs)
        return counted([])
    for problem in validate_plan(plan):
        return violation("the plan by parts is invalid", problem, runs)
    checks = Rehearsal(plan.workload, trial.case.data, evaluations=2).checks(plan)
    if wrong := first_breach(checks):
        return violation("the plan by parts gives a wrong answer", wrong, runs)
    return counted(checks)


def _with_twins(document: Document, choose: Chooser) -> Document:
    """The first two queries, and each again on metrics of other names. SQL is never renamed."""
    sources, queries = document.get("sources", {}), document["queries"][:2]
    if not sources or any(Language.of(query) is Language.SQL for query in queries):
        return document
    text = json.dumps({"sources": sources, "queries": queries})
    names = "|".join(map(re.escape, sources))
    twins = json.loads(choose(_EDITS)(re.sub(rf"\b(?:{names})\b", r"twin_\g<0>", text)))
    renamed = [{**query, "id": f"{query['id']}-twin"} for query in twins["queries"]]
    return {**document, "sources": {**sources, **twins["sources"]}, "queries": [*queries, *renamed]}


PARTS_AGREE = Relation(
    "parts-agree", "Planning by parts costs what the stages' plan does, and is right.", _check
)
