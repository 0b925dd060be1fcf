"""The checker's process. It reads a request a line, and writes a check a line."""

import faulthandler
import os
import sys
from importlib import import_module
from time import monotonic

from fuzz.campaign.checks import READY, Check, Request, Status
from fuzz.case import Case
from fuzz.findings.evidence import crash, violation
from fuzz.relations import RELATIONS, Outcome, Trial
from planner.cli.running import collect_less_often


def serve() -> None:
    # Native code prints to descriptor 1, so the answers need another.
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8", buffering=1)
    os.dup2(2, 1)
    faulthandler.enable()
    collect_less_often()
    import_module("cvxpy")  # Loading it must not count against the first check's time.
    answers.write(READY)
    for line in sys.stdin:
        request = Request.from_line(line)
        conditions, deadline = request.conditions, monotonic() + request.seconds
        trial = Trial(Case.from_json(request.case), conditions.disabled_rules, conditions.tolerance)
        for relation in request.relations:
            # This watchdog is a native thread: it fires even while a solver holds the interpreter.
            faulthandler.dump_traceback_later(conditions.timeout, exit=True)
            late = monotonic() >= deadline
            check = Check(relation=relation, status=None) if late else _check(relation, trial)
            faulthandler.cancel_dump_traceback_later()
            answers.write(check.line() + "\n")


def _check(relation: str, trial: Trial) -> Check:
    trial.engines.clear()
    try:
        if (outcome := RELATIONS[relation].check(trial)) is None:
            return Check(relation=relation, status=None, engines=trial.engines)
        if not isinstance(outcome, Outcome):
            raise TypeError(f"{relation} gave {outcome!r:.80}, and not an Outcome or None")
        status = Status(outcome.verdict)
        return Check(
            relation=relation,
            status=status,
            reason=outcome.reason,
            failure=violation(relation, outcome, trial) if status is Status.VIOLATED else None,
            rules_fired=tuple(trial.rules_fired),
            rules_selected=tuple(trial.rules_selected),
            compared=outcome.compared,
            nonempty=outcome.nonempty,
            engines=trial.engines,
        )
    except Exception as error:
        return Check(relation=relation, status=Status.CRASHED, failure=crash(relation, error))


if __name__ == "__main__":
    serve()
