"""A finding's bug report, in Markdown."""

from collections.abc import Sequence

from fuzz.findings.finding import Failure, Finding, Kind
from fuzz.findings.page import PAGE
from planner.report.markdown import block, code, row, span
from planner.report.plain import figure

_MOST_DIGITS = 9
_WHAT_HAPPENED = {
    Kind.VIOLATED: "The relation does not hold.",
    Kind.RAISED: "The check raised an exception.",
    Kind.HUNG: "The check ran out of time, and was stopped.",
    Kind.DIED: "The check killed the process that ran it.",
}


def bug_report(finding: Finding) -> str:
    failure, conditions = finding.failure, finding.conditions
    shrunk = "shrunk" if finding.shrunk else "not shrunk"
    lines = [
        f"# {_cause(failure)}",
        "",
        f"{failure.relation}: {span(failure.reason)}. "
        f"{_WHAT_HAPPENED[failure.kind]} This is case {finding.case_number} of seed "
        f"{finding.seed}, {shrunk}, with a tolerance of {conditions.tolerance * 100:g}%.",
        "",
        block(failure.detail),
    ]
    if failure.costs:
        lines += ["", "## Plans", "", row("Plan", "Modelled cost per second"), "|---|--:|"]
        lines += map(row, map(code, failure.costs), told_apart([*failure.costs.values()]))
        lines += ["", "Each `plan-NAME.json` is a compiled plan, which `planner run` accepts."]
        lines += [f"`{PAGE}` draws them side by side."] if PAGE in failure.attachments else []

    lines += ["", "## Reproduce", "", "In this folder:", "", block("planner-fuzz replay .", "sh")]
    if rules := conditions.disabled_rules:
        command = f"planner-fuzz replay . --enable-rule {','.join(rules)}"
        off = f"The campaign had switched off {', '.join(map(span, rules))}. With every rule on:"
        lines += ["", off, "", block(command, "sh")]

    for name, text in sorted(failure.attachments.items()):
        if name.startswith("workload"):
            lines += ["", f"## {span(name)}", "", block(text, "yaml")]
    lines += [
        "",
        "## Keep it as a test",
        "",
        "Copy `corpus-case.yaml` into `corpus/` under a name of your choice, and run "
        "`pytest corpus --snapshot-update`. Its first lines say what it can show.",
    ]
    return "\n".join(lines) + "\n"


def told_apart(costs: Sequence[float | None]) -> list[str]:
    """A witness may save a small part of a large cost.

    >>> told_apart([212.319, 212.232, None]), told_apart([1.2345, 6.789, 6.789])
    (['212.3', '212.2', '-'], ['1.23', '6.79', '6.79'])
    """
    shown, digits = [figure(cost) for cost in costs], 3
    while len(set(shown)) < len(set(costs)) and (digits := digits + 1) <= _MOST_DIGITS:
        shown = [figure(cost) if cost is None else f"{cost:,.{digits}g}" for cost in costs]
    return shown


def _cause(failure: Failure) -> str:
    if failure.blame:
        return f"{failure.blame.verdict}: {failure.blame}"
    if failure.kind is Kind.RAISED:
        # A broken invariant's message names the rule or the stage at fault.
        error = failure.reason.partition(" ")[0]
        lines = reversed(failure.detail.split("\n"))
        message = next((line for line in lines if f"{error}: " in line), failure.reason)
        return f"raised: {span(message[max(0, message.find(error)) :])}"
    return f"{failure.kind}: {failure.relation}, {span(failure.reason)}"
