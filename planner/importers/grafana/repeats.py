"""The copies of a repeated panel: a query for each, or one query that runs for them all."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from planner.frontend import QueryError, Refusal
from planner.importers.drafts import Draft
from planner.importers.grafana import choices
from planner.importers.grafana.choices import Option
from planner.importers.grafana.model import Panel, Repeat
from planner.importers.grafana.variables import Variables
from planner.importers.settings import Declared
from planner.ir.facts import Source
from planner.ir.selection import quote

MAX_COPIES = 200
"""Of one target, each with a query of its own."""

_REPEATABLE = ("query", "custom", "datasource")


@dataclass(frozen=True, slots=True)
class Copy:
    variables: Variables
    runs: float = 1.0
    """How many panels it stands for."""
    named: tuple[str, ...] = ()
    """What tells it from the other copies."""
    assumptions: tuple[str, ...] = ()

    @property
    def suffix(self) -> str:
        return f"{{{','.join(self.named)}}}" if self.named else ""


def repeats_of(panel: Panel, variables: Variables) -> list[Repeat]:
    """Those that can give several copies. In a row's copy, its variable has one value."""
    found: dict[str, Repeat] = {}
    for repeat in panel.repeats:
        name, variable = repeat.variable, variables.declared.get(repeat.variable)
        repeatable = variable is not None and variable.kind in _REPEATABLE
        if repeatable and (variables.selects_all(name) or len(variables.values(name)) > 1):
            found.setdefault(name, repeat)
    return list(found.values())


def as_one(repeats: Sequence[Repeat], variables: Variables) -> Variables:
    """The variables of a query that stands for every copy."""
    return replace(variables, repeated={repeat.variable: None for repeat in repeats})


@dataclass(frozen=True, slots=True)
class Repeater:
    facts: Declared
    later_tab_share: float

    def copies(
        self, repeats: Sequence[Repeat], variables: Variables, shared: Draft, settings: set[str]
    ) -> list[Copy]:
        """`shared` is the target under `as_one`, and `settings` the variables in its options."""
        copies = [Copy(as_one(repeats, variables))]
        parameters = {parameter.name for parameter in shared.parameters.values()}
        for repeat in repeats:
            name = repeat.variable
            options = variables.selected_options(name)
            # No parameter can stand for a window or a datasource.
            differs = name in shared.filled or name in settings
            known = name in parameters and not variables.exported and _is_known(name, variables)
            fits = len(copies) * len(options) <= MAX_COPIES
            if differs and not fits:
                cause = f"${name} repeats it past the limit of {MAX_COPIES} different queries"
                raise QueryError(Refusal.LIMIT, f"{cause}; bind fewer values under `variables`")
            if options and fits and (differs or known):
                copies = [new for copy in copies for new in self._split(copy, repeat, options)]
            else:
                count = len(options) or self._label_values(name, shared.text)
                assumed = () if options else (f"${name} repeats a panel {count:g} times",)
                runs = 1 + (count - 1) * (self.later_tab_share if repeat.tabs else 1)
                copies = [
                    replace(copy, runs=copy.runs * runs, assumptions=copy.assumptions + assumed)
                    for copy in copies
                ]
        return copies

    def _split(self, copy: Copy, repeat: Repeat, options: Sequence[Option]) -> Iterator[Copy]:
        name, variables = repeat.variable, copy.variables
        for position, option in enumerate(options):
            yield replace(
                copy,
                variables=replace(variables, repeated={**variables.repeated, name: option}),
                runs=copy.runs * (self.later_tab_share if repeat.tabs and position else 1),
                named=(*copy.named, f"{name}={quote(option.value)}"),
            )

    def _label_values(self, name: str, query: str) -> float:
        """Where the server gives the options, there is a copy for each value of the label."""
        labels = re.findall(
            rf"""\b(\w++)\s*+=~?\s*+["'][^"']{{0,200}}\$\{{{re.escape(name)}\b""", query
        )
        sources = self.facts.get("sources", {})
        read = [sources[word] for word in re.findall(r"[\w:]++", query) if word in sources]
        for described in read, [self.facts.get("source_defaults", {})]:
            counts = [facts.get("labels", {}).get(key, 0) for facts in described for key in labels]
            if any(counts):
                return float(max(counts))
        return Source().other_labels


def _is_known(name: str, variables: Variables) -> bool:
    """Whether a matcher would take its values, were the panel not repeated."""
    if variables.selects_all(name):
        return bool(choices.fixed_options(variables.declared[name]))
    return name in variables.bound
