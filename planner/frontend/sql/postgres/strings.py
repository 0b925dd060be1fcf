"""Functions of text. They count characters, and change case one character at a time."""

import re
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import TEXT, Kind
from planner.frontend.sql.binding.values import (
    LIMIT,
    Refuse,
    Value,
    failing,
    fill,
    known,
    literal,
    once,
)
from planner.frontend.sql.postgres.arrays import concatenated
from planner.frontend.sql.postgres.coercion import UNTYPED
from planner.frontend.sql.postgres.patterns import first_match
from planner.frontend.sql.postgres.printing import as_text, printed
from planner.frontend.sql.postgres.table import function, operator, operator_rule, rule
from planner.frontend.sql.postgres.types import INTEGER, wrong_type

_LONGEST = 100_000
"""DuckDB cannot be stopped while it makes one value."""
_TEXTS = (Kind.TEXT, Kind.UNKNOWN, *UNTYPED)


def _once(template: str, call: Call) -> Value:
    return Value(once(template, *call), TEXT)


def upper(sql: str) -> str:
    """DuckDB alone has a capital for ß."""
    parts = f"list_transform(string_split({sql}, 'ß'), lambda part: upper(part))"
    return f"array_to_string({parts}, 'ß')"


@operator_rule(
    "||",
    "any, any",
    "city || note, 'n' || id || ok, price || ' at ' || tz, nums || 1, tags || tags, nums || '{9}'",
    drawn=("{text} || {any}",),
    strict=False,
)
def _concatenated(call: Call) -> Value:
    kinds = {value.kind for value in call}
    if Kind.ARRAY in kinds:
        return concatenated(*call)
    if not kinds & set(_TEXTS) or (Kind.JSON in kinds and Kind.TEXT not in kinds):
        raise wrong_type(*call)
    left, right = map(as_text, call)
    if all(isinstance(side.constant, str) and not side.variable for side in (left, right)):
        return known(f"{left.constant}{right.constant}")
    return Value(fill("{0} || {1}", left, right), TEXT)


@rule("concat", "any...", "$(city, '-', note, ok, price, d, nums)", strict=False)
def _concat(call: Call) -> Value:
    return Value(fill("concat({*})", *map(printed, call)), TEXT)


@rule("concat_ws", "text, any...", "$('-', city, note, ok), $(note, 1, 2)", strict=False)
def _concat_ws(call: Call) -> Value:
    return Value(fill("concat_ws({*})", call[0], *map(printed, call.arguments[1:])), TEXT)


@rule(
    "format",
    "word; word, any...",
    "$('%s: %s%%', note, price), $('%2$s %1$s', ok, d)",
    drawn=("format('%s|%s', {any}, {any})",),
    repeatable=False,
    strict=False,
)
def _format(call: Call) -> Value:
    pieces, place = [], 0
    for found in re.finditer(r"%(?:([1-9]\d?)\$)?s|%%|%|[^%]+", call.constant(0)):
        if found[0] == "%":
            raise Refuse("only %s and %% are listed in its format")
        if found[0] == "%%" or not found[0].startswith("%"):
            pieces.append(literal(found[0].replace("%%", "%")))
            continue
        if (place := int(found[1] or place + 1)) >= len(call):
            raise Refuse("its format needs more arguments")
        pieces.append(printed(call[place]))
    return Value(fill("concat({*})", *pieces or ["''"]), TEXT)


function("length, char_length, character_length", {"text -> integer": "length({0})"}, "$(city)")
for _name, _factor in {"octet_length": "", "bit_length": " * 8"}.items():
    function(
        _name,
        {"string": lambda c, by=_factor: Value(f"strlen({_in_bytes(c)}){by}", INTEGER)},
        "$(city), $(city::char(9))",
    )


def _in_bytes(call: Call) -> str:
    return printed(call[0]) if call.name == "octet_length" else call[0].sql


function("lower", {"text -> text": "lower({0})"}, "$(city), $('İΣ')")
function(
    "upper",
    {
        "text": lambda c: _once(
            f"CASE WHEN contains({{0}}, 'ß') THEN {upper('{0}')} ELSE upper({{0}}) END", c
        )
    },
    "$(city), $('Straße')",
)


@rule("initcap", "text", "$(path), $(note), $('élan ßa 2nd')")
def _initcap(call: Call) -> Value:
    words = fill("regexp_extract_all({0}, {1})", call[0], literal(r"[\pL\p{Nd}]+|[^\pL\p{Nd}]+"))
    first = "CASE WHEN starts_with(word, 'ß') THEN 'ß' ELSE upper(left(word, 1)) END"
    changed = f"list_transform({words}, lambda word: {first} || lower(substring(word, 2)))"
    return Value(f"array_to_string({changed}, '')", TEXT)


for _name, _side in {"btrim, trim": "BOTH", "ltrim": "LEADING", "rtrim": "TRAILING"}.items():
    _own = _name[-5:].strip()
    _rules = {"text -> text": f"{_own}({{0}}, ' ')", "text, text -> text": f"{_own}({{0}}, {{1}})"}
    function(_name, _rules, "$(note), $(path, '/tx')")
    operator(f"TRIM {_side}", _rules, f"trim({_side} '/t' FROM path), trim({_side} FROM note)")
for _name in ("left", "right"):
    function(_name, {"text, int -> text": f"{_name}({{0}}, {{1}})"}, "$(city, 2), $(path, delta)")


def _substring(call: Call) -> Value:
    """Places before the first count towards the length."""
    start, length = call[1].constant, call[2].constant if len(call) > 2 else 0
    if isinstance(start, int) and isinstance(length, int) and start > 0 and length >= 0:
        return call.gives(TEXT, "substring({*})")
    first = "CASE WHEN {1} < 1 THEN 1 ELSE {1} END"
    if len(call) == 2:
        return _once(f"substring({{0}}, {first})", call)
    count = f"greatest(CAST({{1}} AS BIGINT) + {{2}} - {first}, 0) + 0 * {{2}}"
    invalid = "{2} < 0 AND {0} IS NOT NULL AND {1} IS NOT NULL"
    return _once(
        failing(invalid, "the length is negative", f"substring({{0}}, {first}, {count})"), call
    )


_PLACES = {"text, int, int?": _substring}
function(
    "substring",
    {"text, regex": first_match, "text, whole, int?": _substring},
    "$(city, 2), $(path, delta, 4), $(path, 'v[0-9]')",
)
function("substr", _PLACES, "$(city, 0, 3), $(path, delta)")
operator(
    "SUBSTRING FROM",
    {"text, regex": first_match, "text, whole": _substring},
    "substring(city FROM 2), substring(path FROM 'v[0-9]'), substring(path FROM '^/([^/]*)')",
)
operator("SUBSTRING FROM FOR", {"text, whole, int": _substring}, "substring(city FROM -1 FOR 4)")
function("strpos", {"text, text -> integer": "strpos({0}, {1})"}, "$(city, 'o'), $(city, '')")
operator("POSITION IN", {"text, text -> integer": "strpos({1}, {0})"}, "position('b' IN city)")
function("starts_with", {"text, text -> boolean": "starts_with({0}, {1})"}, "$(path, '/api')")
function(
    "replace", {"text, text, text -> text": "replace({*})"}, "$(path, '/', '::'), $(city, '', 'x')"
)
function("translate", {"text, text, text -> text": "translate({*})"}, "$(city, 'oöa', '0O')")
function("md5", {"text -> text": "md5({0})"}, "$(city)")
function("ascii", {"text -> integer": "ascii({0})"}, "$(city)")
function(
    "chr",
    {"int": partial(_once, failing("{0} = 0", "there is no character 0", "chr({0})"))},
    "$(status)",
)
function(
    "reverse",
    {"text -> text": "array_to_string(list_reverse(regexp_extract_all({0}, '(?s).')), '')"},
    "$(city)",
)
function(
    "to_hex",
    {"integral": lambda call: _hexadecimal(call[0])},
    "$(delta), $(bytes), $(-bytes)",
)


def _hexadecimal(value: Value) -> Value:
    if value.type.bits == 16:
        raise wrong_type(value)
    return Value(fill(f"lower(hex({{0:HUGEINT}} & {2**value.type.bits - 1}))", value), TEXT)


@rule("split_part", "text, text, int", "$(path, '/', 2), $(path, '/', -1), $(city, '', 1)")
def _split_part(call: Call) -> Value:
    if call[1].constant and not call[1].variable and call[2].constant:
        return call.gives(TEXT, "split_part({*})")
    whole = "CASE WHEN {1} = '' AND abs({2}) = 1 THEN {0} WHEN {1} = '' THEN left({0}, 0 * {2})"
    invalid = "{2} = 0 AND {0} || {1} IS NOT NULL"
    template = failing(
        invalid, "there is no field 0", whole + " ELSE split_part({0}, {1}, {2}) END"
    )
    return _once(template, call)


def _bounded(size: str) -> str:
    """The count, or a failure. Around the call that would be too late for a constant."""
    return failing(f"{size} > {_LONGEST}", f"{LIMIT}text of over {_LONGEST:,} characters", "{1}")


function(
    "repeat",
    {"text, int": partial(_once, "repeat({0}, " + _bounded("length({0}) * {1}") + ")")},
    "$(city, delta)",
)


def _padded(call: Call) -> Value:
    call = call if len(call) == 3 else call.on(*call, known(" "))
    count = _bounded("{1}")
    cut = "left({0}, CASE WHEN {1} < 0 THEN 0 ELSE {1} END)"
    template = (
        f"CASE WHEN {{2}} = '' THEN {cut} ELSE {call.name}({{0}}, CAST({count} AS INTEGER), "
        f"{{2}}) END"
    )
    return _once(template, call)


function(
    "lpad, rpad",
    {"text, int, text?": _padded},
    "$(city, 6), $(id::text, delta, '0x'), $(city, 3, '')",
)
