"""Stores and histories too large to be held in one piece, against a plain dictionary."""

from random import Random

import numpy as np
import pytest

from planner.ir.selection import Selection
from planner.runtime.accumulators import Counter, Max
from planner.runtime.history import History
from planner.runtime.samples import Samples
from planner.runtime.segments import spans
from planner.runtime.series_index import SeriesIndex, mapped, renewed
from planner.runtime.stores import Store
from planner.runtime.values import States, Vector

SERIES, KEPT = 2500, 20


def labels_of(numbers):
    return tuple((("n", str(each)),) for each in numbers)


def as_vector(time, numbers):
    values = (numbers * 1000.0 + time)[:, None]
    return Vector(np.array([time]), labels_of(numbers), values, np.ones(values.shape, dtype=bool))


def as_states(time, numbers):
    vector = as_vector(time, numbers)
    return States(vector.times, vector.labels, vector.present, Max(vector.values.ravel()))


def contents(held):
    """Each value, which must be the one that its series and time call for."""
    if not isinstance(held, Samples):
        values = held.state.value if isinstance(held, States) else held.values[held.present]
        held = Vector.scatter(held.times, held.labels, held.present, values).stream()
    numbers = np.array([int(labels[0][1]) for labels in held.labels]).repeat(held.counts)
    assert (held.values == numbers * 1000 + held.times).all()
    assert (np.diff(held.times)[np.diff(numbers) == 0] > 0).all()
    return np.sort(held.values).tolist()


@pytest.mark.parametrize("churn", [False, True])
@pytest.mark.parametrize("kind", [as_vector, as_states, Samples])
def test_any_stretch_reads_back_what_was_added(kind, churn):
    random, added = Random(0), {}
    if kind is Samples:
        held = History(Selection(None))
    else:
        held = Store(kind(0, np.arange(0)).between(0, 0))
    for time in range(1, 40):
        first = 7 * (time // 3) if churn else 0
        numbers = np.arange(first, first + (SERIES if time % 11 or not churn else 5))
        added[time] = numbers * 1000.0 + time
        if kind is Samples:
            held.append(as_vector(time, numbers).stream())
            held.forget(time - KEPT)
        else:
            held.append(kind(time, numbers))
            held.evict(time - KEPT + 1)
        after, until = sorted(random.sample(range(time - KEPT, time + 1), 2))
        expected = [value for t in added if after < t <= until for value in added[t].tolist()]
        assert contents(held.read(after, until)) == sorted(expected)


def counter_pane(time, numbers):
    """One sample of each series, which restarts every 7 steps."""
    values, times = (numbers + time) % 7 * 1.0, np.full(len(numbers), time)
    state = Counter(np.ones_like(times), times, values, times, values, values * 0)
    return States(times[:1], labels_of(numbers), np.ones((len(numbers), 1), dtype=bool), state)


@pytest.mark.parametrize("churn", [False, True])
def test_a_long_window_reads_whole_chunks_as_one_pane_each(churn):
    random, added, spared = Random(0), {}, 0
    for time in range(100):
        added[time] = np.arange(300) + (7 * (time // 3) if churn else 0)
        if not time:
            store = Store(counter_pane(time, added[time]))
            continue
        store.append(counter_pane(time, added[time]))
        store.evict(time - 69)
        start, end = time - random.randint(40, 70), time - random.randint(0, 9)
        held = store.read(time - 70, time, merged=(start, end))
        spared = max(spared, min(time + 1, 70) - len(held.times))
        window = held.between(start, end).merged(np.array([end]))
        for row in random.sample(range(len(window.labels)), min(5, len(window.labels))):
            number = int(window.labels[row][0][1])
            seen = [t for t in added if start < t <= end and number in added[t]]
            state = window.state.take(np.array([row]))
            assert (state.count, state.first_time, state.last_time) == (
                len(seen),
                seen[0],
                seen[-1],
            )
            assert state.lost == 6 * sum((number + t) % 7 == 0 for t in seen[1:])
    assert spared >= 30


@pytest.mark.parametrize("gaps", [[15], [14, 15, 16], [1, 15, 15, 15, 900]])
@pytest.mark.parametrize("fewest", [0, 1])
def test_a_time_is_found_among_many_samples_however_they_are_spaced(gaps, fewest):
    random = np.random.default_rng(0)
    rows = [random.choice(gaps, n).cumsum() for n in [fewest, 2, *random.integers(1, 200, 200)]]
    series, times = np.repeat(np.arange(202), [*map(len, rows)]), np.concatenate(rows)
    samples = Samples.gather(labels_of(range(202)), series, times, np.zeros(len(times)))
    for time in (-1, 14, 15, 16, 30, 1499, 1500, 2985, 10**6):
        found = samples.first_after(time) - samples.offsets[:-1]
        assert found.tolist() == [(row <= time).sum() for row in rows]


def test_work_on_labels_is_done_once_while_the_series_stay_the_same():
    seen = []

    def noted(labels):
        seen.append(labels)
        return labels

    roster = SeriesIndex()
    for numbers in ([1, 2], [1, 2], [1, 3], [1, 3]):
        roster = renewed(roster, labels_of(numbers))
        assert mapped(roster, noted) == labels_of(numbers)
    assert tuple(seen) == labels_of([1, 2, 1, 3])


@pytest.mark.parametrize("far", [100, 1 << 61])
def test_windows_are_found_however_far_apart_the_samples_lie(far):
    times = np.array([0, 5, far] * 4)
    samples = Samples.gather(labels_of(range(4)), np.arange(12) // 3, times, np.zeros(12))
    found = spans(samples, np.array([-1, 4]), np.array([5, far]), markers=False)
    assert found.lo.tolist() == [0, 1, 3, 4, 6, 7, 9, 10]
    assert (found.hi - found.lo == 2).all()
