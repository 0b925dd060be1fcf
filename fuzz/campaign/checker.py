"""The checker's process. It writes where its planner is, and then a line for each check asked."""

import faulthandler
import os
import sys
from contextlib import suppress
from importlib import import_module
from time import monotonic

from fuzz.branches import source_root
from fuzz.branches.loading import take_reached
from fuzz.campaign.checks import Check, Request, Status
from fuzz.case import UNDRAWN, Case
from fuzz.findings.evidence import crash, violation
from fuzz.relations import RELATIONS, Outcome, Trial
from planner.garbage import collect_less_often


def serve() -> None:
    # Native code prints to descriptor 1, so the answers need another.
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8", buffering=1)
    os.dup2(2, 1)
    faulthandler.enable()
    collect_less_often()
    import_module("cvxpy")  # Loading it must not count against the first check's time.
    answers.write(f"{source_root()}\n")
    for line in sys.stdin:
        request = Request.from_line(line)
        conditions, deadline = request.conditions, monotonic() + request.seconds
        trial = Trial(Case.from_json(request.case), conditions.disabled_rules, conditions.tolerance)
        told: set[str] = set()
        for relation in request.relations:
            # This watchdog is a native thread: it fires even while a solver holds the interpreter.
            faulthandler.dump_traceback_later(conditions.timeout, exit=True)
            if request.fires:
                check = Check(relation=relation, status=_fires(request.fires, trial))
            elif monotonic() >= deadline:
                check = Check(relation=relation, status=None)
            else:
                check = _check(relation, trial)
            faulthandler.cancel_dump_traceback_later()
            reached = set(take_reached())
            if (told or reached) and relation == request.relations[-1]:
                with suppress(Exception):  # The planner is at fault, which is for a check to say.
                    reached |= trial.shapes
                take_reached()
            answers.write(check.model_copy(update={"reached": tuple(reached - told)}).line() + "\n")
            told |= reached


def _fires(rule: str, trial: Trial) -> Status | None:
    if not trial.case.workload["queries"]:
        return Status.CRASHED if UNDRAWN in trial.case.extra else None
    try:
        return Status.HOLDS if trial.space and rule in trial.rules_fired else None
    except Exception:
        return Status.CRASHED


def _check(relation: str, trial: Trial) -> Check:
    trial.engines.clear()
    try:
        if undrawn := trial.case.extra.get(UNDRAWN):
            from fuzz.campaign.parts import draw_again

            draw_again(undrawn)
            return Check(relation=relation, status=None)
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
        failure = crash(relation, error, trial.unplannable.get(error))
        return Check(relation=relation, status=Status.CRASHED, failure=failure)


if __name__ == "__main__":
    serve()
