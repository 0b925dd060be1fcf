"""A value as the text that PostgreSQL prints for it."""

from planner.frontend.sql.binding.types import TEXT, Kind
from planner.frontend.sql.binding.values import Refuse, Value, fill, known, literal, once
from planner.frontend.sql.postgres.numerics import Mean, Ratio, all_known, widened
from planner.frontend.sql.postgres.types import INET, PADDED, RAGGED, is_numeric, plain, wrong_type


def replaced(sql: str, *changes: tuple[str, str]) -> str:
    """With every match of each pattern replaced, in turn."""
    for pattern, replacement in changes:
        sql = f"regexp_replace({sql}, {literal(pattern)}, {literal(replacement)}, 'g')"
    return sql


def printed(value: Value) -> str:
    """As `concat` and `format` print it. A cast differs for a boolean, a char(n) and an inet."""
    type_, text = value.type, fill("{0:TEXT}", value)
    match type_.kind:
        case Kind.TEXT if type_.name == PADDED:
            return once(f"{{0}} || repeat(' ', {type_.precision} - length({{0}}))", value)
        case Kind.TEXT | Kind.LITERAL | Kind.ENUM:
            return value.sql
        case Kind.OTHER if plain(type_) == INET:
            return value.sql
        case Kind.BOOL:
            return f"left({text}, 1)"
        case Kind.DECIMAL if type_.name != RAGGED:
            return fill("{0:TEXT}", widened(Value(all_known(value), type_)))
        case Kind.FLOAT if isinstance(value.note, Mean):
            return _quotient(value.note.ratio)
        case Kind.FLOAT if type_.name and isinstance(value.note, Ratio):
            return _quotient(value.note)
        case _ if is_numeric(type_):
            raise Refuse("how many digits such a numeric prints is not known; round it first")
        case Kind.FLOAT:
            return _float(text, 6 if type_.bits == 32 else 15)
        case Kind.INSTANT:
            return fill("{0} || '+00'", text)
        case Kind.INTERVAL:
            signs = (r"(-1 (?:year|mon|day))\b", r"\1s"), (r"(-\d+ [a-z]+) (\d)", r"\1 +\2")
            return replaced(f"replace({text}, 'month', 'mon')", *signs)
        case Kind.JSON if not type_.signed:
            raise Refuse("how such JSON prints is not known; take its values out with ->>")
        case Kind.ARRAY:
            return _array(value)
        case Kind.INT | Kind.DATE | Kind.TIME | Kind.TIMESTAMP | Kind.UUID | Kind.JSON:
            return text
        case Kind.NULL | Kind.UNKNOWN:
            return text
        case _:
            raise wrong_type(value)


def as_text(value: Value) -> Value:
    if value.kind in (Kind.TEXT, Kind.LITERAL, Kind.ENUM):
        return Value(value.sql, TEXT, value.constant, fixed=value.fixed, variable=value.variable)
    if type(value.constant) is int:
        return known(str(value.constant))
    if plain(value.type) == INET:
        mask = "CASE WHEN contains({0}, '/') THEN '' WHEN contains({0}, ':') THEN '/128' "
        return Value(once("{0} || " + mask + "ELSE '/32' END", value), TEXT)
    return Value(fill("{0:TEXT}", value) if value.kind is Kind.BOOL else printed(value), TEXT)


def _quotient(ratio: Ratio) -> str:
    """Its scale gives at least 16 digits, as PostgreSQL guesses from the first four of each
    side."""
    sides = ratio.dividend, ratio.divisor
    if any(side.type.name for side in sides):
        raise Refuse("how many digits such a numeric prints is not known; round it first")
    scales = [side.type.scale for side in sides]
    weights, firsts = [], []
    for place, scale in enumerate(scales):
        digits = f"CAST(abs({{{place}}}) AS TEXT) || '{'0' * (-scale % 4)}'"
        weight = f"(length({digits}) - 1) // 4 - {(scale + 3) // 4}"
        weights.append(f"CASE WHEN {{{place}}} = 0 THEN 0 ELSE {weight} END")
        firsts.append(f"CAST(left({digits}, (length({digits}) - 1) % 4 + 1) AS INTEGER)")
    weight = f"({weights[0]} - {weights[1]} - CAST({firsts[0]} <= {firsts[1]} AS INTEGER))"
    places = f"greatest(16 - 4 * {weight}, {max(scales)})"
    zeros = f"repeat('0', {{2}} + {scales[1] - scales[0]})"
    whole = (
        f"(CAST(CAST(abs({{0}}) AS TEXT) || {zeros} AS HUGEINT) * 2 + abs({{1}})) // (2 * "
        f"abs({{1}}))"
    )
    text = f"CAST({whole} AS TEXT)"
    text = f"repeat('0', {{2}} + 1 - length({text})) || {text}"
    minus = "CASE WHEN sign({0}) * sign({1}) < 0 THEN '-' ELSE '' END"
    pointed = f"left({text}, -{{2}}) || '.' || right({text}, {{2}})"
    template = f"{minus} || CASE WHEN {{2}} = 0 THEN {text} ELSE {pointed} END"
    wholes = (f"CAST({widened(side)} * {10**side.type.scale} AS HUGEINT)" for side in sides)
    return once(once(template, "{0}", "{1}", places), *wholes, depth=1)


def _float(text: str, digits: int) -> str:
    """Both print the shortest digits, but PostgreSQL takes to an exponent sooner."""
    plain_text = replaced("{0}", (r"\.0$", ""), ("inf", "Infinity"), ("-?nan", "NaN"))
    figures = "rtrim(replace(ltrim({0}, '-'), '.', ''), '0')"
    short = replaced(figures, (r"^(\d)(\d)", r"\1.\2"))
    power = "strpos(ltrim({0}, '-'), '.') - 2"
    sign = "CASE WHEN starts_with({0}, '-') THEN '-' ELSE '' END"
    large = f"{sign} || {short} || printf('e+%02d', {power})"
    return once(f"CASE WHEN {power} >= {digits} THEN {large} ELSE {plain_text} END", text)


def _array(value: Value) -> str:
    element = printed(Value("printed", value.type.parts[0]))
    needs_quotes = literal(r'(?i)^(null)?$|[{},"\\ \t\n\r\f\v]')
    escaped = replaced(element, (r'["\\]', r"\\\0"))
    quoted = f"""'"' || {escaped} || '"'"""
    one = f"CASE WHEN regexp_matches({element}, {needs_quotes}) THEN {quoted} ELSE {element} END"
    elements = f"list_transform({value.sql}, lambda printed: coalesce({one}, 'NULL'))"
    return f"'{{' || array_to_string({elements}, ',') || '}}'"
