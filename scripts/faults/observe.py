"""Prints, as JSON, what the planner makes of each workload in a JSON file. It runs in a copy."""

import json
import sys
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

import numpy as np

from planner import check_accuracy, plan_cost, select_plan
from planner.checking.generated import default_period, generate
from planner.compile.split import CompiledPlan, compile_plan
from planner.importers.loader import load_document
from planner.runtime.engine import run
from planner.sketches import FAMILIES


def observe(document: Mapping[str, object]) -> dict[str, str]:
    try:
        plan = select_plan(load_document(document))
        return {
            "cost": f"{plan_cost(plan):.6g}",
            "plan": _digest([(n.computation.result.text, n.inputs) for n in plan.nodes]),
            "guarantee": _digest(check_accuracy(plan)),
            "answer": _answers(compile_plan(plan)),
        }
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


def _answers(compiled: CompiledPlan) -> str:
    plan = compiled.plan
    if any(FAMILIES[size.family].random for n in plan.nodes if (size := n.computation.size)):
        return "random"
    start, end = default_period(plan.workload)
    data = generate(plan.workload, start, end, budget=100_000)
    with np.printoptions(threshold=sys.maxsize):
        return _digest(list(run(compiled, data.samples, start, end, data.tables)))


def _digest(value: object) -> str:
    return sha256(repr(value).encode()).hexdigest()[:8]


if __name__ == "__main__":
    print(json.dumps([observe(each) for each in json.loads(Path(sys.argv[1]).read_bytes())]))
