"""Running a finding's check again, from its files alone."""

from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from fuzz.campaign.checks import Check, Checker, Request, Status
from fuzz.case import Case
from fuzz.findings.finding import Finding
from fuzz.findings.folder import CASE, FINDING
from fuzz.relations import RELATIONS
from planner.errors import InputError
from planner.optimizer.rules import choose_rules


def replay_finding(
    finding: Finding, folder: Path, enabled: Collection[str], timeout: float | None
) -> Check:
    relation, recorded = finding.failure.relation, finding.conditions
    if relation not in RELATIONS:
        raise InputError(
            f"this version has no relation {relation!r}, and no plug-in has", str(folder / FINDING)
        )
    disabled = tuple(rule for rule in recorded.disabled_rules if rule not in enabled)
    choose_rules(set(enabled) - set(recorded.disabled_rules), disabled)
    try:
        Case.from_json(finding.case)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"it is not a case: {error!r:.200}", str(folder / CASE)) from error
    conditions = recorded.model_copy(
        update={"disabled_rules": disabled, "timeout": timeout or recorded.timeout}
    )
    with closing(Checker()) as checker:
        request = Request(case=finding.case, relations=(relation,), conditions=conditions)
        return checker.checks(request)[0]


def account(finding: Finding, check: Check) -> str:
    if failure := check.failure:
        same = failure.signature == finding.failure.signature
        verdict = "Reproduced" if same else "Fails in another way"
        blame = f"{failure.blame.verdict}: {failure.blame}\n" if failure.blame else ""
        return f"{verdict}: {failure.headline}\n{blame}{failure.detail.rstrip()}"
    if check.status is Status.HOLDS:
        return f"Clean: {check.relation} holds."
    if check.status is Status.INCONCLUSIVE:
        return f"Not reproduced, but {check.relation} is inconclusive: {check.reason}"
    return f"Not reproduced: {check.relation} no longer applies to this case."
