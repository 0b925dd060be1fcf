"""The operators and functions of json and jsonb."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import BOOL, TEXT, Kind, Type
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
from planner.frontend.sql.postgres.coercion import typed
from planner.frontend.sql.postgres.comparisons import joined
from planner.frontend.sql.postgres.documents import (
    NUMBER_TYPES,
    Step,
    in_lower_hex,
    is_scalar,
    marked,
    part,
    part_type,
    step_of,
    text_of,
    unless_null,
    unmarked,
)
from planner.frontend.sql.postgres.literals import jsonb_text, key_order, parse_json
from planner.frontend.sql.postgres.printing import printed
from planner.frontend.sql.postgres.table import function, operator
from planner.frontend.sql.postgres.types import INTEGER, JSON, JSONB, plain, wrong_type


def _key(value: Value) -> str | int:
    is_text = value.kind in (Kind.LITERAL, Kind.TEXT) and not value.variable
    if isinstance(key := value.constant, str | int) and (is_text or plain(value.type) == INTEGER):
        return key
    raise Refuse("its key must be text or an integer that is written out")


def _arrow(call: Call, *, as_text: bool) -> Value:
    if call[1].kind is Kind.TEXT and call[1].constant is None:
        cause = f"{LIMIT}a key that is empty or *"
        key = Value(once(failing("{0} IN ('', '*')", cause, "{0}"), call[1]), TEXT)
        step = replace(step_of(call[0]), last=key)
        return text_of(step) if as_text else part(step, of_scalars=False)
    step = step_of(call[0]).to(_key(call[1]))
    found = part(step)
    return text_of(step_of(found)) if as_text else found


def _along(document: Value, keys: Sequence[Value], *, as_text: bool) -> Value:
    """In a path a number is a place in an array, or else a key of an object."""
    steps = [step_of(document)]
    for key in map(_key, keys):
        own = [key, int(key)] if re.fullmatch(r"-?\d{1,9}", str(key)) else [key]
        steps = [step.to(reading) for step in steps for reading in own]
        if len(steps) > 8:
            raise Refuse("a path is listed with at most three numbers")
    found = [text_of(step) if as_text else part(step, of_scalars=False) for step in steps]
    return found[0] if len(found) == 1 else Value(fill("coalesce({*})", *found), found[0].type)


def _written(listed: Value) -> Sequence[Value]:
    if listed.items is None:
        raise Refuse("its keys must be written out")
    return listed.items


for _arrow_sign, _path_sign, _as_text in (("->", "#>", False), ("->>", "#>>", True)):
    operator(
        _arrow_sign,
        {"document, key": partial(_arrow, as_text=_as_text)},
        ", ".join(f"props {_arrow_sign} {key}" for key in ("'os'", "'n'", "'a'", "'b'", "-1")),
        f"props {_arrow_sign} (CASE WHEN ok THEN 'os' ELSE 'a' END)",
        f"props -> 'b' {_arrow_sign} 'x', props -> 'n' {_arrow_sign} 0",
        f"""'{{"aa": [1.50, "#1, 2"], "b": 1e2}}'::jsonb {_arrow_sign} 'aa'""",
    )
    operator(
        _path_sign,
        {"document, path": lambda c, t=_as_text: _along(c[0], _written(c[1]), as_text=t)},
        f"props {_path_sign} '{{b,x}}', props {_path_sign} ARRAY['a', '1']",
    )
    for _type in ("jsonb", "json")[: 1 + _as_text]:
        function(
            f"{_type}_extract_path" + "_text" * _as_text,
            {f"{_type}, word...": lambda c, t=_as_text: _along(c[0], c.arguments[1:], as_text=t)},
            f"$(props::{_type}, 'b', 'x')",
        )


def _has_element(step: Step, wanted: Any, depth: int) -> str:
    name = f"json{depth}"
    test = _contains(Step(Value(name, step.root.type)), wanted, depth + 1)
    elements = f"json_extract({step.call('json_extract')}, '$[*]')"
    return f"len(list_filter({elements}, lambda {name}: {test})) > 0"


def _contains(step: Step, wanted: Any, depth: int = 0) -> str:
    if isinstance(wanted, dict):
        kind, tests = "OBJECT", [_contains(step.to(key), wanted[key], depth) for key in wanted]
    elif isinstance(wanted, list):
        kind, tests = "ARRAY", [_has_element(step, inner, depth) for inner in wanted]
    else:
        return is_scalar(step, wanted)
    return joined("AND", [f"{step.call('json_type')} = '{kind}'", *tests])


def contains(document: Value, other: Value) -> Value:
    """At the top, an array also contains each of its scalars."""
    other, step = typed(other, JSONB), step_of(document)
    if {document.type.name, other.type.name} != {JSONB.name} or other.constant is None:
        raise Refuse("it is listed for a jsonb that contains one that is written out")
    wanted = parse_json(str(other.constant))
    tests = [_contains(step, wanted)]
    tests += [] if isinstance(wanted, dict | list) else [_has_element(step, wanted, 0)]
    return Value(unless_null(step, joined("OR", tests)), BOOL)


def _has_keys(word: str, document: Value, keys: Sequence[Value]) -> Value:
    step, tests = step_of(document), []
    for key in map(_key, keys):
        ways = [step.to(key).call("json_exists"), is_scalar(step, key), _has_element(step, key, 0)]
        tests.append(f"({joined('OR', ways)}) IS TRUE")
    return Value(unless_null(step, joined(word, tests or [str(word == "AND")])), BOOL)


operator(
    "?",
    {"typed_jsonb, word": lambda c: _has_keys("OR", c[0], [c[1]])},
    "props ? 'os', props -> 'a' ? 'x'",
)
function("jsonb_exists", {"jsonb, word": lambda c: _has_keys("OR", c[0], [c[1]])}, "$(props, 'n')")
for _sign, _word in {"?|": "OR", "?&": "AND"}.items():
    operator(
        _sign,
        {"typed_jsonb, path": lambda call, word=_word: _has_keys(word, call[0], _written(call[1]))},
        f"props {_sign} ARRAY['os', 'a']",
    )


def _type_of(call: Call) -> Value:
    named = "WHEN {0} = 'VARCHAR' THEN 'string' ELSE lower({0})"
    template = f"CASE WHEN {{0}} IN {NUMBER_TYPES} THEN 'number' {named} END"
    return Value(once(template, step_of(call[0]).call("json_type")), TEXT)


def _of_kind(step: Step, kind: str, sql: str) -> str:
    return failing(f"{step.call('json_type')} <> '{kind}'", f"the JSON is no {kind.lower()}", sql)


def _array_length(call: Call) -> Value:
    step = step_of(call[0])
    return Value(_of_kind(step, "ARRAY", step.call("json_array_length")), INTEGER)


for _type in ("json", "jsonb"):
    function(f"{_type}_typeof", {_type: _type_of}, f"$(props::{_type} -> 'n'), $(props::{_type})")
    function(
        f"{_type}_array_length",
        {_type: _array_length},
        f"$(props::{_type} -> 'a')",
        drawn=(f"{_type}_array_length(props::{_type} -> 'a')",),
        repeatable=False,
    )


def members(document: Value, kind: str, *, as_text: bool) -> Value:
    """A list of the elements of an ARRAY, or of the values of an OBJECT."""
    step = step_of(document)
    every = literal(
        step.spelled("#")[1:-1].replace("''", "'") + ("[*]" if kind == "ARRAY" else ".*")
    )
    one = Value(f"CAST({unmarked('member')} AS JSON)", part_type(step.root).type)
    one = text_of(Step(one)) if as_text else one
    listed = f"list_transform(json_extract({marked(step.root)}, {every}), lambda member: {one.sql})"
    return Value(_of_kind(step, kind, listed), Type(Kind.ARRAY, parts=(one.type,)))


def keys_of(document: Value) -> Value:
    step = step_of(document)
    if not step.root.type.signed and step.root.type.name == JSONB.name:
        raise Refuse("the order of its keys is known only in a jsonb column")
    return Value(_of_kind(step, "OBJECT", step.call("json_keys")), Type(Kind.ARRAY, parts=(TEXT,)))


def as_json(value: Value, type_: Type) -> str:
    """Its text in a document of that type. It is NULL for NULL."""
    match value.kind:
        case Kind.JSON if value.type.name == JSONB.name or type_ == JSON:
            return printed(value)
        case Kind.INT | Kind.DECIMAL | Kind.NULL | Kind.UNKNOWN:
            return printed(value)
        case Kind.BOOL:
            return fill("{0:TEXT}", value)
        case Kind.FLOAT:
            cause = f"{LIMIT}a float that prints with an exponent, or as a word, in JSON"
            # A jsonb holds a numeric, which has no -0.
            text = "{0}" if type_ == JSON else "regexp_replace({0}, '^-0$', '0')"
            return once(failing("regexp_matches({0}, '[a-z]')", cause, text), printed(value))
        case Kind.TIMESTAMP | Kind.INSTANT:
            offset = "+00:00" * (value.kind is Kind.INSTANT)
            return fill(f"""'"' || replace({{0:TEXT}}, ' ', 'T') || '{offset}"'""", value)
        case Kind.ARRAY:
            one = as_json(Value("as_json", value.type.parts[0]), type_)
            listed = f"list_transform({value.sql}, lambda as_json: coalesce({one}, 'null'))"
            return f"'[' || array_to_string({listed}, '{',' if type_ == JSON else ', '}') || ']'"
        case Kind.JSON:
            raise wrong_type(value)
        case _:
            return in_lower_hex(f"CAST(to_json({printed(value)}) AS TEXT)")


def _member(value: Value, type_: Type) -> str:
    return f"coalesce({as_json(value, type_)}, 'null')"


def _built(ends: str, members: Sequence[str], type_: Type) -> Value:
    inside = " || ', ' || ".join(members) or "''"
    return Value(f"CAST('{ends[0]}' || {inside} || '{ends[1]}' AS JSON)", type_)


def _build_object(type_: Type, call: Call) -> Value:
    pairs = [
        (str(k.constant), v) for k, v in zip(call.arguments[::2], call.arguments[1::2], strict=True)
    ]
    if type_ == JSONB:
        pairs = sorted(dict(pairs).items(), key=lambda pair: key_order(pair[0]))
    colon = ": " if type_ == JSONB else " : "
    written = [f"{known(jsonb_text(k) + colon).sql} || {_member(v, type_)}" for k, v in pairs]
    return _built("{}", written, type_)


_MEMBERS = "price, 'b', note, 'tz', tz, 'c', nums, 'ok', ok, 'p', props"
for _made in (JSON, JSONB):
    function(
        f"{_made.name}_build_object",
        {"(word, any)...": partial(_build_object, _made)},
        f"$('aa', {_MEMBERS})",
        strict=False,
    )
    function(
        f"{_made.name}_build_array",
        {"any...": lambda c, t=_made: _built("[]", [_member(v, t) for v in c], t)},
        f"$({_MEMBERS})",
        strict=False,
    )
    function(
        f"to_{_made.name}",
        {"typed": lambda c, t=_made: Value(f"CAST({as_json(c[0], t)} AS JSON)", t)},
        "$(note), $(latency), $(ts3), $(tags), $(d), $(chr(27))",
        "$(-latency)",
    )
