"""Strings. ClickHouse counts bytes and changes the case of ASCII alone, unless a name says UTF8."""

import re
from functools import partial
from string import ascii_lowercase, ascii_uppercase

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import TEXT
from planner.frontend.sql.binding.values import (
    LIMIT,
    Refuse,
    Value,
    failing,
    fill,
    known,
    literal,
    once,
    operand,
)
from planner.frontend.sql.clickhouse.coercion import unified
from planner.frontend.sql.clickhouse.formats import as_text
from planner.frontend.sql.clickhouse.table import function, operator, rule
from planner.frontend.sql.clickhouse.types import COUNT, DIGEST, TEST, array

_LOWER = f"translate({{0}}, '{ascii_uppercase}', '{ascii_lowercase}')"
_REVERSED = "array_to_string(list_reverse(string_split({0}, '')), '')"
_UPPER = f"translate({{0}}, '{ascii_lowercase}', '{ascii_uppercase}')"

function(
    "length, OCTET_LENGTH",
    {
        "text -> count": "strlen({0})",
        "array -> count": "len({0})",
        "map -> count": "cardinality({0})",
    },
    "$(city), $(tags), $(attrs)",
)
function("lengthUTF8, char_length, character_length", {"text -> count": "length({0})"}, "$(city)")
function("empty", {"text -> test": "{0} = ''", "array -> test": "len({0}) = 0"}, "$(note), $(tags)")
function(
    "notEmpty", {"text -> test": "{0} <> ''", "array -> test": "len({0}) > 0"}, "$(note), $(tags)"
)
function("lower, lcase", {"text -> String": _LOWER}, "$(city)")
function("upper, ucase", {"text -> String": _UPPER}, "$(city)")
function("lowerUTF8", {"text -> String": "lower({0})"}, "$(city)")
function("upperUTF8", {"text -> String": "upper(replace({0}, 'ß', 'SS'))"}, "$(city)")
function(
    "reverse",
    {
        "array -> $0": "list_reverse({0})",
        "text -> String": failing(
            "strlen({0}) > length({0})", f"{LIMIT}bytes that are no text", _REVERSED
        ),
    },
    "$(tags), $(path)",
)
function(
    "reverseUTF8",
    {"text -> String": _REVERSED},
    "$(city)",
)
function("repeat", {"text, n -> String": "repeat({0}, {1})"}, "$(city, 2)")
function("startsWith", {"text, text -> test": "starts_with({0}, {1})"}, "$(path, '/api')")
function("endsWith", {"text, text -> test": "suffix({0}, {1})"}, "$(path, 'list')")
function(
    "replaceAll, replace",
    {"text, text, text -> String": "replace({0}, {1}, {2})"},
    "$(path, '/', '.'), $(path, '', 'x')",
)
function(
    "replaceOne",
    {
        "text, text, text -> String": (
            "CASE WHEN strpos({0}, {1}) = 0 OR {1} = '' THEN {0} || left({2}, 0) "
            "ELSE left({0}, strpos({0}, {1}) - 1) || {2} || substr({0}, strpos({0}, "
            "{1}) + length({1})) END"
        )
    },
    "$(path, '/', '.')",
)
function(
    "countSubstrings",
    {
        "text, text -> count": (
            "(strlen({0}) - strlen(replace({0}, {1}, ''))) // greatest(strlen({1}), 1)"
        )
    },
    "$(path, '/')",
)


def _hex(call: Call) -> Value:
    """Of an integer, whole bytes without leading zeros."""
    digits = call.fill(f"hex(CAST({{0:HUGEINT}} & {2 ** call[0].type.bits - 1} AS UBIGINT))")
    return Value(once("repeat('0', length({0}) % 2) || {0}", digits), TEXT)


function(
    "hex",
    {"text -> String": "hex({0})", "int": _hex, "digest -> String": "upper({0})"},
    "$(city), $(status), $(delta)",
)
function(
    "MD5", {"text": lambda call: call.gives(DIGEST, "md5({0})")}, "hex($(city))", repeatable=False
)
function(
    "SHA256",
    {"text": lambda call: call.gives(DIGEST, "sha256({0})")},
    "lower(hex($(note)))",
    repeatable=False,
)
function("ascii", {"text -> Int32": "CAST('0x0' || left(hex({0}), 2) AS INTEGER)"}, "$(city)")
function("space", {"n -> String": "repeat(' ', {0})"}, "$(2)")
function(
    "initcap",
    {
        "text": lambda call: call.gives(
            TEXT,
            "array_to_string(list_transform(regexp_extract_all({0}, "
            "'[A-Za-z0-9]+|[^A-Za-z0-9]+'), lambda word: {first} || {rest}), '')",
            first=fill(_UPPER, "left(word, 1)"),
            rest=fill(_LOWER, "substr(word, 2)"),
        )
    },
    "$(path), $(city)",
)
function("base64Encode", {"text -> String": "to_base64(encode({0}))"}, "$(city)")


def concatenated(call: Call) -> Value:
    values, type_ = unified(call.arguments)
    return Value(fill("list_concat({*})", *values), type_)


def _joined(call: Call) -> Value:
    texts = [as_text(value) for value in call]
    if all(isinstance(v.constant, str) and not v.variable for v in call):
        return known("".join(str(text.constant) for text in texts))
    return Value(" || ".join(operand(text.sql) for text in texts), TEXT)


function(
    "concat",
    {"scalar...": _joined, "array, array...": concatenated},
    "$(city, '-', note), $(status, d, latency), $(tags, ['x'])",
)
operator("||", {"scalar, scalar": _joined, "array, array": concatenated}, "city || ':' || note")


@rule("concatWithSeparator, concat_ws", "word, scalar...", "$('-', city, note, status)")
def _joined_by(call: Call) -> Value:
    return _joined(
        call.on(*[part for value in call.arguments[1:] for part in (call[0], value)][1:])
    )


@rule(
    "format",
    "word, scalar...",
    "$('{} in {}', status, city), $('{1}{0}{{}}', id, path)",
    drawn=("format('{{}} and {{}}', {scalar}, {scalar})",),
    repeatable=False,
)
def _format(call: Call) -> Value:
    pattern, parts, following = call.constant(0), [], iter(range(len(call)))
    pieces = re.findall(r"\{\{|\}\}|\{\d*\}|[^{}]+|.", pattern)
    if "{}" in pieces and re.search(r"\{\d", pattern):
        raise Refuse("it mixes {} with {0}")
    for piece in pieces:
        is_hole = re.fullmatch(r"\{(\d*)\}", piece)
        place = 1 + int(is_hole[1] or next(following, len(call))) if is_hole else 0
        if (piece in "{}" and not is_hole) or place >= len(call):
            raise Refuse("its braces do not match its arguments")
        parts.append(call[place] if place else known(piece[0] if piece in ("{{", "}}") else piece))
    nothing = [Value(fill("left({0}, 0)", as_text(v)), TEXT) for v in call if v.type.nullable]
    return _joined(call.on(known(""), *parts, *nothing))


def _bounds(call: Call, size: str) -> tuple[str, str]:
    """The first and the last place of a substring, as templates. A negative one counts from the
    end."""
    start, count = call[1].constant, call.constant(2)
    if isinstance(start, int):
        first = str(start) if start > 0 else f"{size} + {start + 1 if start else 1}"
    else:
        first = (
            f"CASE WHEN {{1}} > 0 THEN {{1}} WHEN {{1}} < 0 THEN {size} + {{1}} + 1 "
            f"WHEN {{1}} = 0 THEN {size} + 1 END"
        )
    ahead, back = f"({first}) + {{2}} - 1", f"{size} + {{2}}"
    if len(call) == 2:
        return first, size
    if isinstance(count, int):
        return first, (
            str(start + count - 1) if isinstance(start, int) and start > 0 else ahead
        ) if count >= 0 else back
    return first, f"CASE WHEN {{2}} < 0 THEN {back} ELSE {ahead} END"


def sliced(call: Call, whole: str, size: str) -> str:
    first, last = _bounds(call, size)
    first, last = (
        end if end.isdecimal() else f"(abs({end} - {low}) + {end} + {low}) // 2"
        for end, low in ((first, 1), (last, 0))
    )
    return once(
        f"array_slice({whole}, {first}, {last})",
        call[0],
        *(fill("{0:BIGINT}", v) for v in call.arguments[1:]),
    )


def _substring(call: Call, *, in_bytes: bool) -> Value:
    """Where a character is cut in two, ClickHouse gives what is no text, and this fails."""
    if call[1].constant == 0:
        raise Refuse("places in text start at 1")
    if not in_bytes:
        return Value(sliced(call, "{0}", "length({0})"), TEXT)
    return Value(f"decode({sliced(call, 'encode({0})', 'strlen({0})')})", TEXT)


def _end(call: Call, *, in_bytes: bool) -> Value:
    count, one = call.constant(1), known(1)
    if call.name.startswith("left"):
        return _substring(call.on(call[0], one, call[1]), in_bytes=in_bytes)
    return _substring(
        call.on(call[0], known(-count if count >= 0 else 1 - count)), in_bytes=in_bytes
    )


_IN_BYTES = partial(_substring, in_bytes=True)
function(
    "substring, substr, mid",
    {"label, index, index?; label, int, int?": _IN_BYTES},
    "$(path, 2, 3), $(path, -4), $(path, 2, -2), $(path, delta, level)",
    drawn=("substring({label}, {index}, {index})", "substring(path, delta, level)"),
    repeatable=False,
)
operator("SUBSTRING FROM", {"label, index": _IN_BYTES}, "substring(path FROM 2)")
operator("SUBSTRING FROM FOR", {"label, index, index": _IN_BYTES}, "substring(path FROM 2 FOR 3)")
function(
    "substringUTF8",
    {"text, index, index?": partial(_substring, in_bytes=False)},
    "$(city, 2, 4), $(city, -2)",
)
for _name in ("left", "right"):
    function(_name, {"text, index": partial(_end, in_bytes=True)}, "$(path, 3), $(path, -3)")
    function(
        f"{_name}UTF8", {"text, index": partial(_end, in_bytes=False)}, "$(city, 2), $(city, -1)"
    )


def _position(fold: str, size: str, call: Call) -> Value:
    found = f"strpos({fold.replace('{0}', '{0}')}, {fold.replace('{0}', '{1}')})"
    if size == "length":
        return call.gives(COUNT, found)
    sql = f"CASE WHEN {found} = 0 THEN 0 ELSE strlen(left({{0}}, {found} - 1)) + 1 END"
    return call.gives(COUNT, sql)


for _names, _fold, _size in (
    ("position", "{0}", "strlen"),
    ("positionCaseInsensitive, instr", _LOWER, "strlen"),
    ("positionUTF8", "{0}", "length"),
    ("positionCaseInsensitiveUTF8", "lower({0})", "length"),
):
    function(
        _names,
        {"label, text": partial(_position, _fold, _size)},
        "$(path, 'api'), $(city || 'x', 'x'), $(city, '')",
    )
operator(
    "POSITION IN",
    {"text, text": lambda call: _position("{0}", "strlen", call.on(call[1], call[0]))},
    "position('/' IN url)",
)
function(
    "locate",
    {"text, text": lambda call: _position("{0}", "strlen", call.on(call[1], call[0]))},
    "$('/', url)",
)
for _name, _fold in (("multiSearchAny", "{0}"), ("multiSearchAnyCaseInsensitive", _LOWER)):
    function(
        _name,
        {
            "text, words -> test": (
                f"CASE WHEN {{0}} IS NOT NULL THEN len(list_filter({{1}}, "
                f"lambda needle: contains({_fold}, {_fold.replace('{0}', 'needle')}))) > 0 END"
            )
        },
        "$(path, ['API', 'list'])",
    )


def _has_token(flags: str, call: Call) -> Value:
    if not re.fullmatch("[A-Za-z0-9]+", token := call.constant(1)):
        raise Refuse("its token must be letters and digits")
    edge = r"[\x00-/:-@\[-`{-\x7f]"
    return call.gives(
        TEST,
        "regexp_matches({0}, {pattern})",
        pattern=literal(f"{flags}(^|{edge}){token}($|{edge})"),
    )


function("hasToken", {"text, word": partial(_has_token, "")}, "$(path, 'api')")
function("hasTokenCaseInsensitive", {"text, word": partial(_has_token, "(?i)")}, "$(path, 'api')")


def _trimmed(own: str, call: Call) -> Value:
    if not call.constant(1, " ").isascii():
        raise Refuse("it is listed only for ASCII characters")
    return call.gives(
        TEXT, f"{own}({{0}}, {{characters}})", characters=literal(call.constant(1, " "))
    )


for _names, _side, _own in (
    ("trimBoth, trim", "BOTH", "trim"),
    ("trimLeft, ltrim", "LEADING", "ltrim"),
    ("trimRight, rtrim", "TRAILING", "rtrim"),
):
    function(_names, {"text, word?": partial(_trimmed, _own)}, "$(note)")
    operator(
        f"TRIM {_side}", {"text, word": partial(_trimmed, _own)}, f"trim({_side} '/t' FROM path)"
    )


def _padded(is_left: bool, call: Call) -> Value:
    count, pad, in_bytes = call.constant(1), call.constant(2, " ") or " ", "UTF8" not in call.name
    if (in_bytes and not pad.isascii()) or count > 10**6:
        raise Refuse("it is listed for an ASCII pad, up to a million long")
    kept = _substring(call.on(call[0], known(1), call[1]), in_bytes=in_bytes)
    missing = f"{count} - {'strlen' if in_bytes else 'length'}({{0}})"
    filler = f"left(repeat({{1}}, {count}), {missing})"
    return Value(
        once(f"{filler} || {{0}}" if is_left else f"{{0}} || {filler}", kept, literal(pad)), TEXT
    )


function(
    "leftPad, lpad, leftPadUTF8",
    {"text, n, word?": partial(_padded, True)},
    "$(toString(id), 3, '0'), $(path, 5)",
)
function(
    "rightPad, rpad, rightPadUTF8",
    {"text, n, word?": partial(_padded, False)},
    "$(toString(id), 4, 'ab')",
)


def _split(call: Call) -> Value:
    if call[1].type.nullable or not call.constant(0):
        raise Refuse("it needs a separator, and text that is not Nullable")
    return call.gives(array(TEXT), "string_split({1}, {0})")


function("splitByChar", {"char, text": _split}, "$('/', path)")
function("splitByString", {"word, text": _split}, "$('/v', path)")


@rule("substringIndex, SUBSTRING_INDEX", "text, char, index", "$(path, '/', 2), $(ip, '.', -1)")
def _substring_index(call: Call) -> Value:
    ends = f"1, {count}" if (count := call.constant(2)) >= 0 else f"{count}, -1"
    return call.gives(
        TEXT,
        f"CASE WHEN {{0}} IS NOT NULL THEN "
        f"coalesce(array_to_string(array_slice(string_split({{0}}, {{1}}), {ends}), {{1}}), "
        "'') END",
    )
