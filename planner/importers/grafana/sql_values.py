"""The text that each SQL plugin puts in place of a variable."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from planner.frontend import QueryError, Refusal
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.tokens import tokens
from planner.importers.grafana import choices
from planner.importers.grafana.formats import QUOTE_MARKS
from planner.importers.grafana.sql_plugins import SqlPlugin
from planner.importers.grafana.variables import Reference, Variables

_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


@dataclass(frozen=True, slots=True)
class SqlValues:
    variables: Variables
    plugin: SqlPlugin
    dialect: Dialect
    query: str

    def text(self, reference: Reference) -> str | None:
        """None if the variable has no value."""
        variables, name = self.variables, reference.name
        text = variables.text(reference)
        if text is None or name in variables.built_in or variables.custom_all(name) is not None:
            return text
        if reference.format not in ("", "sqlstring", *QUOTE_MARKS):
            return text
        options = variables.selected_options(name)
        values = [option.properties.get(reference.path, option.value) for option in options]
        return self.spelled(reference, list(map(variables.with_built_in, values)))

    def adds_quotes(self, reference: Reference) -> bool:
        return self.spelled(reference, ["text"]) == "'text'"

    def spelled(self, reference: Reference, values: Sequence[str]) -> str:
        name = reference.name
        if reference.format == "sqlstring":
            return self._listed(name, [text.replace("'", "''") for text in values])
        if mark := QUOTE_MARKS.get(reference.format):
            return self._listed(name, [text.replace(mark, f"\\{mark}") for text in values], mark)
        if reference.format:
            return ",".join(values)
        match self.plugin:
            case SqlPlugin.CLICKHOUSE:
                return self._listed(name, values) if self._is_list(name) else values[0]
            case SqlPlugin.POSTGRES:
                doubled = [text.replace("'", "''") for text in values]
                return self._listed(name, doubled) if self.variables.is_plural(name) else doubled[0]
            case SqlPlugin.ALTINITY:
                return self._by_place(name, values)

    def within(self, mark: str, name: str, text: str) -> str:
        """Text for the inside of quotes. A plugin puts it there as it is."""
        if len(list(tokens(mark + text + mark, self.dialect))) == 1:
            return text
        if text.count(mark) % 2 or mark not in text:
            # Grafana would send a string that has no end. What was meant is plain.
            escaped = text.replace("\\", "\\\\") if self.dialect is Dialect.CLICKHOUSE else text
            return escaped.replace(mark, mark * 2)
        cause = f"${name} becomes {text:.60}, which would end the quotes around it"
        raise QueryError(Refusal.VARIABLE, f"{cause}; remove those, or use another format")

    def _listed(self, name: str, values: Sequence[str], mark: str = "'") -> str:
        return ",".join(mark + self.within(mark, name, text) + mark for text in values)

    def _flag(self, name: str, key: str) -> bool | None:
        variable = self.variables.declared.get(name)
        return variable.spec[key].is_true() if variable and key in variable.spec else None

    def _is_list(self, name: str) -> bool:
        """Whether Grafana holds its value as a list, as it does even while that has one member."""
        variables = self.variables
        several = variables.selects_all(name) or len(variables.values(name)) > 1
        return name not in variables.repeated and (several or bool(self._flag(name, "multi")))

    def _by_place(self, name: str, values: Sequence[str]) -> str:
        """Altinity's plugin looks at the whole query, and then spells a variable one way in it."""
        used = rf"\$\{{?{re.escape(name)}\}}?"

        def found(*patterns: str) -> bool:
            return any(re.search(pattern, self.query, re.IGNORECASE) for pattern in patterns)

        variable = self.variables.declared.get(name)
        offered = choices.options(variable) if variable else ()
        numbers = all(_NUMBER.fullmatch(option.value) for option in offered)
        literals = [
            text if numbers and _NUMBER.fullmatch(text) else _escaped(text) for text in values
        ]
        if found(rf"IN\s*(\(\s*{used}\s*\)|\[\s*{used}\s*\])", rf"\btuple\s*\(\s*{used}"):
            return ",".join(literals)
        if self._is_list(name):
            return f"[{', '.join(literals)}]"
        # Any quote before it and any after it will do, even those of two other strings.
        spans = (self.query.partition(mark)[2].rpartition(mark)[0] for mark in "'\"")
        is_name = found(rf"{used}\.", rf"\.{used}", rf"\b(FROM|JOIN|INTO|TO|TABLE)\s+{used}")
        if is_name or any(re.search(used, span) for span in spans):
            return values[0]
        if name in self.variables.repeated:
            return self._listed(name, values)
        plain = self._flag(name, "multi") is self._flag(name, "includeAll") is False
        return values[0] if plain else literals[0]


def _escaped(text: str) -> str:
    return "'" + re.sub(r"[\\']", r"\\\g<0>", text) + "'"
