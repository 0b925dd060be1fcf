"""Window functions. Past the edge of a partition or a frame stands the type's default."""

from dataclasses import replace
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.constructs import Role
from planner.frontend.sql.binding.types import DOUBLE, Kind
from planner.frontend.sql.binding.values import Refuse, Value, fill
from planner.frontend.sql.clickhouse.coercion import or_default, widened, wrong_type
from planner.frontend.sql.clickhouse.table import TABLE
from planner.frontend.sql.clickhouse.types import COUNT, common, default

window = partial(TABLE.add, Role.WINDOW)
_OVER = " OVER (PARTITION BY city ORDER BY id)"
_WHOLE = " OVER (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)"

window("row_number", {"-> count": "@row_number()"}, "$()" + _OVER)
window("rank", {"-> count": "@rank()"}, "$() OVER (ORDER BY severity)")
window("dense_rank, denseRank", {"-> count": "@dense_rank()"}, "$() OVER (ORDER BY user_id DESC)")


def _unframed(call: Call) -> Call:
    assert call.window
    if call.window.frame:
        raise Refuse("it takes no frame")
    return call


window(
    "percent_rank, percentRank",
    {"": lambda call: _unframed(call).gives(DOUBLE, "@percent_rank()")},
    "$() OVER (ORDER BY status)",
)


@TABLE.rule(Role.WINDOW, "ntile", "k", "$(3)" + _OVER)
def _ntile(call: Call) -> Value:
    assert call.window
    if not call.window.order:
        raise Refuse("it needs an ORDER BY")
    return _unframed(call).gives(COUNT, "@ntile({0})")


def _neighbor(own: str, call: Call) -> tuple[Call, str]:
    """The call with its three arguments, and the neighbor's value whatever the frame."""
    value, type_ = call[0], replace(call[0].type, bounds=None)
    if type_.kind is Kind.NULL or (
        len(call) > 2 and common([type_, call[2].type]) != type_ and type_.kind is not Kind.UNKNOWN
    ):
        raise wrong_type(*call)
    if type_.kind is Kind.ENUM and len(call) < 3 and not type_.nullable:
        raise Refuse("an enum needs a default, as its third argument")
    otherwise = widened(call[2], type_) if len(call) > 2 else Value(default(type_), type_)
    call = call.on(
        replace(value, type=replace(type_, finite=max(type_.finite, otherwise.type.finite))),
        call[1] if len(call) > 1 else Value("1", COUNT, 1),
        otherwise,
    )
    assert call.window
    return call, replace(call, window=replace(call.window, frame="")).fill(f"@{own}({{*}})")


def _in_partition(own: str, call: Call) -> Value:
    call, sql = _neighbor(own, _unframed(call))
    return Value(sql, call[0].type)


def _in_frame(own: str, call: Call) -> Value:
    """The neighbor counts only if the frame reaches it."""
    call, sql = _neighbor(own, call)
    assert call.window
    frame = call.window.frame or "RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"
    unit, start, end = frame.replace(" BETWEEN ", "|").replace(" AND ", "|").split("|")
    offset = call.constant(1) * (-1 if own == "lag" else 1)
    if unit == "ROWS":
        first, last = (
            0
            if edge == "CURRENT ROW"
            else float(edge.split()[0].replace("UNBOUNDED", "inf"))
            * (-1 if "PRECEDING" in edge else 1)
            for edge in (start, end)
        )
        return Value(
            sql
            if first <= offset <= last
            else fill("CASE WHEN FALSE THEN {0} ELSE {1} END", sql, call[2]),
            call[0].type,
        )
    if start != "UNBOUNDED PRECEDING" or end not in ("CURRENT ROW", "UNBOUNDED FOLLOWING"):
        raise Refuse("such a RANGE is not listed for it; use ROWS")
    if offset > 0 and end == "CURRENT ROW":
        sql = call.fill(
            "CASE WHEN @row_number() + {1} <= @count(*) THEN {sql} ELSE {2} END", sql=sql
        )
    return Value(sql, call[0].type)


for _own in ("lag", "lead"):
    _cases = f"$(bytes){_OVER}, $(note, 2){_OVER}, $(delta, 1, -1){_OVER}"
    window(_own, {"any, n?; any, n, any": partial(_in_partition, _own)}, _cases)
    window(
        f"{_own}InFrame",
        {"any, n?; any, n, any": partial(_in_frame, _own)},
        _cases,
        f"$(ts){_WHOLE}, $(id, 2) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 2 FOLLOWING)",
    )


@TABLE.rule(Role.WINDOW, "nth_value", "any, k", "$(city, 2)" + _OVER)
def _nth_value(call: Call) -> Value:
    type_ = replace(call[0].type, bounds=None)
    if type_.kind in (Kind.ENUM, Kind.NULL):
        raise wrong_type(call[0])
    return Value(or_default(call.fill("@nth_value({0}, {1})"), type_), type_)


window(
    "cume_dist",
    {"": lambda call: _unframed(call).gives(DOUBLE, "@cume_dist()")},
    "$() OVER (ORDER BY status)",
)
