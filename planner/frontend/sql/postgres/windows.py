"""Window functions."""

from dataclasses import replace
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.constructs import Role
from planner.frontend.sql.binding.types import Kind, held
from planner.frontend.sql.binding.values import Value, fill
from planner.frontend.sql.postgres.coercion import unified
from planner.frontend.sql.postgres.table import TABLE
from planner.frontend.sql.postgres.types import plain

window = partial(TABLE.add, Role.WINDOW)
_OVER = " OVER (PARTITION BY city ORDER BY id)"


def _unframed(call: Call) -> Call:
    """PostgreSQL passes over the frame of a function that reads the whole partition."""
    assert call.window
    return replace(call, window=replace(call.window, frame=""))


def _of_partition(result: str, call: Call) -> Value:
    return _unframed(call).gives(TABLE.result_type(result), f"@{call.name}({{*}})")


window("row_number", {"": partial(_of_partition, "bigint")}, "$()" + _OVER)
window("rank, dense_rank", {"": partial(_of_partition, "bigint")}, "$() OVER (ORDER BY severity)")
window(
    "percent_rank, cume_dist",
    {"": partial(_of_partition, "float8")},
    "$() OVER (ORDER BY user_id DESC)",
)
window("ntile", {"k": partial(_of_partition, "integer")}, "$(3)" + _OVER)


@TABLE.rule(
    Role.WINDOW,
    "lag, lead",
    "typed, index?; typed, index, any; typed, int",
    f"$(bytes){_OVER}, $(note, user_id){_OVER}, $(delta, -1, 0.5){_OVER}",
)
def _neighbor(call: Call) -> Value:
    value, *default = unified([call[0], *call.arguments[2:]])
    if default and value.kind is Kind.INT:  # DuckDB would narrow the default to the value's type.
        value = replace(value, sql=fill(f"{{0:{held(value.type)}}}", value))
    arguments = value, *call.arguments[1:2], *default
    return _unframed(call).on(*arguments).gives(value.type, f"@{call.name}({{*}})")


def _in_frame(call: Call) -> Value:
    return call.gives(plain(call[0].type), f"@{call.name}({{*}})")


window("first_value, last_value", {"typed": _in_frame}, f"$(note){_OVER}")
window("nth_value", {"typed, k": _in_frame}, f"$(note, 2){_OVER}")
