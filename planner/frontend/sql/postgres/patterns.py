"""LIKE, SIMILAR TO and regular expressions."""

import re
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import BOOL, TEXT, Kind
from planner.frontend.sql.binding.values import Refuse, Value, fill, literal
from planner.frontend.sql.postgres.coercion import exactly
from planner.frontend.sql.postgres.comparisons import over_array
from planner.frontend.sql.postgres.printing import printed
from planner.frontend.sql.postgres.regexes import Regex, translated
from planner.frontend.sql.postgres.table import operator, rule
from planner.frontend.sql.postgres.types import INTEGER, array, wrong_type


def _subject(value: Value) -> str:
    """A char(n) is matched with its padding."""
    if value.kind not in (Kind.TEXT, Kind.LITERAL, Kind.UNKNOWN, Kind.NULL):
        raise wrong_type(value)
    return value.sql if value.kind is Kind.UNKNOWN else printed(value)


def _escape(call: Call) -> str:
    if len(escape := call.constant(2, "\\")) > 1 or not escape.isascii():
        raise Refuse("its escape must be one ASCII character")
    return str(escape)


def _like(word: str, subject: Value, pattern: Value, escape: str = "\\") -> str:
    text = exactly(pattern, TEXT).constant
    if isinstance(text, str) and escape:
        if re.sub(f"(?s){re.escape(escape)}.", "", text).endswith(escape):
            raise Refuse("its pattern ends in its escape character")
        escape *= escape in text
    template = f"{{0}} {word} {{1}}" + " ESCAPE {2}" * bool(escape)
    return fill(template, _subject(subject), pattern, literal(escape))


def _written(pattern: Value) -> str:
    if not isinstance(pattern.constant, str) or pattern.variable:
        raise Refuse("its pattern must be written out")
    return pattern.constant


def _matches(subject: Value, pattern: Value, *, any_case: bool) -> str:
    regex = translated(_written(pattern), any_case=any_case)
    return fill("regexp_matches({0}, {1})", _subject(subject), literal(regex.text))


def _similar(call: Call) -> Value:
    escape, pieces = re.escape(_escape(call)) or "(?!)", []
    for token in re.findall(rf"(?s){escape}.|\[\^?[^]\\]+\]|.", call.constant(1)):
        if len(token) == 2 and token[1] == '"':
            raise Refuse("a quoted part of its pattern is not listed")
        specials = {
            "%": ".*",
            "_": ".",
            "(": "(?:",
            ".": r"\.",
            "^": r"\^",
            "$": r"\$",
            "\\": r"\\",
        }
        pieces.append("\\" + token[1] if len(token) == 2 else specials.get(token, token))
    regex = translated(f"^(?:{''.join(pieces)})$")
    return Value(fill("regexp_matches({0}, {1})", _subject(call[0]), literal(regex.text)), BOOL)


_TESTS = {
    "LIKE": (partial(_like, "LIKE"), "like; string, text", "%\\_list"),
    "ILIKE": (partial(_like, "ILIKE"), "like; string, text", "/API/%"),
    "~": (partial(_matches, any_case=False), "regex", r"^/\w+/v\d"),
    "~*": (partial(_matches, any_case=True), "regex", "[-N-P]I/V|b"),
}
for _sign, (_test, _takes, _sample) in _TESTS.items():
    _negated = f"NOT {_sign}" if _sign.isalpha() else f"!{_sign}"
    _more = "'malm_'" if _sign.isalpha() else r"'^[[:alpha:]]+$'"
    operator(
        _sign,
        {f"string, {_takes}": lambda call, test=_test: Value(test(*call), BOOL)},
        f"path {_sign} '{_sample}', city {_negated} {_more}, note {_sign} 'a.b'",
    )
    for _word in ("ANY", "ALL"):
        operator(
            f"{_sign} {_word}",
            {"string, path": partial(over_array, _test, _word)},
            f"path {_sign} {_word} (ARRAY['{_sample}', '%t']), "
            f"path {_negated} {_word} ('{{/,%t}}')",
        )
for _sign in ("LIKE", "ILIKE"):
    operator(
        f"{_sign} ESCAPE",
        {"string, like, word": lambda c, w=_sign: Value(_like(w, c[0], c[1], _escape(c)), BOOL)},
        f"path {_sign} '%!%' ESCAPE '!', path NOT {_sign} '%\\_%' ESCAPE ''",
        repeatable=False,
    )
operator(
    "SIMILAR TO",
    {"string, similar": _similar},
    r"path SIMILAR TO '/api/(v1|v2)%', path NOT SIMILAR TO '%[0-9]+\%', ip SIMILAR TO '10._.%'",
)
operator(
    "SIMILAR TO ESCAPE",
    {"string, similar, word": _similar},
    "path SIMILAR TO '%#_%' ESCAPE '#'",
    repeatable=False,
)


def _flagged(call: Call, place: int, allowed: str = "i") -> Regex:
    if set(flags := call.constant(place, "")) - set(allowed):
        raise Refuse(f"the only flags that are listed for it are: {', '.join(allowed)}")
    return translated(call.constant(1), any_case="i" in flags)


def located(call: Call, place: int, allowed: str = "i", *, repeated: bool = False) -> Regex:
    """A pattern whose matches are used. Its flags are the argument at `place`."""
    regex = _flagged(call, place, allowed)
    if not regex.has_one_match:
        raise Refuse("its pattern can match in several ways, of which PostgreSQL takes the longest")
    if repeated and regex.matches_nothing:
        raise Refuse("a pattern that can match no characters is not listed for every match")
    return regex


def _group(text: Value, regex: Regex, number: int) -> str:
    """A list of what the group holds in each match. Only this tells no match from an empty one."""
    return fill("regexp_extract_all({0}, {1}, {2})", text, literal(regex.text), str(number))


def first_match(call: Call) -> Value:
    regex = located(call, 2)
    return Value(f"list_extract({_group(call[0], regex, min(regex.groups, 1))}, 1)", TEXT)


def every_match(call: Call) -> Value:
    """A list with an array of groups for each match."""
    is_global = "g" in call.constant(2, "")
    regex = located(call, 2, "i" if call.name == "regexp_match" else "gi", repeated=is_global)
    groups = [_group(call[0], regex, n) for n in range(bool(regex.groups), regex.groups + 1)]
    listed = ", ".join(f"struct_extract(found, {n + 1})" for n in range(len(groups)))
    sql = f"list_transform(list_zip({', '.join(groups)}), lambda found: [{listed}])"
    return Value(sql if is_global else f"list_slice({sql}, 1, 1)", array(TEXT))


@rule("regexp_match", "text, regex, flags?", r"$(path, '(v\d)/(x)?'), ($(path, 'API', 'i'))[1]")
def _match(call: Call) -> Value:
    return Value(f"list_extract({every_match(call).sql}, 1)", array(TEXT))


@rule("regexp_like", "text, regex, flags?", "$(path, 'API'), $(path, 'API', 'i'), $('ς', 'σ', 'i')")
def _regexp_like(call: Call) -> Value:
    return call.gives(BOOL, "regexp_matches({0}, {regex})", regex=literal(_flagged(call, 2).text))


@rule("regexp_count", "text, regex", "$(path, '[a-z]+')")
def _count(call: Call) -> Value:
    return Value(f"len({_group(call[0], located(call, 2, repeated=True), 0)})", INTEGER)


@rule("regexp_substr", "text, regex", "$(path, '(v)[0-9]')")
def _substr(call: Call) -> Value:
    return Value(f"list_extract({_group(call[0], located(call, 2), 0)}, 1)", TEXT)


@rule("regexp_split_to_array", "text, regex, flags?", r"$(path, '/+'), $(note, '\s')")
def split(call: Call) -> Value:
    regex = located(call, 2, repeated=True)
    if "^" in re.sub(r"\\.|\[\^", "", regex.text):
        raise Refuse("a ^ is not listed in its pattern")
    return call.gives(array(TEXT), "regexp_split_to_array({0}, {regex})", regex=literal(regex.text))


@rule(
    "regexp_replace",
    "text, regex, replacement, flags?",
    r"$(path, '[0-9]+', 'N', 'g'), $(path, '^/(\w+)/(.*)$', '\2<\&>\1\3'), $(city, 'O', '', 'i')",
)
def _replace(call: Call) -> Value:
    is_global = "g" in call.constant(3, "") and not _flagged(call, 3, "gi").is_anchored
    regex = located(call, 3, "gi", repeated=is_global)

    def escape(found: re.Match[str]) -> str:
        if re.fullmatch("[1-9]", found[1]):
            return found[0] * (int(found[1]) <= regex.groups)
        return {"&": r"\0", "\\": r"\\"}.get(found[1], r"\\" + found[1])

    replacement = re.sub(r"(?s)\\(.?)", escape, call.constant(2))
    more = [literal(regex.text), literal(replacement), *["'g'"] * is_global]
    return Value(fill("regexp_replace({*})", call[0], *more), TEXT)
