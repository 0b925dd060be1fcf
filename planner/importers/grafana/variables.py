"""The values that a panel's variables have."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from planner.importers.grafana import choices, timing
from planner.importers.grafana.choices import ALL_LABEL, Option
from planner.importers.grafana.formats import PATTERNS, formatted
from planner.importers.grafana.model import ALL, Variable
from planner.importers.node import Node
from planner.ir.selection import Parameter

REFERENCE = re.compile(
    r"\$(?P<plain>[^\W\d]\w*+)"
    r"|\$\{(?P<braced>[^\W\d]\w*+)(?:\.(?P<path>[^:{}]{1,100}))?(?::(?P<format>[^{}]{1,100}))?\}"
    r"|\[\[(?P<bracketed>\w++)(?::(?P<old_format>\w++))?\]\]",
    re.ASCII,
)
"""`$v`, `${v}`, `${v:format}` and `[[v]]`. No name starts with a digit, so `$1` is left alone."""
MAX_LISTED = 500
"""With more options than this, "All" is taken as every value, since listing them could take a
query past its limit on length."""


@dataclass(frozen=True, slots=True)
class Reference:
    name: str
    format: str = ""
    path: str = ""
    """A property of the chosen option, as in `${name.path}`."""

    @staticmethod
    def of(match: re.Match[str]) -> Reference:
        name = match["plain"] or match["braced"] or match["bracketed"]
        return Reference(name, match["format"] or match["old_format"] or "", match["path"] or "")

    @staticmethod
    def whole(text: str) -> Reference | None:
        """The variable that makes up the whole of `text`, if one does."""
        match = REFERENCE.fullmatch(text.strip())
        return Reference.of(match) if match else None

    def __str__(self) -> str:
        """What stands between `${` and `}`."""
        return self.name + f".{self.path}" * bool(self.path) + f":{self.format}" * bool(self.format)


@dataclass(frozen=True, slots=True)
class Variables:
    """What a panel sees: the dashboard's variables, the user's bindings, and Grafana's own."""

    declared: Mapping[str, Variable]
    bound: Mapping[str, tuple[str, ...]]
    span: int
    built_in: Mapping[str, str] = field(default_factory=dict)
    exported: bool = False
    """Whether the query is to be written back. A variable in a matcher then stays a parameter
    though its value is known, since a viewer can choose another."""
    repeated: Mapping[str, Option | None] = field(default_factory=dict)
    """In a repeated panel, this copy's value, or None where one query stands for every copy."""

    def parameter(
        self, name: str, *, in_pattern: bool = False, format_name: str = "", path: str = ""
    ) -> Parameter | None:
        """What the variable is in a matcher, unless its value is fixed."""
        variable = self.declared.get(name)
        scope = variable.scope if variable else ""
        if name in self.built_in:
            return None
        if name in self.repeated:
            return None if self.repeated[name] else Parameter(f"{scope}/repeated", name)
        if variable and variable.kind == "constant":
            one_value = re.fullmatch(r"[\w.:/-]+", self.text(Reference(name)) or "")
            if not (self.exported and one_value):
                return None
        if not self.selects_all(name):
            return None if name in self.bound else Parameter(scope, name)
        if self.exported:
            return Parameter(scope, name, selects_all=True)
        if format_name == "text":
            return None
        if (custom := self.custom_all(name)) is not None:
            return Parameter(scope, name, True) if custom == ".*" and in_pattern else None
        if variable and 0 < len(choices.fixed_options(variable)) <= MAX_LISTED:
            return None
        # The server gives the options, which are taken to be all of the label's values.
        return Parameter(scope, name, format_name in PATTERNS and not path)

    def text(self, reference: Reference) -> str | None:
        """The variable's value in the reference's format, or None if it has no value."""
        name = reference.name
        if name in self.built_in:
            return self.built_in[name]
        if self.selects_all(name) and reference.format == "text":
            return ALL_LABEL
        if (custom := self.custom_all(name)) is not None:
            return custom
        values = [
            option.label
            if reference.format == "text"
            else option.properties.get(reference.path, option.value)
            for option in self.selected_options(name)
        ]
        if not values:
            return None
        # A copy of a repeated panel has a lone value, which is still escaped as a pattern.
        plural = self.is_plural(name) and not (name in self.repeated and reference.format)
        return formatted(name, values, reference.format, plural=plural)

    def with_built_in(self, value: str) -> str:
        """A saved value may itself be one such as `$__interval`, which Grafana fills in later."""
        inner = Reference.whole(value)
        return self.built_in.get(inner.name, value) if inner else value

    def custom_all(self, name: str) -> str | None:
        """The text that the dashboard puts for "All", where that is selected."""
        variable = self.declared.get(name)
        custom = variable.spec["allValue"].text("") if variable and self.selects_all(name) else ""
        return custom or None

    def selected(self, name: str) -> Sequence[str]:
        """Its values, where "All" stands for every option."""
        return [option.value for option in self.selected_options(name)]

    def selected_options(self, name: str) -> Sequence[Option]:
        if not self.selects_all(name):
            return self._chosen(name)
        return choices.options(self.declared[name]) if name in self.declared else ()

    def is_plural(self, name: str) -> bool:
        """Whether it may have several values."""
        variable = self.declared.get(name)
        flags = (variable.spec["multi"], variable.spec["includeAll"]) if variable else ()
        return any(flag.is_true() for flag in flags) or len(self.selected(name)) > 1

    def setting(self, node: Node) -> str:
        """A panel's option with its variables filled in. It is empty if one has no value."""
        text = node.text("")[:1000]
        values = [self.values(Reference.of(match).name) for match in REFERENCE.finditer(text)]
        if not all(values):
            return ""
        rest = iter(values)
        return REFERENCE.sub(lambda _: next(rest)[0], text).strip()

    def values(self, name: str) -> Sequence[str]:
        """The bound values, or else the saved ones, or else the first that is on offer."""
        return [option.value for option in self._chosen(name)]

    def selects_all(self, name: str) -> bool:
        if name in self.repeated:
            return False
        if name in self.bound:
            return self.bound[name] in ((ALL,), (ALL_LABEL,))
        if (variable := self.declared.get(name)) is None:
            return False
        # With nothing saved, Grafana takes the first option, and "All" comes first.
        saved = choices.saved(variable)
        return saved[0].value == ALL if saved else variable.spec["includeAll"].is_true()

    def _chosen(self, name: str) -> Sequence[Option]:
        variable = self.declared.get(name)
        if name in self.repeated:
            return (copy,) if (copy := self.repeated[name]) else ()
        if name in self.bound:
            offered = [*choices.saved(variable), *choices.options(variable)] if variable else ()
            known = {option.value: option for option in offered}
            return [known.get(value) or Option(value, value) for value in self.bound[name]]
        if variable is None:
            return ()
        chosen = choices.saved(variable) or choices.options(variable)[:1]
        first = chosen[0].value if chosen else ""
        if variable.kind == "interval" and (first == "auto" or first.startswith("$__auto")):
            return (Option(automatic := self._automatic(variable.spec), automatic),)
        # An export for sharing leaves a constant pointing at an input.
        source = self.declared.get(inner.name) if (inner := Reference.whole(first)) else None
        return choices.saved(source) if variable.kind == "constant" and source else chosen

    def _automatic(self, spec: Node) -> str:
        count = spec["auto_count"].number(0, 1e6) if spec["auto_count"].value else 0
        least = timing.interval_of(spec["auto_min"].text("10s"))
        return timing.largest_unit(max(timing.round_interval(self.span / (count or 30)), least))
