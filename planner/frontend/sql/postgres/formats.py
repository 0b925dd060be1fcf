"""`to_char`, `to_date` and `to_timestamp`, with their templates."""

import re
from collections.abc import Iterator
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import DATE, TEXT, Kind, Type
from planner.frontend.sql.binding.values import LIMIT, Refuse, Value, failing, fill, literal, once
from planner.frontend.sql.postgres.coercion import implicit
from planner.frontend.sql.postgres.numerics import rounded
from planner.frontend.sql.postgres.printing import printed, replaced
from planner.frontend.sql.postgres.table import function, rule
from planner.frontend.sql.postgres.times import from_epoch
from planner.frontend.sql.postgres.types import (
    BIGINT,
    INSTANT,
    INTERVAL,
    NUMERIC,
    is_float,
    plain,
    wrong_type,
)

_OF_CLOCK = {
    "HH24": ("hour({0})", 2),
    **dict.fromkeys(("HH12", "HH"), ("(hour({0}) + 11) % 12 + 1", 2)),
    "MI": ("minute({0})", 2),
    "SS": ("second({0})", 2),
}
_FRACTIONS = {
    "MS": ("millisecond({0}) % 1000", 3),
    "US": ("microsecond({0}) % 1000000", 6),
    **{f"FF{n}": (f"microsecond({{0}}) % 1000000 // {10 ** (6 - n)}", n) for n in range(1, 7)},
}
"""FM leaves their zeros alone."""
_NUMBERS = {
    **_OF_CLOCK,
    **_FRACTIONS,
    **dict.fromkeys(("SSSS", "SSSSS"), ("hour({0}) * 3600 + minute({0}) * 60 + second({0})", 0)),
    **{"Y" * n: (f"year({{0}}) % {10**n}", n) for n in (1, 2, 3)},
    **{"I" + "Y" * n: (f"isoyear({{0}}) % {10 ** (n + 1)}", n + 1) for n in (0, 1, 2)},
    "YYYY": ("year({0})", 4),
    "IYYY": ("isoyear({0})", 4),
    "MM": ("month({0})", 2),
    "DDD": ("dayofyear({0})", 3),
    "DD": ("day({0})", 2),
    "D": ("dayofweek({0}) + 1", 0),
    "ID": ("isodow({0})", 0),
    "IW": ("week({0})", 2),
    "WW": ("(dayofyear({0}) + 6) // 7", 2),
    "W": ("(day({0}) + 6) // 7", 0),
    "Q": ("quarter({0})", 0),
    "CC": ("(year({0}) + 99) // 100", 2),
}
_OF_INTERVAL = {key: _NUMBERS[key] for key in ("HH24", "MI", "SS", "MS", "US", "DD", "MM")}
_NAMES = {"Month": "%B", "Mon": "%b", "Day": "%A", "Dy": "%a"}
_OTHERS = ("AM", "PM", "TZ", "OF")
_UNLISTED = "A.M. P.M. A.D. B.C. AD BC IDDD J RM TZH TZM Y,YYY FX TM SP".split()  # noqa: SIM905
_WORDS = sorted(
    {
        spelling
        for word in (*_NUMBERS, *_NAMES, *_OTHERS, *_UNLISTED)
        for spelling in (word, word.upper(), word.lower())
    },
    key=lambda word: (-len(word), word),
)
_TOKEN = re.compile(
    rf'(?s)(FM|fm)?({"|".join(map(re.escape, _WORDS))})(TH|th)?|"([^"\\]*)"|FM|fm|(.)'
)
_PARSED = {
    "YYYY": "%Y",
    "MM": "%m",
    "DD": "%d",
    "HH24": "%H",
    "MI": "%M",
    "SS": "%S",
    "MON": "%b",
    "HH12": "%I",
    "AM": "%p",
    "PM": "%p",
}
_PICTURE = re.compile(
    r'(?i)(FM)?(\$?|S)((?:[90]+[,G])*[90]+)(?:[.D]([90]+))?((?:[ %]|"[^"\\]*")*)', re.ASCII
)


def _tokens(template: str) -> Iterator[tuple[str, str, str, str]]:
    """Each one's FM, word and TH, or else its text."""
    for found in _TOKEN.finditer(template):
        if (found[2] or "").upper() in _UNLISTED or found[0] in ('"', "\\", "FM", "fm", "of"):
            raise Refuse(f"{found[0]} is not listed in a template; put text in double quotes")
        yield found[1] or "", found[2] or "", found[3] or "", found[4] or found[5] or ""


def _cased(sql: str, word: str) -> str:
    return f"upper({sql})" if word.isupper() else f"lower({sql})" if word.islower() else sql


def _field(word: str, suffix: str, kind: Kind, *, is_short: bool) -> str:
    key = word.upper()
    if kind is Kind.INTERVAL and key not in _OF_INTERVAL:
        raise Refuse(f"{word} is not listed for an interval")
    if key in _NUMBERS:
        number, width = _NUMBERS[key]
        width = 0 if is_short and key not in _FRACTIONS else width
        sql = f"printf('%0{width}d', {number})" if width else f"CAST({number} AS TEXT)"
        last = f"list_extract(['st', 'nd', 'rd'], ({number}) % 10)"
        ending = f"coalesce(CASE WHEN ({number}) % 100 // 10 <> 1 THEN {last} END, 'th')"
        return f"{sql} || {_cased(ending, suffix)}" if suffix else sql
    if key in ("AM", "PM"):
        return _cased("strftime({0}, '%p')", word)
    if key in _OTHERS:
        return literal(
            "+00" if key == "OF" else ("UTC" if word == key else "utc") * (kind is Kind.INSTANT)
        )
    sql = _cased(f"strftime({{0}}, '{_NAMES[word.capitalize()]}')", word)
    return sql if is_short or key in ("MON", "DY") else f"rpad({sql}, 9, ' ')"


def _of_time(call: Call) -> Value:
    if call[0].kind is Kind.TIME:
        call = call.on(Value(fill("to_microseconds(epoch_us({0}))", call[0]), INTERVAL), call[1])
    pieces, texts, kind = [], [], call[0].kind
    for short, word, suffix, text in _tokens(call.constant(1)):
        if word:
            pieces.append(_field(word, suffix, kind, is_short=bool(short)))
        else:
            texts.append(literal(text))
            pieces.append(f"{{{len(texts)}}}")
    template = f"CASE WHEN {{0}} IS NOT NULL THEN {' || '.join(pieces) or 'CAST(NULL AS TEXT)'} END"
    if kind is Kind.INTERVAL:
        cause = f"{LIMIT}to_char of an interval that has a negative part"
        template = failing("contains(CAST({0} AS TEXT), '-')", cause, template)
    return Value(once(template, call[0], *texts), TEXT)


def _of_number(call: Call) -> Value:
    """A 9 that no digit needs is a space, and a 0 fills from its place on. FM drops the spaces."""
    value, found = call[0], _PICTURE.fullmatch(call.constant(1))
    if not found or (value.kind is Kind.FLOAT and value.type.bits == 32):
        raise Refuse("its template is listed with 9, 0, commas, a point and FM, and not for a real")
    short, prefix, whole, fraction, suffix = (part or "" for part in found.groups())
    whole = re.sub("[Gg]", ",", whole)
    plus, prefix = ("+", "") if prefix.upper() == "S" else ("" if short else " ", prefix)
    places = whole.replace(",", "")
    if is_float(value.type):
        if len(places + fraction) > 15:
            raise Refuse("for a double its template is listed with at most 15 digits")
        text = fill(f"printf('%.{len(fraction)}f', {{0}})", value)
    else:
        text = printed(rounded(implicit(value, NUMERIC) or value, "round", len(fraction)))
    least = len(places.lstrip("9")) or int(not fraction)
    digits = "ltrim(split_part({0}, '.', 1), '-0')"
    after = "split_part({0}, '.', 2)"
    if short and fraction:
        kept = len(fraction.rstrip("9"))
        after = f"left({after}, {kept}) || rtrim(substring({after}, {kept + 1}), '0')"
    count = f"greatest(length({digits}), {least}, CAST({after} = '' AS INTEGER))"
    padded = f"lpad(lpad({digits}, CAST({count} AS INTEGER), '0'), {len(places)}, ' ')"
    sizes = [len(group) for group in whole.split(",")]
    groups = (
        "".join(f"({'.' * size})" for size in sizes),
        ",".join(f"\\{n + 1}" for n in range(len(sizes))),
    )
    grouped = f"ltrim({replaced(padded, groups)}, ' ,')"
    point = f" || '.' || {after}" * bool(fraction)
    sign = f"CASE WHEN starts_with({{0}}, '-') THEN '-' ELSE '{plus}' END"
    overflow = literal(re.sub("[90]", "#", whole + ("." + fraction) * bool(fraction)))
    body = f"{sign} || {grouped}"
    body = body if short else f"lpad({body}, {len(whole) + 1}, ' ')"
    fits = f"length({digits}) <= {len(places)}"
    template = (
        f"{{1}} || CASE WHEN {fits} THEN {body}{point} ELSE {sign} || {overflow} END || {{2}}"
    )
    template = f"CASE WHEN {{0}} IS NOT NULL THEN {template} END"
    if value.kind is Kind.FLOAT:
        template = failing("contains({0}, 'n')", f"{LIMIT}to_char of NaN or an infinity", template)
    return Value(once(template, text, literal(prefix), literal(suffix.replace('"', ""))), TEXT)


function(
    "to_char",
    {"timestamp, format; interval, format; time, format": _of_time, "number, picture": _of_number},
    "$(ts3, 'YYYY-MM-DD\"T\"HH24:MI:SS.MS'), $(tz, 'yyyy-mm-dd hh:mi am TZ OF'), $(d, "
    "'Mon DD, YY')",
    "$(ts, 'Day|FMDay|DY|dy|Month|FMMONTH|mon'), $(ts, 'IYYY-IW-ID D DDD W WW Q CC FMDDth FMMM')",
    "$(ts::time, 'HH24:MI'), $(delta, 'S999'), $(price, 'FMS990.0')",
    "$(ts3, 'US FF2 SSSS FMHH12 Y IY'), $(now() - ts3, 'DD HH24:MI:SS.MS')",
    "$(price, '990.99'), $(bytes, '9,999'), $(latency, 'FM999.99'), $(delta, '0000'), "
    "$(price, '9.9')",
    "$(bytes, 'FM999,999,999,990'), $(price / 7, 'FM$990.00\" each\"'), $(latency, '999D9%')",
)


def _parsed(type_: Type, call: Call) -> Value:
    """PostgreSQL also reads text that fits its template only loosely."""
    pieces, words = [], []
    for short, word, suffix, text in _tokens(call.constant(1)):
        if short or suffix or (word and word.upper() not in _PARSED):
            raise Refuse(f"its template is listed with {', '.join(_PARSED)}")
        words += [word.upper()] * bool(word)
        pieces.append(_PARSED[word.upper()] if word else text.replace("%", "%%"))
    if ("HH12" in words) != bool({"AM", "PM"} & set(words)) or {"HH12", "HH24"} <= set(words):
        raise Refuse("its template must have both HH12 and AM, or neither")
    if "YYYY" not in words or len(set(words)) < len(words):
        raise Refuse("its template must have YYYY, and no field twice")
    cause = f"{LIMIT}text that does not fit its template exactly"
    time = "try_strptime({0}, {1})"
    template = failing(f"{{0}} IS NOT NULL AND {time} IS NULL", cause, time)
    sql = once(template.replace("{1}", "\0"), call[0]).replace("\0", literal("".join(pieces)))
    return Value(f"CAST({sql} AS DATE)" if type_ == DATE else sql, type_)


function(
    "to_date",
    {"text, word": partial(_parsed, DATE)},
    "$(to_char(d, 'DD/MM/YYYY'), 'DD/MM/YYYY'), $('2024-03', 'YYYY-MM'), $('5 Mar 2024', "
    "'DD Mon YYYY')",
    repeatable=False,
)
function(
    "to_timestamp",
    {"double": from_epoch, "text, word": partial(_parsed, INSTANT)},
    "$(epoch), $(epoch + latency / 1000), $(1700000000), $(epoch / 300 * 300)",
    "$(floor(extract(epoch FROM ts3) / 1800) * 1800), $(ts::text, 'YYYY-MM-DD HH24:MI:SS')",
    "$(to_char(ts, 'DD/MM/YYYY HH12:MI AM'), 'DD/MM/YYYY HH12:MI AM')",
    drawn=("to_timestamp({double})", "to_timestamp(epoch + {double})"),
    repeatable=False,
)


@rule(
    "pg_size_pretty",
    "number",
    "$(bytes * delta), $(bytes * 20), $(bytes::numeric * 1e9)",
    repeatable=False,
)
def _size(call: Call) -> Value:
    """It moves to the next unit from 10,240 of one on."""
    if plain(call[0].type) != BIGINT and (
        call[0].kind is not Kind.DECIMAL or call[0].type.scale or call[0].type.name
    ):
        raise wrong_type(*call)
    whens = ["WHEN abs({0}) < 10240 THEN {0} || ' bytes'"]
    for power, unit in enumerate(("kB", "MB", "GB", "TB", "PB"), 1):
        halves = f"({{0}} // {1024**power // 2})"
        test = f"WHEN abs({halves}) < 20479 THEN" if unit != "PB" else "ELSE"
        whens.append(f"{test} (({halves} + sign({halves})) // 2) || ' {unit}'")
    return Value(once(f"CASE {' '.join(whens)} END", fill("{0:HUGEINT}", call[0])), TEXT)
