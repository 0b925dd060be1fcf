import tracemalloc

import numpy as np
import pytest

from planner import operators as op
from planner.errors import InvariantError
from planner.functions import accumulators
from planner.ir.plan import Size
from planner.ir.time import Grid, Window
from planner.runtime.apply import apply
from planner.runtime.frame import Frame
from planner.runtime.stores import Store
from tests.runtime.allocations import in_new_process, traced_bytes
from tests.runtime.running import cells, over_raw, samples_of


def churn(second):
    """Five series, each of which lives for five seconds."""
    return samples_of({f"m pod={second + i}": {second: second} for i in range(5)})


def kept_step(second):
    return over_raw("m", churn(second), second * 1000, second * 1000, 0)


def frame_at(second, size=None):
    time = second * 1000
    return Frame(np.array([time]), time, time, size=size, layout=Grid(1000))


def pane(summary, size=None):
    return lambda second: apply(op.Panes(summary), [churn(second)], frame_at(second, size))


STEPS = {
    "kept step": kept_step,
    "counter": pane(accumulators.COUNTER),
    "kll": pane(op.Sketch("kll"), Size("kll", 26)),
    "ddsketch": pane(op.Sketch("ddsketch"), Size("ddsketch", 0.01)),
}


def profile(step, read):
    store, held, traced = Store(step(0)), [], []
    tracemalloc.start()
    for second in range(1, 401):
        store.append(step(second))
        store.evict(before=(second - 19) * 1000)
        if read:
            store.read((second - 20) * 1000, second * 1000)
        if second in (70, 400):
            traced.append(traced_bytes())
            held.append(store.nbytes)
    tracemalloc.stop()
    return held, traced, len(store.read(380_000, 400_000).labels)


def profiles(kind):
    return [profile(STEPS[kind], read) for read in (False, True)]


@pytest.mark.parametrize("kind", STEPS)
def test_memory_stays_flat_while_series_come_and_go(kind):
    for held, traced, series in in_new_process(profiles, kind):
        assert held[0] == held[1] > 0
        assert traced[1] < 2 * traced[0]
        assert series == 24


def test_kept_steps_read_back_as_they_were_written():
    store = Store(kept_step(0).at(np.array([], dtype=np.int64)))
    for second in range(50):
        store.append(kept_step(second))
    store.evict(before=10_000)
    held = store.read(9000, 49_000)
    assert [cells(held, step) for step in range(40)] == [cells(kept_step(s)) for s in range(10, 50)]


def test_the_newest_step_keeps_its_order():
    samples = samples_of({"m i=1": {0: 1, 1: 4}, "m i=2": {0: 2, 1: 3}})
    store = Store(over_raw("sort(m)", samples, 0, 0, 0))
    store.append(over_raw("sort(m)", samples, 1000, 1000, 0))
    assert list(cells(store.read(0, 1000))) == ["m i=2", "m i=1"]


def test_misuse_is_a_broken_invariant():
    store = Store(kept_step(1))
    store.append(kept_step(2))
    store.evict(before=2000)
    with pytest.raises(InvariantError, match="after eviction"):
        store.read(999, 2000)
    with pytest.raises(InvariantError, match="out of order"):
        store.append(kept_step(2))


@pytest.mark.parametrize("window", [Window(1500), Window(1000, offset=500)])
def test_a_window_may_not_cut_a_pane(window):
    with pytest.raises(InvariantError, match="cuts through"):
        apply(op.SummaryMerge(window), [pane(accumulators.SUM)(1)], frame_at(1))
