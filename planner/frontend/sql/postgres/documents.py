"""Reads the parts of a JSON document, as the text that PostgreSQL prints for them.

DuckDB would print `1.50` as `1.5`, so while a part is taken out each number is made a string:
`"#1.50"`. Each real string gets its `#` at the end.
"""

from dataclasses import dataclass, replace
from decimal import Decimal

from planner.frontend.sql.binding.types import BOOL, TEXT, Kind
from planner.frontend.sql.binding.values import LIMIT, Refuse, Value, failing, fill, literal, once
from planner.frontend.sql.postgres.literals import parse_json, read
from planner.frontend.sql.postgres.printing import replaced
from planner.frontend.sql.postgres.types import JSONB, JSONB_PART, NUMERIC, plain, wrong_type

_INSIDE = r'(?:[^"\\]|\\.)*'
_MARK = (rf'"({_INSIDE})"|(-?\d[\d.eE+-]*)', r'"\1#\2"')
_UNMARK = (rf'"#([-\d][^"#]*)"|("{_INSIDE})#(")', r"\1\2\3")
_SPACE = (rf'(?:"{_INSIDE}"|[^",:])*[,:]', r"\0 ")
NUMBER_TYPES = "('UBIGINT', 'BIGINT', 'DOUBLE')"


@dataclass(frozen=True, slots=True)
class Step:
    """Notes where in a document a value is from, so that a chain of steps is taken as one."""

    root: Value
    path: tuple[str | int, ...] = ()
    last: Value | None = None
    """A last key that is not written out."""

    def spelled(self, mark: str = "") -> str:
        def one(key: str | int) -> str:
            if isinstance(key, int):
                return f"[{key}]"
            return '."' + key.replace("\\", "\\\\").replace('"', '\\"') + mark + '"'

        if self.last:
            key = replaced(self.last.sql, (r'["\\]', r"\\\0"))
            return f"""{replace(self, last=None).spelled(mark)} || '."' || {key} || '{mark}"'"""
        return literal("$" + "".join(map(one, self.path)))

    def call(self, name: str) -> str:
        return fill(f"{name}({{0}}, {{1}})", self.root, self.spelled())

    @property
    def plain(self) -> str:
        """Its text, where how a number or a container is spelled does not matter."""
        return self.call("json_extract_string")

    def to(self, key: str | int) -> "Step":
        if key in ("", "*"):
            raise Refuse(f"the key {key!r} is not listed")
        return Step(self.root, (*self.path, key))


def step_of(document: Value) -> Step:
    step = document.note if document.kind is Kind.JSON else None
    return step if isinstance(step, Step) and not step.last else Step(document)


def marked(document: Value) -> str:
    return replaced(document.sql, _MARK)


def in_lower_hex(sql: str) -> str:
    """DuckDB escapes a control character with capitals."""
    pieces = fill("regexp_extract_all({0}, {1})", sql, literal(r"\\u00..|\\.|[^\\]+"))
    lowered = r"CASE WHEN starts_with(piece, '\u') THEN lower(piece) ELSE piece END"
    return f"array_to_string(list_transform({pieces}, lambda piece: {lowered}), '')"


def unmarked(sql: str) -> str:
    # With a comma at the end, no search starts again inside a string.
    spaced = replaced(f"{replaced(sql, _UNMARK)} || ','", _SPACE)
    return in_lower_hex(f"left({spaced}, -2)")


def _printed(step: Step) -> str:
    return unmarked(f"json_extract({marked(step.root)}, {step.spelled('#')})")


def part_type(document: Value) -> Value:
    """Only in a jsonb is the spelling of a part known."""
    return replace(document, type=replace(document.type, signed=plain(document.type) == JSONB))


def part(step: Step, *, of_scalars: bool = True) -> Value:
    """With `of_scalars`, as for `->`, a jsonb scalar is its own first and last element."""
    sql, type_ = f"CAST({_printed(step)} AS JSON)", part_type(step.root).type
    if not (of_scalars and step.path[-1:] in ((0,), (-1,)) and type_.name == JSONB.name):
        return Value(sql, type_, note=step)
    whole = Step(step.root, step.path[:-1])
    test = f"{whole.call('json_type')} NOT IN ('ARRAY', 'OBJECT')"
    return Value(f"CASE WHEN {test} THEN CAST({_printed(whole)} AS JSON) ELSE {sql} END", type_)


def text_of(step: Step) -> Value:
    """As `->>` gives it."""
    kind, printed = step.call("json_type"), _printed(step)
    if plain(step.root.type) != JSONB:
        cause = f"{LIMIT}how an object or an array prints is known only in a jsonb column"
        exponent = f" OR contains(lower({printed}), 'e')" * (step.root.type.name == JSONB.name)
        printed = failing(f"{kind} <> 'DOUBLE'{exponent}", cause, printed)
    sql = f"CASE WHEN {kind} IN ('DOUBLE', 'OBJECT', 'ARRAY') THEN {printed} ELSE {step.plain} END"
    return Value(sql, TEXT, note=step)


def as_jsonb(value: Value) -> Value:
    if value.type.name == JSONB.name:
        return value
    if isinstance(value.constant, str):
        return read(value.constant, JSONB)
    return Value(value.sql, JSONB_PART)


def scalar_of(value: Value, *, truth: bool) -> Value:
    """For a cast, which fails for any other kind of JSON."""
    if value.type.name != JSONB.name:
        raise wrong_type(value)
    step, kinds = step_of(value), "('BOOLEAN')" if truth else NUMBER_TYPES
    cause = f"the jsonb is no {'boolean' if truth else 'number'}"
    result = f"CAST({{1}} AS {'BOOLEAN' if truth else 'DOUBLE'})"
    sql = once(failing(f"{{0}} NOT IN {kinds}", cause, result), step.call("json_type"), step.plain)
    return Value(sql, BOOL if truth else NUMERIC)


def is_scalar(step: Step, scalar: object) -> str:
    """Whether the part is that scalar. It is NULL where there is no such part."""
    kind = step.call("json_type")
    match scalar:
        case None:
            return f"{kind} = 'NULL'"
        case bool():
            return f"({kind} = 'BOOLEAN' AND {step.plain} = '{str(scalar).lower()}')"
        case str():
            return f"({kind} = 'VARCHAR' AND {step.plain} = {literal(scalar)})"
        case Decimal():
            digits = replaced(_printed(step), (r"(\.\d*[1-9])0+$|\.0+$", r"\1"))
            wanted = (
                f"{scalar:f}".rstrip("0").rstrip(".") if "." in f"{scalar:f}" else f"{scalar:f}"
            )
            return f"({kind} IN {NUMBER_TYPES} AND {digits} = '{wanted}')"
        case _:
            raise TypeError(scalar)


def equal_to(document: Value, other: Value) -> str:
    if document.type.name != JSONB.name or other.kind is not Kind.JSON:
        raise wrong_type(document, other)
    if not isinstance(other.constant, str):
        raise Refuse("a jsonb is compared only with one that is written out")
    step = step_of(document)
    return unless_null(step, _equals(step, parse_json(other.constant)))


def unless_null(step: Step, test: str) -> str:
    return f"CASE WHEN {step.call('json_type')} IS NOT NULL THEN ({test}) IS TRUE END"


def _equals(step: Step, wanted: object) -> str:
    members: list[tuple[str | int, object]]
    if isinstance(wanted, dict):
        kind, size, members = "OBJECT", f"len({step.call('json_keys')})", list(wanted.items())
    elif isinstance(wanted, list):
        kind, size, members = "ARRAY", step.call("json_array_length"), list(enumerate(wanted))
    else:
        return is_scalar(step, wanted)
    tests = [f"{step.call('json_type')} = '{kind}'", f"{size} = {len(members)}"]
    return " AND ".join([*tests, *(_equals(step.to(key), inner) for key, inner in members)])
