"""Has the judge weigh answers that no plan gave."""

from dataclasses import replace

from planner.checking.answers import judge
from planner.compile.split import compile_plan
from planner.optimizer.pipeline import select_plan
from planner.runtime.engine import compile_baseline, run, run_baseline
from tests.building import workload

ABOVE = [
    *(f"{name}(#)" for name in ["floor", "ceil", "sqrt", "ln", "exp", "sgn", "abs", "round"]),
    *(f"{name}(#)" for name in ["sin", "cos", "tan", "minute", "timestamp", "absent", "sort"]),
    *(f"{name}(#)" for name in ["sum", "avg", "min", "max", "count", "stddev", "stdvar"]),
    *(
        f"{name}((#)[1m:10s])"
        for name in [
            *["rate", "irate", "delta", "idelta", "changes", "resets", "deriv", "sum_over_time"],
            *["last_over_time", "stddev_over_time", "mad_over_time", "absent_over_time"],
            "ts_of_max_over_time",
        ]
    ),
    *(f"(#) {rest}" for rest in ["> 0.3", "== 1", "!= 0.6", "<= bool 1", "% 0.1", "^ 0.5", "- 1"]),
    *(f"(#) {name} (#)" for name in ["/", "-", "atan2", "==", "^", "+ fill(1)"]),
    *(f"x {name} on (a) (#)" for name in ["and", "unless", "or"]),
    "1 / (#)",
    "(#) > 1 or (#) * 2",
    "x > on (a) group_left max by (a) (#)",
    "sum by (a) (#) >= on (a) group_right x",
    "x * on (a) group_left (b) (#)",
    "topk(2, #)",
    "bottomk by (a) (1, #)",
    "limitk(1, #)",
    "limit_ratio(0.5, #)",
    "quantile(0.5, #)",
    "count_values('v', #)",
    "vector(scalar(#))",
    "clamp(x, scalar(sum(#)), 1)",
    "predict_linear((#)[1m:10s], 60)",
    "double_exponential_smoothing((#)[1m:10s], 0.5, 0.5)",
    "histogram_quantile(0.5, #)",
    "histogram_quantile(1, #)",
    "histogram_fraction(0, 0.5, #)",
    "label_replace(#, 'a', 'z', 'a', '.*')",
]
"""Operators of every kind, with # for what they stand above."""


def passed_off(query, stand_in, samples, start, end, **settings):
    """The check of `query`, where the answers are really those of `stand_in`."""
    answers = run_baseline(workload(stand_in, **settings), samples, start, end)
    plan = compile_baseline(workload(query, **settings)).plan
    return judge(plan, answers, samples, start, end)[0]


def tampered(loaded, change, samples, start, end):
    """The check of the first query's selected plan, with `change` made to each result."""
    plan = select_plan(loaded)
    answers = run(compile_plan(plan), samples, start, end)
    changed = (replace(each, result=change(each.result)) for each in answers)
    return judge(plan, changed, samples, start, end)[0]
