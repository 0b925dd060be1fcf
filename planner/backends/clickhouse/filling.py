"""A saved query as the text that a server is sent."""

import re
from collections.abc import Mapping
from datetime import timedelta

from planner.checking.engines.clock import at_time
from planner.frontend.clickhouse.parsing import VARIABLE
from planner.frontend.sql.dialects import Dialect
from planner.importers.grafana.macro_calls import MacroCall, expand
from planner.ir.template import Template
from planner.ir.time import EPOCH


def at_instant(text: str, now: int) -> str:
    return at_time(text, Dialect.CLICKHOUSE, EPOCH + timedelta(milliseconds=now))


def filled(text: str, template: Template, values: Mapping[str, str]) -> str:
    """With its macros expanded. A variable that has no value stays, unless a list is only that."""

    def meaning(macro: MacroCall) -> str | None:
        if (form := template.macros.get(macro.name)) is None:
            return None
        if form:
            return form.format(*macro.arguments)
        test, variable = macro.arguments
        if variable not in template.unset:
            return test
        return "1=1" if macro.name.startswith("$__") else " "

    text = expand(text, Dialect.CLICKHOUSE, meaning)
    text = re.sub(VARIABLE, lambda found: values.get(found[0], found[0]), text)
    return re.sub(rf"(?i)\bIN\s*\(\s*(?:{VARIABLE})\s*\)", "IS NOT NULL", text)
