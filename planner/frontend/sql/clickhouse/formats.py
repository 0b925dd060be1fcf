"""Values as text."""

import re
from collections.abc import Sequence
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import TEXT, Finite, Kind
from planner.frontend.sql.binding.values import Refuse, Value, fill, literal, once
from planner.frontend.sql.clickhouse.coercion import as_number, wrong_type
from planner.frontend.sql.clickhouse.table import function, rule
from planner.frontend.sql.clickhouse.times import from_count, on_clocks, unit_named, zone_of
from planner.frontend.sql.clickhouse.types import DATETIME, IPV4
from planner.frontend.sql.verbatim import SHOWN

_DIGITS = "regexp_replace({0}, '^-|[.]|e.*', '', 'g')"
_SIGN = "regexp_extract({0}, '^-')"
_POWER = "TRY_CAST(regexp_extract({0}, 'e(.*)', 1) AS INTEGER)"
_FLOAT = f"""CASE WHEN {_POWER} BETWEEN 0 AND 20 THEN {_SIGN} || rpad({_DIGITS}, {_POWER} + 1, '0')
    WHEN {_POWER} BETWEEN -6 AND -1 THEN {_SIGN} || '0.' || repeat('0', -1 - {_POWER}) || {_DIGITS}
    ELSE regexp_replace({{0}}, '[.]0$|(e)[+]?0*([0-9])|(e-)0*|^-(nan)', '\\1\\2\\3\\4') END"""
"""From DuckDB's shortest digits. The two write an exponent from different sizes on."""
_ILLIONS = """m b tr quadr quint sext sept oct non dec undec duodec tredec quattuordec quindec
sexdec
    septendec octodec novemdec vigint"""
_SAME = {
    **{letter: f"%{letter}" for letter in "abdHIjmpSuVwyYG"},
    "c": "%m",
    "D": "%m/%d/%y",
    "F": "%Y-%m-%d",
    "h": "%I",
    "i": "%M",
    "k": "%H",
    "l": "%I",
    "M": "%B",
    "r": "%I:%M %p",
    "R": "%H:%M",
    "s": "%S",
    "T": "%H:%M:%S",
    "W": "%A",
    "f": "%f",
    "n": "\n",
    "t": "\t",
    "%": "%%",
}
_COMPUTED = {
    "e": "CAST(day({0}) AS TEXT)",
    "Q": "CAST(quarter({0}) AS TEXT)",
    "C": "CAST(year({0}) // 100 AS TEXT)",
    "g": "right(CAST(isoyear({0}) AS TEXT), 2)",
    "z": (
        "printf('%+05d', CAST(epoch({0} - {1}) AS INTEGER) // 3600 * 100 + CAST(epoch({0} - "
        "{1}) AS INTEGER) % 3600 // 60)"
    ),
}


def shortest(real: str) -> str:
    """A REAL as the double that has its fewest digits, which is how ClickHouse prints it."""
    tries = (f"CAST(printf('%.{digits}e', {SHOWN}) AS DOUBLE)" for digits in (5, 6, 7, 8))
    whens = " ".join(f"WHEN TRY_CAST({sql} AS REAL) = {SHOWN} THEN {sql}" for sql in tries)
    return f"list_extract(list_transform([{real}], lambda {SHOWN}: CASE {whens} END), 1)"


def as_text(value: Value, zone: str = "") -> Value:
    type_ = value.type
    match type_.kind:
        case _ if type_.kind in (Kind.TEXT, Kind.ENUM, Kind.NULL) or type_.or_null(False) == IPV4:
            sql = value.sql
        case Kind.BOOL if type_.name:
            return as_text(as_number(value) or value)
        case Kind.BOOL | Kind.INT | Kind.DATE | Kind.UUID | Kind.UNKNOWN:
            sql = fill("{0:TEXT}", value)
        case Kind.FLOAT:
            digits = shortest(value.sql) if type_.bits == 32 else value.sql
            sql = once(" ".join(_FLOAT.split()), f"CAST({digits} AS TEXT)")
        case Kind.DECIMAL:
            sql = fill(r"regexp_replace({0:TEXT}, '[.]0*$|([.]\d*?)0+$', '\1')", value)
        case Kind.TIMESTAMP:
            sql = fill(
                "strftime({0}, '%Y-%m-%d %H:%M:%S" + ".%f000" * bool(type_.scale) + "')",
                on_clocks(value, zone or type_.zone),
            )
            sql = f"left({sql}, {20 + type_.scale})" if type_.scale else sql
        case Kind.ARRAY if type_.parts[0].kind is Kind.INT and not type_.parts[0].nullable:
            sql = fill("replace({0:TEXT}, ' ', '')", value)
        case _:
            raise wrong_type(value)
    return Value(
        sql,
        TEXT.or_null(type_.nullable),
        value.constant if type_.kind is Kind.TEXT else None,
        fixed=value.fixed,
    )


function(
    "toString",
    {"any; time, zone": lambda call: as_text(call[0], call.constant(1, ""))},
    "$(delta), $(latency), $(ratio), $(price), $(ok), $(ok = 1), $(d), $(tz), $(ts3), "
    "$(severity), $(nums)",
    "$(delta / level), $(latency * 1e17), $(latency / 1e8), $(latency * 1e30), "
    "$(toFloat32(epoch)), $(ts, 'Asia/Tokyo')",
)


@rule(
    "formatDateTime, DATE_FORMAT",
    "day, format, zone?",
    "$(tz, '%F %T %z|%a %b %e|%M %W'), $(ts3, '%j %u %w %V %G %g %C %Q %f'), $(d, "
    "'%D %r %R %c %k %l %h %I %p %s %y %%')",
)
def _format_time(call: Call) -> Value:
    time, pattern = call[0], call.constant(1)
    if time.kind is Kind.DATE and (len(call) > 2 or "%z" in pattern):
        raise wrong_type(*call)
    parts, plain = [], ""
    for text, letter in re.findall(r"([^%]+)|%(.?)", pattern, re.DOTALL):
        if letter in _COMPUTED:
            parts += [plain, _COMPUTED[letter]]
            plain = ""
        elif text or (letter in _SAME and not (letter == "f" and time.type.scale > 6)):
            plain += text or _SAME[letter]
        else:
            raise Refuse(f"%{letter} is not listed")
    parts.append(plain)
    clocks = (
        fill("{0:TIMESTAMP}", time)
        if time.kind is Kind.DATE
        else on_clocks(time, call.constant(2) or time.type.zone)
    )
    pieces = [
        once(part, clocks, fill("{0:TIMESTAMP}", time))
        if n % 2
        else fill("strftime({0}, {1})", clocks, literal(part))
        for n, part in enumerate(parts)
        if part
    ]
    return Value(" || ".join(pieces) or call.fill("left({0:TEXT}, 0)"), TEXT)


@rule(
    "fromUnixTimestamp, FROM_UNIXTIME",
    "int; int, format, zone?",
    "$(epoch), $(epoch, '%F %R', 'Asia/Tokyo')",
    drawn=("fromUnixTimestamp(epoch)", "fromUnixTimestamp(epoch, {format}, {zone})"),
    repeatable=False,
)
def _from_unix_timestamp(call: Call) -> Value:
    time = Value(from_count(call[0], 1), DATETIME)
    return _format_time(call.on(time, *call.arguments[1:])) if len(call) > 1 else time


@rule(
    "dateName",
    "word, day; word, time, zone",
    "$('weekday', tz), $('month', d), $('year', ts)",
    drawn=("dateName({unit}, {day})", "dateName('weekday', {day})"),
    repeatable=False,
)
def _date_name(call: Call) -> Value:
    part = call.constant(0).lower()
    part = {"weekday": "dayname", "month": "monthname", "dayofyear": "dayofyear"}.get(
        part
    ) or unit_named(part)
    if part == "millisecond" or (
        call[1].kind is Kind.DATE and part in ("hour", "minute", "second")
    ):
        raise wrong_type(call[1])
    return Value(fill(f"CAST({part}({{0}}) AS TEXT)", on_clocks(call[1], zone_of(call, 1))), TEXT)


def _readable(base: int, units: tuple[str, ...], call: Call) -> Value:
    scaled = ["{0}" + f" / {base}" * n for n in range(len(units))]

    def chosen(results: Sequence[str]) -> str:
        pairs = zip(scaled[:-1], results, strict=False)
        whens = (f"WHEN -abs({sql}) > -{base} THEN {result}" for sql, result in pairs)
        return once(f"CASE {' '.join(whens)} ELSE {results[-1]} END", call[0])

    # An odd number of eighths is a tie, which `printf` would round to even.
    digits = (
        "CASE WHEN abs({0}) >= 1e60 THEN replace(CAST({0} AS TEXT), '+', '') ELSE "
        "printf('%.2f', CASE WHEN abs({0} * 8 % 2) = 1 THEN {0} + sign({0}) / 1000 ELSE {0} END) "
        "END"
    )
    number = fill("replace({0}, '-nan', 'nan')", once(digits, chosen(scaled)))
    return Value(f"{number} || {chosen(list(map(literal, units)))}", TEXT)


for _name, _base, _units in (
    ("formatReadableSize", 1024, (" B", *(f" {letter}iB" for letter in "KMGTPEZY"))),
    ("formatReadableDecimalSize", 1000, (" B", *(f" {letter}B" for letter in "KMGTPEZY"))),
    (
        "formatReadableQuantity",
        1000,
        ("", " thousand", *(f" {stem}illion" for stem in _ILLIONS.split())),
    ),
):
    function(
        _name,
        {"float": partial(_readable, _base, _units)},
        "$(bytes), $(delta * 1e9), $(pow(7, id % 13 * 6)), $(latency), $(delta / 8)",
        "$(delta / level)",
        "$(1e130), $(-2.5e200)",
    )


@rule("formatReadableTimeDelta", "int; native", "$(bytes * 977), $(delta), $(latency)", "$(-0.5)")
def _readable_time(call: Call) -> Value:
    """Its year has 365 days, and its month 30.5."""
    if call[0].kind is Kind.FLOAT and call[0].type.finite is Finite.NOT_ALWAYS:
        raise Refuse("its argument may not be finite; convert it with toInt64")
    whole = "{0:HUGEINT}" if call[0].kind is Kind.INT else "CAST(trunc({0}) AS HUGEINT)"
    rest, counts = "abs({0})", []
    for unit, length in {
        "year": 31_536_000,
        "month": 2_635_200,
        "day": 86_400,
        "hour": 3600,
        "minute": 60,
        "second": 1,
    }.items():
        counts.append(f"CAST({rest} // {length} AS TEXT) || ' {unit}s'")
        rest += f" % {length}"
    listed = (
        f"array_to_string(list_filter([{', '.join(counts)}], lambda part: part NOT LIKE '0 %'), "
        "', ')"
    )
    text = (
        rf"regexp_replace(regexp_replace({listed}, '\b(1 \w+)s', '\1', 'g'), ', ([^,]*)$', "
        r"' and \1')"
    )
    sql = f"CASE WHEN {{0}} = 0 THEN '0 seconds' WHEN {{0}} <> 0 THEN {text} END"
    sign = call.fill("CASE WHEN {0} < 0 THEN '-' ELSE '' END")
    spelled = f"{sign} || {once(sql, call.fill(whole))}"
    if call[0].kind is Kind.INT:
        return Value(spelled, TEXT)
    odd = call.fill("WHEN isnan({0}) THEN 'nan' WHEN isinf({0}) THEN CAST({0} AS TEXT)")
    return Value(f"CASE {odd} ELSE {spelled} END", TEXT)


@rule(
    "bar",
    "native, native, native, k?",
    "$(latency, 0, 1000, 10), $(delta, -5, 5)",
    drawn=("bar({native}, -5, 300, {k})",),
    repeatable=False,
)
def _bar(call: Call) -> Value:
    """In eighths of a character."""
    if call.constant(3, 80) > 1000 or any(v.type.finite is Finite.NOT_ALWAYS for v in call):
        raise Refuse("it is listed for finite numbers, and a width up to 1,000")
    width = call.fill(
        f"CASE WHEN {{0}} <= {{1}} OR isnan({{0:DOUBLE}}) THEN 0 WHEN {{0}} >= {{2}} "
        f"THEN {(most := call.constant(3, 80))} ELSE ({{0}} - {{1}}) / ({{2}} - {{1}}) * "
        f"{most} END"
    )
    sql = "repeat('█', {0} // 8) || substr('▏▎▍▌▋▊▉', {0} % 8, least({0} % 8, 1))"
    return Value(once(sql, f"CAST(floor({width} * 8) AS INTEGER)"), TEXT)
