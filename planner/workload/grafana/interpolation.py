"""Filling a query's variables in. What becomes of one depends on where it stands."""

import re
from dataclasses import dataclass, field

from planner.frontend import QueryError, Refusal
from planner.frontend.promql.prescan import check_length
from planner.frontend.promql.tokens import COMMENT, STRING
from planner.ir.selection import Parameter, quote
from planner.workload.grafana.variables import REFERENCE, Reference, Variables, escape

ASSUMED_DURATION = "5m"
ASSUMED_NUMBER = "1"

_TOKEN = re.compile(
    rf"(?P<skip>{COMMENT}|\s++)|(?P<string>{STRING})|(?P<unclosed>[\"'`](?s:.*))"
    rf"|(?P<variable>{REFERENCE.pattern})|[\w:]++|.",
    re.ASCII,
)
_LABEL_LISTS = ("by", "without", "on", "ignoring", "group_left", "group_right")


@dataclass(slots=True)
class Interpolated:
    text: str = ""
    parameters: dict[str, Parameter] = field(default_factory=dict)
    """By what stands between `${` and `}` in the text."""
    guesses: dict[str, str] = field(default_factory=dict)
    """What was put for each variable that has no value."""
    replaced: set[str] = field(default_factory=set)
    """The variables that the text no longer shows as they were written."""


def interpolate(query: str, variables: Variables) -> Interpolated:
    check_length(len(query))
    result = Interpolated()
    pieces: list[str] = []
    opened: list[str] = []
    previous, length = "", 0
    for match in _TOKEN.finditer(query):
        token = match[0]
        inside = opened[-1] if opened else ""
        if match["string"]:
            in_matcher = inside == "{" and previous.endswith(("=", "~"))
            token = _string(token, variables, result, in_matcher=in_matcher)
        elif match["variable"]:
            reference = Reference.of(match)
            result.replaced.add(reference.name)
            value = variables.text(reference)
            if value is None:
                value = _guess(match, variables, inside, previous)
                result.guesses[reference.name] = value
            token = variables.with_built_in(value)
        elif token in ("(", "[", "{"):
            opened.append("labels" if token == "(" and previous in _LABEL_LISTS else token)
        elif token in (")", "]", "}") and opened:
            opened.pop()
        if not match["skip"]:
            previous = token.lower()
        pieces.append(token)
        check_length(length := length + len(token))
    result.text = "".join(pieces)
    return result


def _string(literal: str, variables: Variables, result: Interpolated, *, in_matcher: bool) -> str:
    raw = literal[0] == "`"
    if raw and REFERENCE.search(literal):
        # Nothing can be escaped between backticks.
        literal = quote(literal[1:-1])
    length = 0

    def fill(match: re.Match[str]) -> str:
        nonlocal length
        reference = Reference.of(match)
        if in_matcher and (parameter := variables.parameter(reference.name)):
            spelling = ":".join(filter(None, (reference.name, reference.format)))
            result.parameters[spelling] = parameter
            text = f"${{{spelling}}}"
            # Grafana leaves a name that it does not know as it is, as in `Outer$Inner`.
            respelled = match[0] != text and reference.name not in variables.declared
            if raw or respelled or match[0].startswith(f"${{{reference.name}."):
                result.replaced.add(reference.name)
            return text
        # What has no value stays as it is: it may be a named group in `label_replace`.
        value = variables.text(reference)
        check_length(length := length + len(value or ""))
        if value is None:
            return match[0]
        result.replaced.add(reference.name)
        return escape(value, literal[0])

    return REFERENCE.sub(fill, literal)


def undeclared(name: str) -> QueryError:
    cause = f"${name} has no value; give it one under `variables` in an `include`"
    return QueryError(Refusal.VARIABLE, cause)


def _guess(match: re.Match[str], variables: Variables, inside: str, previous: str) -> str:
    """A stand-in for a variable with no value, of the kind that its place calls for."""
    name = Reference.of(match).name
    if name not in variables.declared:
        raise undeclared(name)
    before, after = match.string[match.start() - 1 : match.start()], match.string[match.end() :]
    if inside == "[" or previous == "offset":
        return ASSUMED_NUMBER if re.match("[smhdwy]", after) else ASSUMED_DURATION
    if inside == "{":
        return name if re.match(r"\s*[=!]", after) else ""
    if inside == "labels" or re.match(r"[\w:]", before) or re.match(r"[\w:]|\s*[{[]", after):
        return name
    return ASSUMED_NUMBER
