"""What export takes for granted of ClickHouse, held to ClickHouse."""

import re

from planner.backends.clickhouse.views import start_of_pane
from planner.frontend.clickhouse.declining import Declined
from planner.frontend.clickhouse.functions import CLOCKS, is_aggregate, require_known
from planner.frontend.clickhouse.syntax import call
from planner.frontend.clickhouse.times import zone_grain
from planner.ir.rollups import WIDTHS


def is_known(name):
    try:
        require_known(call(name))
    except Declined:
        return False
    return True


def test_no_aggregate_passes_for_a_function_of_one_row_or_the_reverse(session):
    for name, aggregates in session.ask("SELECT name, is_aggregate FROM system.functions").rows:
        assert not is_known(name) or is_aggregate(call(name)) == bool(aggregates), name


def test_no_known_function_is_random_or_looks_at_other_rows(session):
    listed = session.ask("SELECT name FROM system.functions WHERE deterministic = 0").rows
    assert ["rand"] in listed
    varying = [name for (name,) in listed if is_known(name) and not CLOCKS.fullmatch(name)]
    # These have one value throughout a query, and no view is given them.
    assert [name for name in varying if not re.match("dict|time[zZ]one$", name)] == []


def test_in_every_zone_panes_start_from_the_epoch_and_lie_within_hours_and_days(session):
    zones = [zone for (zone,) in session.ask("SELECT time_zone FROM system.time_zones").rows]
    odd = [
        zone for zone in zones if zone_grain(zone) < 3600 or re.search("Monrovia|Troll|Casa", zone)
    ]
    for zone in [*odd, *zones[::40]]:
        time, grain = f"toDateTime(s, '{zone}')", zone_grain(zone)
        first = f"toDateTime(s - s % {grain}, '{zone}')"
        tests = [f"toUInt32({start_of_pane(time, width)}) != s - s % {width}" for width in WIDTHS]
        tests += [f"toDate({time}) != toDate({first})"]
        tests += [f"toStartOfHour({time}) != toStartOfHour({first})"] * (grain <= 3600)
        years = "SELECT 1672531200 + number * 1799 AS s FROM numbers(35000)"
        assert not session.ask(
            f"SELECT s FROM ({years}) WHERE {' OR '.join(tests)} LIMIT 1"
        ).rows, zone


def test_totals_over_no_rows_are_read(session):
    query = "SELECT number, count() FROM numbers(3) GROUP BY 1 WITH TOTALS HAVING count() > 1"
    assert [list(map(int, row)) for row in session.ask(query).rows] == [[0, 0]]
