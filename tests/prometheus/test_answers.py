"""Selected plans give a real Prometheus's answers, for every exact query in the corpus."""

from dataclasses import replace

import numpy as np
import pytest

from planner import load_workload, select_plan
from planner import operators as op
from planner.checking.answers.alignment import flat
from planner.checking.generated import generate
from planner.checking.generated.period import DEFAULT_START, reach
from planner.checking.servers.replies import evaluate
from planner.compile.split import compile_plan
from planner.frontend import QueryError
from planner.frontend.promql import lower
from planner.ir.deployment import Engine
from planner.ir.expr import walk
from planner.ir.time import DAY, MINUTE, SECOND
from planner.runtime.engine import run
from planner.runtime.labels import label_set
from planner.runtime.samples import Samples
from planner.runtime.timeline import evaluation_frame
from tests.building import CORPUS, case_name
from tests.prometheus.server import serving

OFF_THE_STEPS = 7 * SECOND
"""Prometheus 2 takes in a subquery's step that lies on the far edge of its window."""
SHORTEST = 8 * MINUTE
TOLERANCE = 1e-9


def cases():
    """Each case has its own days in the one database, so that their series do not mix."""
    day = DEFAULT_START
    for path in CORPUS:
        workload = load_workload([path])
        asked = [each for each in workload.queries if not each.target]
        if path.parent.name == "infeasible" or not asked or not all(map(in_promql, asked)):
            continue
        if workload.deployment.engine is Engine.PROMETHEUS:
            continue
        queries = map(unrecorded, map(off_the_steps, workload.queries))
        workload = replace(workload, queries=tuple(queries))
        length = max(SHORTEST, *(query.schedule.every or 0 for query in workload.queries))
        reads = reach(workload, 0, length).values()
        edges = [0, *(edge for each in reads for stretch in each.whole for edge in stretch)]
        day += (-min(edges) // DAY + 1) * DAY
        start = day + OFF_THE_STEPS
        samples = generate(workload, start, start + length, budget=12_000, portable=True).samples
        yield case_name(path), workload, start, start + length, samples
        day += (max(edges) // DAY + 1) * DAY


def in_promql(query):
    try:
        lower(query.text)
    except QueryError:
        return False
    return True


def unrecorded(query):
    """This server runs no rules, so here too a recorded metric comes from the data."""
    return replace(query, usage=replace(query.usage, recording=None))


def off_the_steps(query):
    schedule = query.schedule
    if schedule.phase is None or not any(
        isinstance(e.operator, op.Steps) for e in walk(query.expr)
    ):
        return query
    return replace(query, schedule=replace(schedule, phase=schedule.phase + OFF_THE_STEPS))


def ours(result):
    samples = flat(result)
    rows = np.repeat(np.arange(len(samples.labels)), np.diff(samples.offsets)).tolist()
    points = zip(rows, samples.times.tolist(), samples.values.tolist(), strict=True)
    return {(samples.labels[row], time): value for row, time, value in points}


def theirs(ask, query, time):
    """None where this version does not know the query."""
    reply = evaluate(ask, query.text, evaluation_frame(query.schedule, time))
    if "unknown function" in reply.get("error", ""):
        return None
    assert reply["status"] == "success", reply
    result = reply["data"]["result"]
    if reply["data"]["resultType"] == "scalar":
        result = [{"metric": {}, "value": result}]
    return {
        (label_set(series["metric"]), round(seconds * SECOND)): float(value)
        for series in result
        for seconds, value in series.get("values") or [series["value"]]
    }


def test_selected_plans_match_prometheus(tmp_path):
    runs = list(cases())
    wanted, unknown, answered, values = set(), set(), set(), 0
    with serving(Samples.join([samples for *_, samples in runs]), tmp_path) as ask:
        for name, workload, start, end, samples in runs:
            exact = {query.id: query for query in workload.queries if not query.target}
            wanted.update((name, each) for each in exact)
            answers = run(compile_plan(select_plan(workload)), samples, start, end)
            for answer in (each for each in answers if each.query in exact):
                query = exact[answer.query]
                if (expected := theirs(ask, query, answer.time)) is None:
                    unknown.add((name, query.id))
                    continue
                assert ours(answer.result) == pytest.approx(
                    expected, rel=TOLERANCE, abs=0, nan_ok=True
                ), f"{name}: {query.text} at {answer.time}"
                answered.update([(name, query.id)] if expected else [])
                values += len(expected)

    print(
        f"{len(answered)} queries in {len(runs)} cases, {values:,} values, {len(unknown)} unknown"
    )
    assert answered == wanted - unknown
    assert len(answered) >= 146
