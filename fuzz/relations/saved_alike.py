"""A saved plan runs as the one in memory. With one value altered, it is refused or still right."""

import json
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from itertools import islice
from random import Random
from typing import Any

from fuzz.relations.comparison import refuted
from fuzz.relations.editing import with_queries
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.running import Rehearsal, counted, first_breach
from fuzz.relations.trial import Trial
from planner.checking.offered import offered_plans
from planner.compile.split import compile_plan
from planner.compile.stored import dump_compiled, load_compiled
from planner.errors import InputError
from planner.optimizer.accuracy.check import check_accuracy
from planner.optimizer.physical.baseline import with_baselines

_ALTERATIONS = 6


def _check(trial: Trial) -> Outcome | None:
    chance = trial.chance()
    queries = trial.case.workload["queries"]
    first = chance.randrange(len(queries))
    pair = replace(trial.case, workload=with_queries(trial.case.workload, queries[first:][:2]))
    small = Trial(pair, trial.disabled_rules)
    if not (plans := list(islice(offered_plans(small.space, trial.case.choices), 4))):
        return None
    plan = chance.choice(plans)
    # Its nodes may make more than its own query needs, so the other query comes along.
    others = [query for query in small.workload.queries if query.id not in plan.roots]
    plan = with_baselines(replace(plan, workload=small.workload), others)
    missed = any(verdict.problem for verdict in check_accuracy(plan).values())
    saved = dump_compiled(compile_plan(plan, accuracy_ignored=missed))
    loaded = load_compiled(saved.encode(), "the saved plan")
    if repr(loaded.plan.nodes) != repr(plan.nodes) or dump_compiled(loaded) != saved:
        return refuted(trial, "a saved plan loads as another", saved, plan)
    accepted = {"as it is": loaded}
    for _ in range(_ALTERATIONS):
        document = json.loads(saved)
        change = _alter(document, chance)
        try:
            accepted[change] = load_compiled(json.dumps(document).encode(), "the altered plan")
        except InputError:
            continue
    rehearsal, checks = Rehearsal(plan.workload, trial.case.data, evaluations=2), []
    for change, compiled in accepted.items():
        if compiled is loaded or repr(compiled.plan.nodes) != repr(plan.nodes):
            # The queries are the original's, whatever the file now says of them.
            own = replace(compiled, plan=replace(compiled.plan, workload=plan.workload))
            checks += rehearsal.run(own)
            if wrong := first_breach(checks):
                return refuted(
                    trial, "a saved plan gives a wrong answer", f"{change}: {wrong}", plan
                )
    return counted(checks)


def _alter(document: dict[str, Any], chance: Random) -> str:
    section = chance.choice([*document, *["nodes"] * len(document)])
    places = list(_places(document, section, section))
    holder, key, path = chance.choice(places)
    old = holder[key]
    alike = [other[name] for other, name, _ in places if name == key and other[name] != old]
    numbers = [old + 1, old - 1, old * 2, -old] if isinstance(old, int | float) else []
    holder[key] = deepcopy(chance.choice([*alike[:6], *numbers, *numbers, None, not old, "x", []]))
    return f"with {path} as {holder[key]!r:.80} for {old!r:.80}"


def _places(holder: Any, key: str | int, path: str) -> Iterator[tuple[Any, str | int, str]]:
    yield holder, key, path
    inner = holder[key]
    for own in (
        inner if isinstance(inner, dict) else range(len(inner)) if isinstance(inner, list) else ()
    ):
        yield from _places(inner, own, f"{path}.{own}")


SAVED_ALIKE = Relation(
    "saved-alike",
    "A saved plan runs as the one in memory, and an altered one is refused or still right.",
    _check,
    searches=False,
)
