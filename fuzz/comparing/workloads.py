"""The workloads that two planners are compared on.

Chance seldom draws what a rule is for, such as a rate beside the same increase. So every other
workload has a witness's query added, and the rules take turns.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from hypothesis import strategies as st

from fuzz.campaign.drawing import draw
from fuzz.case import Case
from fuzz.relations import Trial
from fuzz.relations.witnessed import extended
from fuzz.witnesses import WITNESSES
from fuzz.witnesses.witness import Witness
from planner.optimizer.rules import choose_rules

_ATTEMPTS = 12


def workload_of(cases: st.SearchStrategy[Case], seed: int, number: int) -> st.SearchStrategy[Case]:
    """What that case is drawn from, and shrinks within."""
    turn, aimed = divmod(number, 2)
    if not aimed:
        return cases
    witness = _witness(turn)
    for attempt in range(_ATTEMPTS):
        case = draw(cases, seed, f"{number}.{attempt}")
        # With no rule, the plan that it extends is the same whatever a change does to the rules.
        with suppress(Exception):  # The planner may be what is broken, which plain cases show.
            if found := extended(witness, Trial(case, [rule.name for rule in choose_rules()])):
                return st.just(replace(case, workload=found[1]))
    return cases


def _witness(turn: int) -> Witness:
    by_rule = defaultdict(list)
    for witness in WITNESSES:
        if witness.rule:
            by_rule[witness.rule].append(witness)
    rounds, place = divmod(turn, len(by_rule))
    own = [*by_rule.values()][place]
    return own[rounds % len(own)]
