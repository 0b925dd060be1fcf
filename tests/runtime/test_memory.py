"""Memory stays flat over a run of ten windows and more, while series come and go."""

import tracemalloc

import pytest

from planner.ir.target import ErrorKind, Target
from planner.runtime.engine import Engine, compile_baseline
from tests.runtime.allocations import in_new_process, traced_bytes
from tests.runtime.running import cells, compiled, every, samples_of, workload_of

WINDOW, STRETCH, WINDOWS = 300, 30, 12
SERIES = 20
RATE = ("sum(rate(m[5m]))", every(60))
P99 = ("quantile_over_time(0.99, m[5m])", every(60), Target(0.01, 0.01, ErrorKind.RANK))
CASES = {
    "raw": (compile_baseline, RATE, True),
    "waiting": (compile_baseline, ("m offset -1m", every(60)), True),
    "panes": (compiled, RATE, False),
    "sketches": (compiled, P99, False),
    "kept": (compiled, ("rate(m[1m])", every(60, span=240, step=10)), True),
    "errors": (compiled, ("m + on() m", every(60, span=120, step=30)), True),
}


def stretch_from(second):
    """A pod lives for two stretches, and half of them are replaced in each."""
    turn, points = second // STRETCH, {time: time for time in range(second, second + STRETCH)}
    return samples_of({f"m pod={pod}-{(turn + pod) // 2}": points for pod in range(SERIES)})


def profile(case):
    """For each window, the most bytes that the engine counted, and what Python held at its end."""
    plan_for, query, raw_retained = CASES[case]
    plan = plan_for(workload_of(query, raw_retained=raw_retained))
    engine = Engine(plan, 0, 2 * WINDOWS * WINDOW * 1000)
    counted, traced, answers = [0] * WINDOWS, [0] * WINDOWS, 0
    tracemalloc.start()
    for window in range(WINDOWS):
        for second in range(window * WINDOW, (window + 1) * WINDOW, STRETCH):
            engine.feed(stretch_from(second))
            answers += sum(1 for _ in engine.answers())
            counted[window] = max(counted[window], engine.nbytes)
        traced[window] = traced_bytes()
    return counted, traced, answers


@pytest.mark.parametrize("case", CASES)
def test_memory_is_flat(case):
    counted, traced, answers = in_new_process(profile, case)
    assert answers >= WINDOWS * WINDOW // 60 - 1
    assert 0 < counted[-1] <= counted[2]
    # Nine windows bring 900 new label sets, which alone take over 200 kB.
    assert traced[-1] <= traced[2] + 15_000


def held_after(plan, seconds):
    engine = Engine(plan, 0, 10**8)
    for second in range(0, seconds, STRETCH):
        engine.feed(samples_of({"m": dict.fromkeys(range(second + 1, second + STRETCH + 1), 1)}))
        answers = list(engine.answers())
    return engine.nbytes, cells(answers[-1].result)


SAMPLE_BYTES = 8 + 8 + 1


def test_a_sample_is_dropped_once_it_is_folded():
    plan = compiled(workload_of(("count_over_time(m[1h])", every(1800)), raw_retained=False))
    held, answer = held_after(plan, 7200)
    assert answer == {"": 3600}
    assert held < 10 * SAMPLE_BYTES


def test_raw_history_goes_back_only_as_far_as_the_next_evaluation_reads():
    plan = compile_baseline(workload_of(("count_over_time(m[10m] offset 1m)", every(60))))
    held, answer = held_after(plan, 3000)
    assert answer == {"": 600}
    assert held // SAMPLE_BYTES == 600


def test_a_fixed_time_stays_readable():
    plan = compile_baseline(workload_of(("count_over_time(m[1m] @ 60)", every(60))))
    assert held_after(plan, 3000)[1] == {"": 60}
