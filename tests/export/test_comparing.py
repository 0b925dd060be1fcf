"""What `--verify` takes for the same answer, where windows follow the step."""

import pytest

from planner.backends.prometheus.verify.comparing import AVERAGED, difference


@pytest.mark.parametrize(
    ("original", "rewritten", "same"),
    [
        ([None, 5, 10, 10], [None, 3, 10, 10], True),
        ([10, 10, 5, None], [10, 10, 3, None], True),
        ([10, 10, 5, None], [10, 10, 5, 2], True),
        ([None, 1, None, None], [None, 10, None, None], False),
        ([10, 10, 10, 10], [3, 10, 10, 10], False),
        ([10, 10, 10, 10], [10, 3, 10, 10], False),
        ([None, None, None, None], [None, 0, None, None], False),
    ],
)
def test_a_mean_may_fall_short_only_where_its_series_begins_or_ends(original, rewritten, same):
    before, after = (
        {((), time): value for time, value in enumerate(values) if value is not None}
        for values in (original, rewritten)
    )
    assert (difference(before, after, range(4), AVERAGED, ranked=False) is None) is same
