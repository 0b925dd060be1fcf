"""Writes docs/functions.md. Run it after changing planner/functions/."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from planner.frontend.promql.metricsql import EXTENSIONS
from planner.functions import AGGREGATIONS, BINARY_OPERATORS, FUNCTIONS
from planner.functions.definition import BinaryDefinition, Definition, Language
from planner.functions.parameters import Parameter
from planner.ir.contract import Carries

PAGE = Path(__file__).parent.parent / "docs" / "functions.md"

_INTRODUCTION = """\
# Functions

<!-- scripts/write_functions.py writes this page from planner/functions/. -->

With a **state**, a function can be computed from panes, and so with no raw data. **Error** is the
error of an estimate that may pass through it; any other input must be exact.
[Accuracy](accuracy.md) has the sketches. A last argument with `?` may be left out, and one with `…`
may also be repeated.
"""
_ERRORS = {
    Carries.NOTHING: "",
    Carries.ANY: "any",
    Carries.RELATIVE: "relative",
    Carries.PRODUCT: "relative",
    Carries.RATIO: "relative",
    Carries.EXTREME: "relative",
    Carries.SUM: "relative, if non-negative",
    Carries.TOTAL: "relative, if non-negative",
    Carries.LEFT: "any, on the left",
    Carries.EITHER: "any, but frequency only on the right",
    Carries.ONE_OF_MANY: "any but frequency",
}


def _call(name: str, takes: Sequence[Parameter], variadic: int | None = 0) -> str:
    mark = {0: "", 1: "?"}.get(variadic, "…") if variadic is not None else "…"
    return f"`{name}({', '.join(parameter.name for parameter in takes)}{mark})`"


def _table(title: str, definitions: Iterable[Definition], language: Language) -> Iterator[str]:
    yield f"\n## {title}\n\n| Written | Gives | State | Error |\n|---|---|---|---|\n"
    for definition in sorted(definitions, key=lambda definition: definition.name):
        if definition.language is language:
            written = _call(definition.name, definition.takes, definition.variadic)
            if isinstance(definition, BinaryDefinition):
                written = f"`a {definition.name} b`"
            state = definition.accumulator or ("a sketch" if definition.statistic else "")
            error = _ERRORS[(definition.accumulator or definition).carries]
            yield f"| {written} | {definition.doc} | {state} | {error} |\n"


def page() -> str:
    return "".join(
        [
            _INTRODUCTION,
            *_table("PromQL's functions", FUNCTIONS.values(), Language.PROMQL),
            *_table("Aggregations", AGGREGATIONS.values(), Language.PROMQL),
            *_table("Binary operators", BINARY_OPERATORS.values(), Language.PROMQL),
            *_table("MetricsQL's functions", FUNCTIONS.values(), Language.METRICSQL),
            "\nThese become PromQL, so they share work with it, and plans show them that way.\n",
            "\n| Written | Planned as |\n|---|---|\n",
            *(f"| {_call(name, it.takes)} | {it.doc} |\n" for name, it in EXTENSIONS.items()),
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
