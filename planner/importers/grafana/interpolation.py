"""Filling a query's variables in. What becomes of one depends on where it stands."""

import re
from dataclasses import dataclass, field

from planner.frontend import QueryError, Refusal
from planner.frontend.promql.prescan import check_length
from planner.frontend.promql.tokens import COMMENT, STRING
from planner.importers.grafana.formats import QUOTING, escape
from planner.importers.grafana.variables import REFERENCE, Reference, Variables
from planner.ir.selection import Parameter, quote

ASSUMED_DURATION = "5m"
ASSUMED_NUMBER = "1"
_MOST_NESTED = 5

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
            token = _String(token, variables, result, previous[-1] if in_matcher else "").filled()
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


@dataclass(slots=True)
class _String:
    literal: str
    variables: Variables
    result: Interpolated
    operator: str
    """In a matcher's value, the last character of its operator."""
    length: int = 0

    @property
    def _raw(self) -> bool:
        return self.literal[0] == "`"

    def filled(self) -> str:
        # Nothing can be escaped between backticks.
        requoted = self._raw and REFERENCE.search(self.literal)
        return self._fill(quote(self.literal[1:-1]) if requoted else self.literal, ())

    def _fill(self, text: str, within: tuple[str, ...]) -> str:
        """`within` has the variables whose text for "All" this is."""
        return REFERENCE.sub(lambda match: self._variable(match, within), text)

    def _variable(self, match: re.Match[str], within: tuple[str, ...]) -> str:
        reference, variables = Reference.of(match), self.variables
        name = reference.name
        if self.operator and (text := self._parameter(match, reference)):
            return text
        value = variables.text(reference)
        check_length(length := self.length + len(value or ""))
        self.length = length
        if value is not None or name in variables.repeated:
            self.result.replaced.add(name)
        # What has no value stays as it is: it may be a named group in `label_replace`.
        if value is None or name in within or len(within) > _MOST_NESTED:
            return match[0]
        if value != variables.custom_all(name):
            return escape(value, '"' if self._raw else self.literal[0])
        # Grafana escapes nothing in the text for "All", and fills in the variables that it has.
        return self._fill(quote(value)[1:-1] if self._raw else value, (*within, name))

    def _parameter(self, match: re.Match[str], reference: Reference) -> str | None:
        name, variables = reference.name, self.variables
        parameter = variables.parameter(
            name, in_pattern=self.operator == "~", format_name=reference.format, path=reference.path
        )
        if parameter is None:
            return None
        self.result.parameters[str(reference)] = parameter
        text = f"${{{reference}}}"
        variable = variables.declared.get(name)
        # Grafana leaves a name that it does not know as it is, as in `Outer$Inner`.
        respelled = match[0] != text and variable is None
        # A value with a quote mark may end the string, and go on to other matchers.
        custom = variable.spec["allValue"].text("") if variable else ""
        quoted = reference.format in QUOTING or re.search("[\"'`]", custom)
        if self._raw or respelled or quoted or reference.path:
            self.result.replaced.add(name)
        return text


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
