"""Which expressions a view may compute.

A view sees the rows that a query's WHERE would skip, and where it fails, so does the user's insert.
So it makes only the calls listed here, each with types for which it gives a value whatever the row.
That also keeps a query that ClickHouse would refuse out of the views that others share.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from ipaddress import IPv4Address, IPv6Address
from uuid import UUID
from zoneinfo import ZoneInfo

from planner.frontend.clickhouse.declining import Cause, Declined
from planner.frontend.clickhouse.functions import CLOCKS, Aggregate
from planner.frontend.clickhouse.printing import sql
from planner.frontend.clickhouse.storage import StoredTable
from planner.frontend.clickhouse.syntax import Kind, Node, call
from planner.frontend.clickhouse.types import (
    ANY_INTEGER,
    BINARY,
    FLAG,
    FLOAT,
    MOMENT,
    NULL,
    NUMBER,
    SCALAR,
    STRING,
    TEXT,
    Family,
    Type,
    always_casts,
    common_type,
    decimal,
    declared_type,
    integer,
)

_SIZE, _STRINGS = integer(signed=False), Type(Family.ARRAY, parts=(STRING,))
_COLLECTION, _INTEGER, _STRING = Family.ARRAY | Family.MAP, Family.INTEGER, Family.STRING
_SIGNATURES: dict[str, tuple[tuple[Family, ...], Type]] = {
    r"(?i:isNull|isNotNull)": ((~Family(0),), FLAG),
    r"not|is(NaN|Finite|Infinite)": ((BINARY,), FLAG),
    r"empty|notEmpty": ((TEXT | _COLLECTION,), FLAG),
    r"(starts|ends)With": ((TEXT, TEXT), FLAG),
    r"(?i:length)": ((TEXT | _COLLECTION,), _SIZE),
    r"lengthUTF8": ((TEXT,), _SIZE),
    r"(?i:position)|positionCaseInsensitive": ((_STRING, _STRING), _SIZE),
    r"(?i:lower|upper)|trim(Left|Right|Both)": ((TEXT,), STRING),
    r"(lower|upper)UTF8|domain|domainWithoutWWW|topLevelDomain|path|protocol|cutQueryString": (
        (_STRING,),
        STRING,
    ),
    r"(?i:sqrt|log|log2|log10|exp)": ((NUMBER,), FLOAT),
    r"(?i:pow)": ((BINARY, BINARY), FLOAT),
    r"(?i:sign)": ((NUMBER,), integer(8)),
    r"round(Duration|Age)": ((BINARY,), integer(16, signed=False)),
    r"toString": ((SCALAR | _COLLECTION,), STRING),
    r"toFloat(32|64)": ((NUMBER | MOMENT | Family.ENUM,), FLOAT),
    r"toFloat(32|64)Or(Zero|Null)": ((TEXT,), FLOAT),
}
"""The calls that need only the right families of arguments."""
_WITH_PATTERN = {
    r"(not)?(?i:i?like)|match|hasToken": (2, FLAG),
    r"extract|extractURLParameter": (2, STRING),
    r"(?i:replace)|replace(All|One|RegexpAll|RegexpOne)": (3, STRING),
}
"""Those of a string and then constant text, with their count of arguments."""
_JSON = re.compile(r"(JSON|simpleJSON|visitParam)(Has|Extract(?:String|U?Int|Float|Bool|Raw))")
_JSON_TYPES = {"Has": FLAG, "Bool": FLAG, "Int": integer(), "UInt": _SIZE, "Float": FLOAT}
_COMPARISON = re.compile(r"equals|notEquals|(less|greater)(OrEquals)?")
_UNIT = re.compile(r"(?i)'?(second|minute|hour|day|week|month|quarter|year)s?'?")
_PARAMETERS = {
    "uniqUpTo": r"\d?\d?|100",
    "uniqCombined": r"|1[2-9]|20",
    "DD": r"0?\.0{0,5}[1-9]\d*",
}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'"}


def unstorable(node: Node, table: StoredTable) -> str:
    """Why a view cannot compute it, if it cannot."""
    try:
        stored_type(node, table)
    except Declined as error:
        return error.detail
    return ""


def stored_type(node: Node, table: StoredTable) -> Type:
    match node.kind:
        case Kind.COLUMN:
            found = declared_type(table.type_of(node.name))
            is_vague = found.family is _INTEGER and not table.definition.engine
            return replace(found, name=ANY_INTEGER) if is_vague else found
        case Kind.NUMBER:
            return FLOAT if (number := node.whole_number) is None else _literal_type(number)
        case Kind.STRING:
            return STRING
        case Kind.WORD:
            return {"NULL": NULL, "true": FLAG, "false": FLAG}.get(node.name, Type(Family.OTHER))
        case Kind.CALL:
            return _call_type(node, table)
        case Kind.VARIABLE | Kind.MACRO:
            raise Declined(Cause.UNSTORABLE, f"{node.name} is not known at insert")
        case Kind.SUBQUERY | Kind.NAME | Kind.WINDOW | Kind.STAR:
            raise Declined(Cause.UNSTORABLE, f"{sql(node):.60} is not known at insert")


def require_alias(name: str, value: Node, table: StoredTable) -> None:
    """An ALIAS column is computed by the view, and then cast to its declared type."""
    if not (cause := unstorable(value, table)):
        wanted = table.type_of(name)
        if always_casts(stored_type(value, table), declared_type(wanted)):
            return
        cause = f"the cast to {wanted} could fail an insert"
    raise Declined(Cause.UNSTORABLE, f"in the ALIAS column {name}, {cause}")


def may_be_null(node: Node, table: StoredTable) -> bool:
    """It, or an element of it. Without DDL, any column may be."""
    found = stored_type(node, table)
    return not table.definition.engine or any(part.nullable for part in (found, *found.parts))


def is_condition(node: Node, table: StoredTable) -> bool:
    """Whether a view can give it to an aggregate's `If`."""
    return not unstorable(node, table) and stored_type(node, table).is_flag


def stored_arguments(aggregate: Aggregate, table: StoredTable) -> tuple[Node, ...]:
    """Those of its state. A sum has 128 bits anyway, so its terms get them where they need them."""
    args, function = aggregate.args, aggregate.function
    if re.fullmatch("(?i:sum|avg)(OrNull|OrDefault)?", function):
        args = tuple(_widened(a, table) if unstorable(a, table) else a for a in args)
    types = [stored_type(argument, table) for argument in args]
    if re.search("Array|Map", function):
        is_held = types and types[0].family is Family["ARRAY" if "Array" in function else "MAP"]
        types = [types[0].parts[-1] if is_held else Type(Family.OTHER)]
    if "DD" in function and any(found.has_floats for found in types):
        raise Declined(Cause.UNSTORABLE, f"an infinity in {function} could fail an insert")
    if not _aggregates(re.sub("Array|Map|OrNull|OrDefault", "", function), types):
        written = sql(call(function, *aggregate.args))
        raise Declined(Cause.UNSTORABLE, f"with these types, {written:.80} could fail an insert")
    return args


def stored_parameters(aggregate: Aggregate) -> tuple[Node, ...]:
    """One state serves every level of a quantile."""
    function, parameters = aggregate.function, aggregate.parameters
    is_quantile = re.match("quantile|median", function)
    if is_quantile and "DD" not in function:
        return ()
    own = parameters[:1] if is_quantile else parameters
    allowed = next((values for name, values in _PARAMETERS.items() if name in function), "")
    if not re.fullmatch(allowed, written := ", ".join(map(sql, own))):
        raise Declined(Cause.UNSTORABLE, f"a view cannot give {function} the parameter {written}")
    return (*own, Node(Kind.NUMBER, "0.5")) if is_quantile else own


def _widened(node: Node, table: StoredTable) -> Node:
    def wide(part: Node) -> Node | None:
        found = stored_type(part, table) if part.kind is Kind.COLUMN else NULL
        if found.family is not Family.DECIMAL or found.bits >= 128:
            return None
        return call("toDecimal128", part, Node(Kind.NUMBER, str(found.scale)))

    widened = node.replaced(wide)
    return node if unstorable(widened, table) else widened


def _aggregates(function: str, types: Sequence[Type]) -> bool:
    ordered = SCALAR | Family.ARRAY | Family.TUPLE
    if function.lower() == "count":
        return len(types) < 2
    if re.match("uniq|entropy", function):
        return bool(types) and _are(types, *[ordered | Family.MAP] * len(types))
    signatures = {
        r"(?i:min|max)": (ordered,),
        r"arg(Min|Max)": (ordered | Family.MAP, ordered),
        r"(?i:sum|avg)|sum(Count|WithOverflow)": (NUMBER,),
        r"(?i:corr|covar).*": (BINARY, BINARY),
        r"(?i:bool_(and|or))|groupBit.*": (_INTEGER,),
        r"(?i:stddev|var|skew|kurt).*": (NUMBER,),
        r"quantiles?|median": (NUMBER | MOMENT,),
    }
    listed = (wanted for names, wanted in signatures.items() if re.fullmatch(names, function))
    return _are(types, *next(listed, (BINARY,)))


def _literal_type(number: int) -> Type:
    size = (~number if number < 0 else number).bit_length() + (number < 0)
    bits = next((bits for bits in (8, 16, 32, 64) if size <= bits), 0)
    return (
        replace(integer(bits, signed=number < 0), digits=len(str(abs(number)))) if bits else FLOAT
    )


def _call_type(node: Node, table: StoredTable) -> Type:
    if CLOCKS.fullmatch(node.name) or node.name.startswith("dict"):
        raise Declined(Cause.UNSTORABLE, f"{node.name}() changes after the insert")
    types = [stored_type(argument, table) for argument in node.args]
    rules = (_listed, _of_text, _test, _choice, _arithmetic, _conversion, _of_collection)
    found = next(filter(None, (rule(node, types) for rule in rules)), None) if types else None
    if found is None:
        raise Declined(Cause.UNSTORABLE, f"{sql(node):.80} could fail an insert")
    name = node.name.lower()
    if name in ("ifnull", "coalesce"):
        return replace(found, nullable=all(argument.nullable for argument in types))
    if name in ("isnull", "isnotnull", "assumenotnull"):
        return replace(found, nullable=False)
    gives_null = name.endswith("ornull") or name in ("nullif", "tonullable")
    return replace(found, nullable=gives_null or any(t.nullable for t in (found, *types)))


def _are(types: Sequence[Type], *families: Family) -> bool:
    pairs = zip(types, families, strict=False)
    return len(types) == len(families) and all(found.family in wanted for found, wanted in pairs)


def _listed(node: Node, types: Sequence[Type]) -> Type | None:
    for names, (families, result) in _SIGNATURES.items():
        if re.fullmatch(names, node.name) and _are(types, *families):
            return result
    if all(found.family in SCALAR for found in types):
        if node.name.lower() == "concat":
            return STRING
        if node.calls("cityHash64", "sipHash64"):
            return _SIZE
    return None


def _value(node: Node) -> str | None:
    """Of a string. ClickHouse keeps a backslash that starts no escape."""
    if node.kind is not Kind.STRING or re.search(r"(?<!\\)\\[xN0abefv]", node.name):
        return None
    return re.sub(r"\\(.)|''", lambda m: _ESCAPES.get(m[1] or "'", m[0]), node.name[1:-1])


def _of_text(node: Node, types: Sequence[Type]) -> Type | None:
    name, values = node.name, list(map(_value, node.args))
    if name == "splitByChar" and _are(types, _STRING, _STRING):
        return _STRINGS if len((values[0] or "").encode()) == 1 else None
    if name.lower() in ("substring", "substr") and 1 < len(types) < 4:
        is_placed = all(argument.whole_number for argument in node.args[1:])
        return STRING if types[0].family in TEXT and is_placed else None
    texts = [value for value in values[1:] if value is not None]
    if json := _JSON.fullmatch(name):
        steps = zip(node.args[1:], values[1:], strict=True)
        is_path = json[1] == "JSON" and all(text or step.whole_number for step, text in steps)
        is_text = types[0].family is _STRING and not types[0].nullable
        is_valid = is_text and (is_path or len(texts) == len(values) - 1 == 1)
        return _JSON_TYPES.get(json[2].removeprefix("Extract"), STRING) if is_valid else None
    for names, (count, result) in _WITH_PATTERN.items():
        if re.fullmatch(names, name) and len(texts) + 1 == len(types) == count:
            subjects = TEXT | Family.ENUM if re.search("(?i)like|match", name) else _STRING
            return result if types[0].family in subjects and _is_pattern(name, *texts) else None
    return None


def _is_pattern(function: str, pattern: str, replacement: str = "") -> bool:
    """ClickHouse finds a wrong one only when a row comes."""
    import re2

    if function == "hasToken":
        return pattern.isalnum()
    if function.lower().endswith("like"):
        return not pattern.replace("\\\\", "").endswith("\\")
    if function not in ("match", "extract") and "Regexp" not in function:
        return True
    options = re2.Options()
    options.log_errors = False
    try:
        groups = re2.compile(pattern, options).groups
    except re2.error:
        return False
    return all(int(group) <= groups for group in re.findall(r"\\(\d)", replacement))


def _test(node: Node, types: Sequence[Type]) -> Type | None:
    if node.calls("and", "or"):
        return FLAG if types[1:] and all(found.family in BINARY for found in types) else None
    if len(types) != 2:
        return None
    left, right = zip(node.args, types, strict=True)
    if _COMPARISON.fullmatch(node.name):
        return FLAG if _compares(left, right) or _compares(right, left) else None
    if node.calls("in", "notIn") and not right[0].columns:
        is_list = right[0].calls("tuple", "array")
        members = zip(right[0].args, _members(*right), strict=True) if is_list else [right]
        return FLAG if all(_is_member(left, member) for member in members) else None
    return None


_Operand = tuple[Node, Type]


def _members(listing: Node, found: Type) -> Sequence[Type]:
    return found.parts if listing.calls("tuple") else found.parts * len(listing.args)


def _is_member(left: _Operand, member: _Operand) -> bool:
    if left[0].calls("tuple") and member[0].calls("tuple"):
        ours, theirs = (list(zip(n.args, t.parts, strict=True)) for n, t in (left, member))
        return len(ours) == len(theirs) and all(map(_is_member, ours, theirs))
    if size := re.fullmatch(r"FixedString\((\d+)\)", left[1].name):
        return member[0].text is not None and len(member[0].text.encode()) <= int(size[1])
    is_number_for_another = member[1].family in NUMBER and left[1].family not in NUMBER
    return not is_number_for_another and _compares(left, member)


def _compares(left: _Operand, right: _Operand) -> bool:
    (_, ours), (other, theirs) = left, right
    both, text = ours.family | theirs.family, _value(other)
    if ours.family is Family.ENUM and theirs.family in TEXT:
        return other.kind is Kind.STRING and other.name in ours.name
    if both in BINARY or both in TEXT:
        return True
    if both in NUMBER:
        return Family.FLOAT in both or common_type((ours, theirs)) is not None
    if text is not None:
        return _reads_as(text, ours)
    if _are((ours, theirs), Family.ENUM | Family.TIME, _INTEGER):
        return not ours.has_fractions or not other.columns
    is_same = ours.family in SCALAR and (ours.family, ours.name) == (theirs.family, theirs.name)
    return is_same or (ours.family in MOMENT and theirs.family in MOMENT and not other.columns)


def _reads_as(text: str, wanted: Type) -> bool:
    if wanted.family in BINARY:
        return text.isascii() and text.isdecimal() and len(text) <= (wanted.digits or 19)
    clock = r"( \d\d:\d\d:\d\d)?" * (wanted.family is Family.TIME)
    parsers = {"uuid": UUID, "ipv4": IPv4Address, "ipv6": IPv6Address}
    try:
        if wanted.family in MOMENT and re.fullmatch(rf"\d{{4}}-\d\d-\d\d{clock}", text):
            return bool(datetime.fromisoformat(text))
        return wanted.family is Family.ADDRESS and str(parsers[wanted.name.lower()](text)) == text
    except ValueError:
        return False


def _choice(node: Node, types: Sequence[Type]) -> Type | None:
    name, operands = node.name.lower(), list(zip(node.args, types, strict=True))
    if name in ("if", "multiif") and (len(types) == 3 or (name != "if" and len(types) % 2)):
        tests = types[:-1:2]
        is_valid = tests and all(test.is_flag for test in tests)
        return common_type([*types[1::2], types[-1]]) if is_valid else None
    if name == "casewithexpression" and len(types) > 3:
        is_valid = all(_is_member(operands[0], case) for case in operands[1:-1:2])
        is_valid = is_valid and types[0].family in BINARY | TEXT | Family.ENUM
        return common_type([*types[2::2], types[-1]]) if is_valid else None
    if name == "nullif" and len(types) == 2:
        return types[0] if _compares(*operands) else None
    if name in ("coalesce", "least", "greatest") or (name == "ifnull" and len(types) == 2):
        return common_type(types) if all(t.family in SCALAR for t in types) else None
    return types[0] if node.calls("assumeNotNull", "toNullable") and _are(types, SCALAR) else None


def _arithmetic(node: Node, types: Sequence[Type]) -> Type | None:
    name, first, last = node.name, types[0], node.args[-1].whole_number or 0
    if re.fullmatch("(?i:round|floor|ceil)|roundBankers", name) and len(types) < 3:
        is_placed = len(types) == 1 or (node.args[1].whole_number is not None and abs(last) < 19)
        return first if first.family in NUMBER and is_placed else None
    if re.fullmatch("negate|(?i:abs)", name) and _are(types, NUMBER):
        return integer(max(64, first.bits)) if first.family is _INTEGER else first
    if name == "roundToExp2" and _are(types, BINARY) and first.bits <= 64:
        return first
    if name in ("plus", "minus") and _are(types, MOMENT, _INTEGER):
        return None if first.has_fractions or types[1].bits > 32 else first
    if name == "minus" and _are(types, MOMENT, first.family):
        return None if any(found.has_fractions for found in types) else integer(32)
    if not _are(types, NUMBER, NUMBER):
        return None
    families = first.family | types[1].family
    if name in ("plus", "minus", "multiply", "divide"):
        if Family.FLOAT in families or (name == "divide" and families is _INTEGER):
            return FLOAT
        return _exact(name, first, types[1], last)
    is_total = name in ("intDiv", "modulo") and last > 0
    if is_total or re.fullmatch("(intDiv|modulo)OrZero|bit(And|Or|Xor)", name):
        if families is _INTEGER:
            bits = max(first.bits, types[1].bits)
            return integer(bits, signed=first.signed or types[1].signed)
        return FLOAT if name.startswith("modulo") and families in BINARY else None
    return None


def _exact(name: str, left: Type, right: Type, divisor: int) -> Type | None:
    """Integers wrap around, and decimals raise."""
    digits, scale = max(left.digits, right.digits) + 1, max(left.scale, right.scale)
    if name == "multiply":
        digits, scale = left.digits + right.digits, left.scale + right.scale
    if Family.DECIMAL not in left.family | right.family:
        widest = max(left.bits, right.bits)
        signed = left.signed or right.signed or name == "minus"
        found = integer(max(widest, min(64, 2 * widest)), signed=signed)
        return found if name == "minus" else replace(found, digits=min(found.digits, digits))
    if name == "divide":
        return left if divisor > 0 and decimal((left, right), right.digits, 0) else None
    return decimal((left, right), digits, scale)


def _conversion(node: Node, types: Sequence[Type]) -> Type | None:
    name, first, others = node.name, types[0], node.args[1:]
    if name == "CAST" and others and not first.nullable:
        target = others[0].text or ""
        is_plain = re.fullmatch(r"Float(32|64)|U?Int\d+|String", target)
        plain = call(f"to{target}", node.args[0])
        return (_listed(plain, [first]) or _conversion(plain, [first])) if is_plain else None
    if (whole := re.fullmatch(r"to(U?Int(?:8|16|32|64))(OrZero|OrNull)?", name)) and not others:
        sources = TEXT if whole[2] else _INTEGER | Family.ENUM | MOMENT
        fits = not first.has_fractions or whole[1] == "Int64"
        return declared_type(whole[1]) if first.family in sources and fits else None
    if wide := re.fullmatch(r"toDecimal(64|128|256)", name):
        scale = others[0].whole_number if len(others) == 1 else None
        target_type = declared_type(f"Decimal{wide[1]}(0)")
        is_valid = scale is not None and scale >= 0 and first.bits <= target_type.bits
        return decimal((first, target_type), first.digits, scale or 0) if is_valid else None
    if name.lower() in ("datediff", "date_diff") and _are(types[1:], MOMENT, MOMENT):
        return integer() if _UNIT.fullmatch(node.args[0].name) else None
    if not all(map(_is_zone, others)) or others[1:]:
        return None
    if name in ("toDate", "toDateTime") and (text := _value(node.args[0])):
        found = declared_type(name[2:])
        return found if _reads_as(text, found) else None
    if name in ("toUnixTimestamp64Milli", "toUnixTimestamp64Micro") and not others:
        return integer() if first.has_fractions else None
    if first.family is Family.TIME and not first.has_fractions:
        results = {"toDate": "Date", "toUnixTimestamp": "UInt32", "toString": "String"}
        return declared_type(results[name]) if name in results else None
    return None


def _is_zone(node: Node) -> bool:
    try:
        return bool(node.text and ZoneInfo(node.text))
    except (KeyError, ValueError, OSError):
        return False


def _of_collection(node: Node, types: Sequence[Type]) -> Type | None:
    name, (first, *others) = node.name, types
    if name == "tuple":
        return Type(Family.TUPLE, parts=tuple(types))
    if name == "array":
        element = common_type(types)
        return Type(Family.ARRAY, parts=(element,)) if element else None
    if name in ("mapKeys", "mapValues") and _are(types, Family.MAP):
        return Type(Family.ARRAY, parts=(first.parts[-(name == "mapValues")],))
    if len(others) != 1 or not first.parts:
        return None
    key, place = others[0], node.args[1].whole_number
    if name == "tupleElement" and first.family is Family.TUPLE:
        return first.parts[place - 1] if place and 0 < place <= len(first.parts) else None
    if name == "arrayElement" and first.family is Family.ARRAY:
        # Of a constant array, a place past the end is an error.
        return first.parts[0] if place and node.args[0].columns else None
    if name in ("hasAny", "hasAll") and _are(types, Family.ARRAY, Family.ARRAY):
        name, key = "has", key.parts[0]
    is_key = key.family in TEXT | _INTEGER and key.family is first.parts[0].family
    if not is_key or not common_type((first.parts[0], key)):
        return None
    if first.family is Family.MAP and name in ("arrayElement", "mapContains"):
        return first.parts[-1] if name == "arrayElement" else FLAG
    return FLAG if name == "has" and first.family in _COLLECTION else None
