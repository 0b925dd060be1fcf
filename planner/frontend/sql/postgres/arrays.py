"""Arrays of one dimension, whose first element is number 1."""

from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import BOOL, TEXT, Kind
from planner.frontend.sql.binding.values import NOTHING, Refuse, Value, bound, fill, once
from planner.frontend.sql.postgres.coercion import UNTYPED, common, exactly, typed, unified
from planner.frontend.sql.postgres.documents import part, step_of
from planner.frontend.sql.postgres.json import contains
from planner.frontend.sql.postgres.literals import listed
from planner.frontend.sql.postgres.printing import printed
from planner.frontend.sql.postgres.table import function, operator, operator_rule, rule
from planner.frontend.sql.postgres.types import INTEGER, JSONB, array, plain, type_name, wrong_type


@operator_rule(
    "ARRAY",
    "; any...",
    "ARRAY[id, 0.5], ARRAY[city, NULL], ARRAY['a'], ARRAY[]::int[]",
    strict=False,
)
def _array(call: Call) -> Value:
    items = unified(call.arguments)
    return listed(items, array(items[0].type if items else TEXT))


@operator_rule(
    "ARRAY SUBQUERY",
    "subquery",
    "ARRAY(SELECT name FROM users u WHERE u.id < user_id ORDER BY u.id DESC)",
    repeatable=False,
)
def _of_rows(call: Call) -> Value:
    if len(columns := call[0].items or ()) != 1:
        raise Refuse("its subquery must have one column")
    return Value(f"ARRAY{call[0].constant}", array(columns[0].type))


def _element(call: Call) -> Value:
    return call.gives(call[0].type.parts[0], "list_extract({0}, greatest({1:BIGINT}, 0))")


def _subscript(call: Call) -> Value:
    return part(step_of(call[0]).to(call.constant(1)), of_scalars=False)


operator(
    "x[i]",
    {"array, int": _element, "typed_jsonb, word": _subscript},
    "nums[1], tags[level], nums[-1], props['os']",
    drawn=("({array})[{int}]",),
    repeatable=False,
)


@operator_rule(
    "x[i:j]",
    "array, any, any",
    "nums[2:3], nums[:2], tags[2:], nums[-1:1], nums[3:2]",
    drawn=("({array})[{index}:{index}]",),
    repeatable=False,
    strict=False,
)
def _slice(call: Call) -> Value:
    ends = []
    for end, absent, least in ((call[1], "1", 1), (call[2], str(2**31), 0)):
        template = f"CASE WHEN {{0}} < {least} THEN {least} ELSE {{0}} END"
        ends.append(absent if end is NOTHING else once(template, exactly(end, INTEGER)))
    return Value(fill("list_slice({*})", call[0], *ends), plain(call[0].type))


function("cardinality", {"array -> integer": "len({0})"}, "$(nums)")
function(
    "array_length, array_upper",
    {"array, int -> integer": "CASE WHEN {1} = 1 THEN nullif(len({0}), 0) END"},
    "$(nums, 1), $(tags, 2)",
)
function(
    "array_lower",
    {"array, int -> integer": "CASE WHEN {1} = 1 AND len({0}) > 0 THEN 1 END"},
    "$(nums, 1)",
)


def _with_element(whole: Value, *elements: Value) -> list[Value]:
    type_ = common([Value("", whole.type.parts[0]), *elements])
    return [exactly(whole, array(type_)), *(exactly(element, type_) for element in elements)]


def _changed(template: str, call: Call) -> Value:
    whole, *elements = _with_element(*call)
    return Value(bound(template, whole, *elements), whole.type)


def concatenated(left: Value, right: Value) -> Value:
    """A NULL array is passed over."""
    left, right = typed(left, right.type), typed(right, left.type)
    sides = [v if v.kind is Kind.ARRAY else listed([v], array(v.type)) for v in (left, right)]
    sides = unified(sides)
    template = "CASE WHEN {0} IS NOT NULL OR {1} IS NOT NULL THEN list_concat({0}, {1}) END"
    return Value(once(template, *sides), sides[0].type)


_APPENDED = partial(_changed, "list_concat({0}, [{1}])")
_PREPENDED = partial(_changed, "list_concat([{1}], {0})")
function("array_append", {"array, any": _APPENDED}, "$(nums, user_id)", strict=False)
function(
    "array_prepend",
    {"any, array": lambda c: _PREPENDED(c.on(c[1], c[0]))},
    "$('z', tags)",
    strict=False,
)
function("array_cat", {"array, array": lambda c: concatenated(*c)}, "$(nums, nums)", strict=False)
function(
    "array_remove",
    {"array, any": partial(_changed, "list_filter({0}, lambda kept: kept IS DISTINCT FROM {1})")},
    "$(nums, 2), $(ARRAY[note, city], NULL)",
    strict=False,
)


@rule("array_position", "array, any", "$(nums, 2), $(ARRAY['Lima', 'Oslo'], city)", strict=False)
def _position(call: Call) -> Value:
    return Value(fill("list_position({0}, {1})", *_with_element(*call)), INTEGER)


@rule("array_to_string", "array, word, word?", "$(nums, '-'), $(ARRAY[note, city], ', ', '*')")
def _to_string(call: Call) -> Value:
    one = printed(Value("joined", call[0].type.parts[0]))
    one = fill("coalesce({0}, {1})", one, call[2]) if len(call) > 2 else one
    texts = "list_aggr(list_transform({0}, lambda joined: {2}), 'string_agg', {1})"
    return Value(
        fill(f"CASE WHEN {{0}} IS NOT NULL THEN coalesce({texts}, '') END", call[0], call[1], one),
        TEXT,
    )


@rule("string_to_array", "text, word", "$(path, '/'), $(city, ''), $(note, 'e')")
def split(call: Call) -> Value:
    parts = "string_split({0}, {1})" if call.constant(1) else "[{0}]"
    template = f"CASE WHEN {{0}} = '' THEN CAST([] AS TEXT[]) WHEN {{0}} <> '' THEN {parts} END"
    return Value(once(template, *call), array(TEXT))


def _of_both(template: str, left: Value, right: Value) -> Value:
    left, right = typed(left, right.type), typed(right, left.type)
    if Kind.UNKNOWN in (left.kind, right.kind):
        return Value(once(template, left, right), BOOL)
    if left.kind is not Kind.ARRAY or type_name(left.type) != type_name(right.type):
        raise wrong_type(left, right)
    return Value(once(template, *unified([left, right])), BOOL)


def _contains(whole: Value, other: Value) -> Value:
    """A NULL element is contained in nothing."""
    if whole.kind in UNTYPED and other.kind in UNTYPED:
        raise wrong_type(whole, other)
    is_text = isinstance(other.constant, str) and whole.kind is Kind.UNKNOWN
    if whole.kind is Kind.JSON or is_text:
        return contains(Value(whole.sql, JSONB) if is_text else whole, other)
    return _of_both(
        "list_has_all({0}, {1}) AND (list_count({1}) = len({1}) OR {0} IS NULL)", whole, other
    )


_DOCUMENTS = (
    '{"os": "ios"}',
    '{"n": 1.0}',
    '{"a": [3, 1]}',
    '{"b": {}}',
    "[5]",
    "4",
    '{"os": null}',
)
operator(
    "@>",
    {"array, any; typed_jsonb, any; any, any": lambda call: _contains(*call)},
    "nums @> ARRAY[2], tags @> '{a,b}', nums @> ARRAY[user_id]",
    ", ".join(f"props @> '{document}'" for document in _DOCUMENTS),
    drawn=tuple("{jsonb} @> '" + d.replace("{", "{{").replace("}", "}}") + "'" for d in _DOCUMENTS),
    strict=False,
)
operator(
    "<@",
    {"any, array; any, any": lambda call: _contains(call[1], call[0])},
    """nums <@ ARRAY[1, 7], '{"t": true}' <@ props""",
    strict=False,
)
operator(
    "&&",
    {"array, any; any, any": lambda call: _of_both("list_has_any({0}, {1})", *call)},
    "nums && ARRAY[2, user_id], tags && '{a}'",
    strict=False,
)
