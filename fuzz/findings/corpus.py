"""A finding as a corpus case, with a note on what the case can show."""

from collections.abc import Mapping
from math import fsum

from fuzz.case import Document
from fuzz.findings.answers import right_answers, with_less_data
from fuzz.findings.blame.outcomes import WITNESS, known_cost
from fuzz.relations import Outcome, Trial
from fuzz.relations.wrong import WrongAnswer
from planner.documents.summary import summarize
from planner.importers import Expectation
from planner.regression.answers.data import Data, write_data
from planner.regression.answers.stated import write_answer
from planner.regression.expectations import unmet


def corpus_case(
    relation: str, outcome: Outcome, costs: Mapping[str, float | None], trial: Trial
) -> tuple[str, Document]:
    headline = f"{relation} violated: {outcome.reason}"
    name = outcome.costlier
    if name not in outcome.workloads:
        *_, workload = trial.case.workload, *outcome.workloads.values()
        if outcome.wrong:
            return _answered_case(headline, workload, outcome.wrong)
        return unchecked_case(headline, workload)
    workload, limit = outcome.workloads[name], known_cost(name, costs)
    sunk = (costs.get("original") or 0.0) if WITNESS in costs else 0.0
    if not trial.exceeds(trial.run(workload).cost, limit, sunk):
        return unchecked_case(headline, workload)

    # The corpus is planned with every rule.
    summary = summarize(
        (Trial(trial.case) if trial.disabled_rules else trial).run(workload).planning
    )
    baseline = fsum(query["baseline_cost_per_second"] or 0 for query in summary["queries"])
    if not baseline:
        return unchecked_case(headline, workload)
    share = float(f"{trial.allowed(limit, sunk) / baseline:.8g}")
    why = {"why": f"A plan this cheap is known to exist, from the relation {relation}."}
    if any(unmet(Expectation(cost_at_most=share), summary, offers={})):
        note = "An expected failure. Once the planner finds a plan this cheap, delete `fails`."
        return note, {**why, **workload, "expect": {"cost_at_most": share, "fails": headline}}
    note = "With every rule on, the planner finds a plan this cheap. This case keeps it so."
    return note, {**why, **workload, "expect": {"cost_at_most": share}}


def _answered_case(headline: str, workload: Document, wrong: WrongAnswer) -> tuple[str, Document]:
    source = "the baseline" if wrong.expected is None else "the relation's oracle"
    wrong = with_less_data(wrong)
    data = Data(wrong.samples, wrong.tables, wrong.start)
    expect = {
        "data": write_data(data, wrong.plan.workload.facts.tables),
        "answers": list(map(write_answer, right_answers(wrong))),
    }
    note = f"This fails until the fault is mended. The answers are those of {source}."
    return note, {
        "why": f"A plan's answer was wrong here ({headline}).",
        **workload,
        "expect": expect,
    }


def unchecked_case(headline: str, workload: Document) -> tuple[str, Document]:
    """For a fault that no `expect` can state."""
    note = "This fails only if planning it fails. For any other fault, use `planner-fuzz replay`."
    return note, {"why": f"A fuzz campaign found a fault here ({headline}).", **workload}
