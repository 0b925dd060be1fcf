"""LIKE and regular expressions. Both engines use RE2, and in ClickHouse a dot matches a newline."""

import re
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import TEXT
from planner.frontend.sql.binding.values import Refuse, Value, fill, literal
from planner.frontend.sql.clickhouse.table import function, operator, rule
from planner.frontend.sql.clickhouse.types import COUNT, TEST, array


def _like(word: str, call: Call) -> Value:
    """A backslash escapes only `%`, `_` and itself."""
    if not isinstance(pattern := call[1].constant, str):
        escaped = call.fill(r"regexp_replace({1}, '(\\[%_\\])|(\\)', '\1\2\2', 'g')")
        return Value(fill(f"{{0}} {word} {{1}} ESCAPE '\\'", call[0], escaped), TEST)
    if "\\" not in pattern:
        return call.gives(TEST, f"{{0}} {word} {{1}}")
    if re.sub(r"\\.", "", pattern, flags=re.DOTALL).endswith("\\"):
        raise Refuse("its pattern ends in a backslash")
    pattern = re.sub(r"(\\[%_\\])|\\", lambda found: found[1] or "\\\\", pattern)
    return call.gives(TEST, f"{{0}} {word} {{pattern}} ESCAPE '\\'", pattern=literal(pattern))


for _word in ("LIKE", "ILIKE"):
    _signatures = "label, like; label, text"
    operator(
        _word,
        {_signatures: partial(_like, _word)},
        f"path {_word} '%\\\\_list', city NOT {_word} 'malm_', note {_word} city, "
        f"severity {_word} 'w%'",
    )
    function(_word.lower(), {_signatures: partial(_like, _word)}, "$(path, '/api%')")
    function(
        f"not{'ILike' if _word == 'ILIKE' else 'Like'}",
        {_signatures: partial(_like, f"NOT {_word}")},
        "$(path, '/api%')",
    )


def _regex(call: Call, place: int = 1) -> tuple[str, int]:
    """The pattern as SQL, and how many groups it has."""
    import re2

    if call[place].variable:
        return call[place].sql, 0
    options = re2.Options()
    options.log_errors = False
    try:
        groups = re2.compile(call.constant(place), options).groups
    except re2.error:
        raise Refuse("its pattern is no regular expression") from None
    return literal("(?s)" + call.constant(place)), groups


def _match(call: Call) -> Value:
    return call.gives(TEST, "regexp_matches({0}, {pattern})", pattern=_regex(call)[0])


function("match", {"label, regex": _match}, "$(path, '^/api/v[0-9]'), $(note, 'a.b')")
operator(
    "~",
    {"label, regex": _match},
    "path REGEXP 'v[0-9]'",
    drawn=("{text} REGEXP {regex}",),
    repeatable=False,
    remark="written `REGEXP`",
)


@rule("extract", "text, regex", "$(path, 'v([0-9])'), $(path, '[a-z]+')")
def _extract(call: Call) -> Value:
    pattern, groups = _regex(call)
    return call.gives(
        TEXT, f"regexp_extract({{0}}, {{pattern}}, {min(groups, 1)})", pattern=pattern
    )


@rule(
    "regexpExtract, REGEXP_EXTRACT",
    "text, regex, n?",
    "$(path, '(v)([0-9])', 2), $(path, '/(\\\\w+)')",
)
def _extract_group(call: Call) -> Value:
    (pattern, groups), group = _regex(call), call.constant(2)
    if (group := min(groups, 1) if group is None else group) > min(groups, 9):
        raise Refuse("its pattern has no such group")
    return call.gives(TEXT, f"regexp_extract({{0}}, {{pattern}}, {group})", pattern=pattern)


def _never_empty(call: Call, place: int = 1) -> None:
    """The two engines go on differently after a match of nothing."""
    import re2

    probes = ("", "a", "0", " ", "a 0/")
    if any(
        found.start() == found.end()
        for text in probes
        for found in re2.finditer(call.constant(place), text)
    ):
        raise Refuse("a pattern that can match nothing is not listed")


@rule("extractAll", "text, regex", "$(path, '[a-z]+'), $(path, '/(\\\\w)')")
def _extract_all(call: Call) -> Value:
    pattern, groups = _regex(call)
    _never_empty(call)
    if call[0].type.nullable:
        raise Refuse("it needs text that is not Nullable")
    sql = (
        f"list_transform(regexp_extract_all({{0}}, {{pattern}}, {min(groups, 1)}), "
        "lambda found: coalesce(found, ''))"
    )
    return call.gives(array(TEXT), sql, pattern=pattern)


def _replaced(flags: str, call: Call) -> Value:
    (pattern, groups), text = _regex(call), call.constant(2)
    if any(
        not escaped.isdigit() or int(escaped) > groups
        for escaped in re.findall(r"\\(.?)", text.replace("\\\\", ""))
    ):
        raise Refuse("its replacement has a backslash that names no group of the pattern")
    if flags and not call.constant(1).startswith("^"):
        _never_empty(call)
    return call.gives(TEXT, f"regexp_replace({{0}}, {{pattern}}, {{2}}{flags})", pattern=pattern)


function(
    "replaceRegexpOne",
    {"text, regex, replacement": partial(_replaced, "")},
    "$(path, '([a-z])/', '\\\\1-')",
)
function(
    "replaceRegexpAll, REGEXP_REPLACE",
    {"text, regex, replacement": partial(_replaced, ", 'g'")},
    "$(path, '[0-9]+', 'N')",
)


_QUOTED = "|".join(rf"{mark}(?:[^{mark}\\]|\\.|{mark}{mark})*{mark}" for mark in '"`')
_LITERAL = r"'(?:[^'\\]|\\.|'')*'|0x[0-9a-fA-F]+\b|[0-9]+(?:\.[0-9]*)?(?:[eE][+-]?[0-9]+)?\b"
_BLANK = r"\s+|(?:--|//)[^\n]*|#[ !][^\n]*|/\*.*?\*/"
_TOKEN = rf"(?s:{_BLANK}|{_LITERAL}|\.[0-9]+\b|(?:{_QUOTED}|[\w$]+)\(?|[!#-&(-/:-@\[-^{{-~])"
_COMPLEX = r"(?s)^[\w$\"`](?:.{35}|.*\s|(?:.*[0-9]){3})|^[0-9](?:.*[0-9]){2}"
_MARK = "\x01"
_RUNS = (
    (" +", " "),
    ("^ ", ""),
    (rf"(^|[^\w)\]\"`{_MARK} ])( ?)\.{_MARK}", rf"\1\2{_MARK}"),
    (f"({_MARK} ?,[ ,]*)[-+][ +-]*", r"\1"),
    (f"{_MARK}([ ,]*{_MARK})+", f"{_MARK}.."),
    (rf"({_MARK}(?:\.\.)?)(?:,+ | +,)[ ,]*", r"\1, "),
    (rf"({_MARK}(?:\.\.)?),+", r"\1,"),
    (_MARK, "?"),
)


@rule(
    "normalizeQuery",
    "text",
    "$(concat('SELECT  1 , 2,x /* c */ FROM t123 WHERE f123(a1)=-1.5e3 AND b IN (', id, ', "
    "-2, .5)'))",
    "$(note), $(url), $(props), $(ip)",
)
def _normalized(call: Call) -> Value:
    """A literal is `?` and a run of them `?..`, as is a name that is long or has three digits. It
    ends before anything that is no token."""
    valid = call.fill("regexp_extract({0}, {all})", all=literal(f"^{_TOKEN}*"))
    kinds = fill(
        "CASE WHEN regexp_full_match(token, {0}) THEN ' ' WHEN regexp_full_match(token, {1}) "
        "THEN {2} WHEN regexp_matches(token, '^[.][0-9]') THEN '.' || {2} "
        "WHEN NOT suffix(token, '(') AND regexp_matches(token, {3}) THEN '`?`' "
        "ELSE token END",
        *map(literal, (f"(?s){_BLANK}", f"(?s){_LITERAL}", _MARK, _COMPLEX)),
    )
    tokens = (
        f"list_transform(regexp_extract_all({valid}, {literal(_TOKEN)}), lambda token: {kinds})"
    )
    sql = f"array_to_string({tokens}, '')"
    for pattern, replacement in _RUNS:
        sql = f"regexp_replace({sql}, {literal(pattern)}, {literal(replacement)}, 'g')"
    return Value(sql, TEXT)


@rule("countMatches", "text, regex", "$(path, '[0-9]+')")
def _count_matches(call: Call) -> Value:
    pattern, _ = _regex(call)
    _never_empty(call)
    return call.gives(COUNT, "len(regexp_extract_all({0}, {pattern}))", pattern=pattern)


@rule("splitByRegexp", "regex, text", "$('[/_]+', path)")
def _split(call: Call) -> Value:
    pattern, _ = _regex(call, 0)
    _never_empty(call, 0)
    if call[1].type.nullable or "^" in call.constant(0).replace("[^", ""):
        raise Refuse("it needs text that is not Nullable, and a pattern with no anchor")
    return call.gives(array(TEXT), "regexp_split_to_array({1}, {pattern})", pattern=pattern)


@rule("multiMatchAny", "text, words", "$(path, ['^/api', 'x$'])")
def _match_any(call: Call) -> Value:
    if not (patterns := call[1].items) or any(value.constant is None for value in patterns):
        raise Refuse("its patterns must be written out")
    return Value(" OR ".join(_match(call.on(call[0], pattern)).sql for pattern in patterns), TEST)
