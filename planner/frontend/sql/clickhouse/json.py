"""JSON in a string. What is missing, of another type or no JSON at all gives a default."""

import re
from dataclasses import replace
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import DOUBLE, TEXT, Finite, Kind, Type, held
from planner.frontend.sql.binding.values import Refuse, Value, fill, known, literal, once
from planner.frontend.sql.clickhouse.coercion import or_default
from planner.frontend.sql.clickhouse.conversions import parsed
from planner.frontend.sql.clickhouse.table import function, rule
from planner.frontend.sql.clickhouse.types import COUNT, TEST, array, read_type, type_name

_MEMBERS = (
    "CASE json_type({0}) WHEN 'OBJECT' THEN json_extract({0}, '$.*') ELSE json_extract({0}, "
    "'$[*]') END"
)
_NEEDLESS = literal(r'("(?:[^"\\]|\\.)*")|[.]0\b')
_RAW = rf"regexp_replace(CAST(json_extract({{0}}, '$') AS TEXT), {_NEEDLESS}, '\1', 'g')"
"""Without spaces, and with whole floats as integers."""
_SCALAR = "json_extract_string({0}, '$')"


def _found(call: Call) -> str:
    """The JSON at the call's path, or NULL."""
    sql = call.fill("TRY_CAST({0} AS JSON)")
    for step in (value.constant for value in call.arguments[1:]):
        if isinstance(step, int):
            sql = f"list_extract({once(_MEMBERS, sql)}, {step})"
        elif not step or re.search(r'["\\*]', str(step)):
            raise Refuse(f"the key {step!r:.40} is not listed")
        else:
            sql = fill("json_extract({0}, {1})", sql, literal(f'$."{step}"'))
    return sql


def _typed(json: str, to: Type, *, truths: bool = True) -> str:
    """JSON as a value, or NULL. With `truths`, true and false are numbers."""
    match to.kind:
        case Kind.TEXT:
            return once(
                f"CASE json_type({{0}}) WHEN 'VARCHAR' THEN {_SCALAR} WHEN 'NULL' THEN NULL "
                f"ELSE {_RAW} END",
                json,
            )
        case Kind.INT | Kind.FLOAT:
            text = Value(_SCALAR, TEXT)
            number = f"TRY_CAST({_SCALAR} AS {held(to)})"
            real = parsed(text, DOUBLE if to.kind is Kind.INT else to.or_null(False))
            if to.kind is Kind.INT:
                real = (
                    f"coalesce({parsed(text, to.or_null(False))}, "
                    f"TRY_CAST(trunc({real}) AS {held(to)}))"
                )
            truth = f"CAST({_SCALAR} = 'true' AS {held(to)})" if truths else "NULL"
            whens = (
                f"WHEN json_type({{0}}) = 'BOOLEAN' THEN {truth} "
                f"WHEN json_type({{0}}) IN ('DOUBLE', 'VARCHAR') THEN {real}"
            )
            return once(f"CASE {whens} ELSE {number} END", json, depth=1)
        case Kind.ARRAY if not to.parts[0].parts:
            found = (
                f"list_transform(json_extract({json}, '$[*]'), "
                f"lambda one: {_typed('one', to.parts[0])})"
            )
            filled = f"list_transform({{0}}, lambda one: {or_default('one', to.parts[0])})"
            return once(f"CASE WHEN list_count({{0}}) > 0 THEN {filled} END", found)
        case _:
            raise Refuse(f"extracting {type_name(to)} is not listed")


def _given(call: Call, sql: str, type_: Type) -> Value:
    """With a default for what is not there, and NULL only for NULL."""
    sql = or_default(sql, type_)
    if not call[0].type.nullable:
        return Value(sql, type_)
    if type_.parts:
        raise Refuse("it needs text that is not Nullable")
    return Value(fill("CASE WHEN {0} IS NOT NULL THEN {1} END", call[0], sql), type_)


def _extracted(to: Type, call: Call) -> Value:
    to = replace(to, finite=Finite.IF_STORED_SO) if to.kind is Kind.FLOAT else to
    return _given(call, _typed(_found(call), to, truths=call.name == "JSONExtract"), to)


def _of_json(template: str, type_: Type, call: Call) -> Value:
    return _given(call, once(template, _found(call)), type_)


_PATHS = (
    "$(props, 'os'), $(props, 'n'), $(props, 'a', 2), $(props, 'b', 'x'), $(props, 't'), "
    "$(props, -1), $(note, 'n')"
)
_SURE = "$(props), $(props, 'a'), $(props, 'b')"
for _name, _type in (
    ("String", "String"),
    ("Int", "Int64"),
    ("UInt", "UInt64"),
    ("Float", "Float64"),
):
    function(
        f"JSONExtract{_name}", {"text; text, key...": partial(_extracted, read_type(_type))}, _PATHS
    )
for _name, _template, _result, _case in (
    ("JSONExtractBool", "regexp_full_match(CAST({0} AS TEXT), 'true|-?[1-9][0-9]*')", TEST, _PATHS),
    ("JSONExtractRaw", _RAW, TEXT, _PATHS),
    ("JSONLength", f"len({_MEMBERS})", COUNT, _PATHS),
    ("JSONExtractKeys", "json_keys({0})", array(TEXT), _SURE),
    (
        "JSONExtractArrayRaw",
        f"list_transform(json_extract({{0}}, '$[*]'), lambda one: {fill(_RAW, 'one')})",
        array(TEXT),
        _SURE,
    ),
):
    function(_name, {"text; text, key...": partial(_of_json, _template, _result)}, _case)
function("JSONHas", {"text, key...": partial(_of_json, "{0} IS NOT NULL", TEST)}, _PATHS)
function("isValidJSON", {"text -> test": "json_valid({0})"}, "$(props), $(note)")


@rule(
    "JSONExtract",
    "text, key...",
    "$(props, 'n', 'Int32'), $(props, 'os', 'Nullable(String)'), $(props, 'a', 'Array(Int64)')",
    drawn=(
        "JSONExtract(props, {key}, 'Nullable(Int32)')",
        "JSONExtract(props, {key}, 'Array(String)')",
    ),
    repeatable=False,
)
def _extracted_as(call: Call) -> Value:
    return _extracted(read_type(str(call[-1].constant)), call.on(*call.arguments[:-1]))


@rule(
    "JSON_VALUE",
    "text, word",
    "$(props, '$.os'), $(props, '$.b.x'), $(props, '$.a[0]')",
    drawn=("JSON_VALUE({text}, '$.n')", "JSON_VALUE(props, '$.a')"),
    repeatable=False,
)
def _json_value(call: Call) -> Value:
    if not re.fullmatch(r"\$(\.[A-Za-z_]\w*|\[\d+\])+", call.constant(1)):
        raise Refuse("its path may have only keys and places")
    template = (
        f"CASE json_type({{0}}) WHEN 'OBJECT' THEN '' WHEN 'ARRAY' THEN '' WHEN 'NULL' "
        f"THEN 'null' ELSE {_SCALAR} END"
    )
    return _given(call, once(template, call.fill("json_extract(TRY_CAST({0} AS JSON), {1})")), TEXT)


def _simple(pattern: str, to: Type, call: Call) -> Value:
    """These look for the first `"key":` anywhere in the text, and allow no space after it."""
    key = re.sub(r"[^\w\x80-\U0010ffff]", lambda found: f"\\x{ord(found[0]):02x}", call.constant(1))
    rest = fill("regexp_extract({0}, {1}, 1)", call[0], literal(f'(?s)"{key}":(.*)'))
    text = fill("regexp_extract({0}, {1})", rest, literal(f"^{pattern}"))
    if to.kind is Kind.TEXT:
        return _given(call, f"json_extract_string(TRY_CAST({text} AS JSON), '$')", to)
    if to.kind is Kind.BOOL:
        return Value(f"{text} <> ''", to)
    return _given(call, f"TRY_CAST(ltrim({text}, '\"') AS {held(to)})", to)


for _name, _pattern, _result in (
    ("String", r'"([^"\\]|\\.)*"', TEXT),
    ("Int", '"?[+-]?[0-9]+', read_type("Int64")),
    ("UInt", '"?[+]?[0-9]+', read_type("UInt64")),
    ("Float", r'"?[+-]?[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?', read_type("Float64")),
    ("Bool", "true", TEST),
):
    function(
        f"simpleJSONExtract{_name}, visitParamExtract{_name}",
        {"text, word": partial(_simple, _pattern, _result)},
        "$(props, 'os'), $(props, 'n'), $(props, 't'), $(props, 'x')",
    )
function(
    "simpleJSONHas, visitParamHas",
    {
        "text, word": lambda call: Value(
            fill("contains({0}, {1})", call[0], known(f'"{call.constant(1)}":')), TEST
        )
    },
    "$(props, 'os')",
)


_TYPE = (
    "CASE json_type({0}) WHEN 'OBJECT' THEN 'Object' WHEN 'ARRAY' THEN 'Array' WHEN 'VARCHAR' "
    "THEN 'String' WHEN 'BOOLEAN' THEN 'Bool' WHEN 'DOUBLE' THEN 'Double' WHEN 'BIGINT' "
    "THEN 'Int64' WHEN 'UBIGINT' THEN if(TRY_CAST({0} AS BIGINT) IS NULL, 'UInt64', "
    "'Int64') END"
)
_TYPES = read_type(
    "Enum8('Null' = 0, 'String' = 34, 'Array' = 91, 'Bool' = 98, 'Double' = 100, "
    "'Int64' = 105, 'UInt64' = 117, 'Object' = 123)"
)
function("JSONType", {"text; text, key...": partial(_of_json, _TYPE, _TYPES)}, _PATHS)
