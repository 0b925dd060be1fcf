"""Arithmetic and mathematics."""

from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import Kind
from planner.frontend.sql.binding.values import Value
from planner.frontend.sql.duckdb.identity import identity
from planner.frontend.sql.duckdb.table import function, operator, same, spelled, unbounded
from planner.frontend.sql.duckdb.times import shifted


def _divided(template: str, call: Call) -> Value:
    value = identity(call, template)
    return value if call.constant(1) or value.kind is not Kind.FLOAT else unbounded(value)


def _wild(call: Call, template: str = "") -> Value:
    return unbounded(identity(call, template))


_MIXED = "delta {0} level, price {0} 3, latency {0} ratio, bytes {0} 0.5"
for _sign in "+-":
    operator(
        _sign,
        {
            "day, interval; interval, day": shifted,
            "amount, amount": spelled(f"{{0}} {_sign} {{1}}"),
        },
        _MIXED.format(_sign),
        f"ts {_sign} INTERVAL 1 MONTH, tz {_sign} INTERVAL 90 MINUTE, d {_sign} INTERVAL 1 DAY",
        f"d {_sign} 1, now() {_sign} (tz - ts3), INTERVAL 1 DAY {_sign} INTERVAL 1 HOUR",
    )
operator(
    "*", {"amount, amount": spelled("{0} * {1}")}, _MIXED.format("*"), "level * INTERVAL 1 DAY"
)
operator("/", {"amount, number": partial(_divided, "{0} / {1}")}, _MIXED.format("/"))
for _sign in ("//", "%"):
    operator(
        _sign,
        {"number, number": partial(_divided, f"{{0}} {_sign} {{1}}")},
        f"delta {_sign} 2, price {_sign} 3, latency {_sign} 1.5",
    )
operator(
    "^", {"number, number": partial(_wild, template="pow({0}, {1})")}, "-2 ^ level, delta ** 2"
)
operator("-x", {"amount": spelled("-{0}")}, "-delta, -price, -INTERVAL 1 DAY")
operator(
    "~x",
    {"int": spelled("~{0}")},
    "~delta, ~level, 1 + ~delta * 2 + 3, (~delta) + 1",
    "SELECT (~delta) * 2, count(*) FROM events GROUP BY 1",
)
for _sign in ("&", "|", "<<", ">>"):
    operator(_sign, {"int, int": spelled(f"{{0}} {_sign} {{1}}")}, f"status {_sign} 3")

same("abs, sign, floor, ceil, ceiling, even", "number", "$(delta), $(price), $(latency)")
same("round, trunc", "number, digits?", "$(latency), $(price, 1), $(delta, -1), $(ratio, 1)")
same("round_even, roundbankers", "number, digits", "$(latency, 0), $(price, 1)")
function("sqrt, ln, log10, log2", {"number": _wild}, "$(status), $(delta)")
function("log", {"number, number?": _wild}, "$(status), $(2, status)")
same("cbrt, sin, cos, tan, atan, tanh, degrees, radians", "number", "$(latency)")
function("asin, acos", {"number": _wild}, "$(id / 9)")
same("atan2", "number, number", "$(delta, latency)")
same("pi", "", "$()")
same("isnan, isinf, isfinite, signbit", "number", "$(delta / level)")
same("gcd, lcm, xor", "int, int", "$(delta, status)")
same("bit_count", "int", "$(delta)")
function("exp, sinh, cosh", {"number": _wild}, "$(ratio)")
function("pow, power", {"number, number": _wild}, "$(latency, 2)")
function("mod", {"number, number": partial(_divided, "{0} % {1}")}, "$(delta, 5)")
function("fdiv, fmod", {"number, number": _wild}, "$(delta, 5)")
