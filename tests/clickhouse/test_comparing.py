from planner.backends.clickhouse.comparing import difference
from planner.backends.clickhouse.server import Answer


def answer(*rows):
    return Answer(("t", "n"), ("Float64", "UInt64"), list(map(list, rows)), 0)


def test_rows_whose_float_keys_agree_to_six_digits_are_paired_whatever_their_order():
    early, late = (19175905.0, 1), (19175945.0, 1)
    assert difference(answer(early, late), answer(late, early)) is None
    assert difference(answer(early, late), answer(early, early))
