"""Telling other tools' files from ours, among those that a search of a folder finds."""

import re
from collections.abc import Iterable, Mapping

from planner.errors import InputError
from planner.importers.node import Node, nearest
from planner.importers.options import LANGUAGES
from planner.importers.problems import MalformedError, UnsupportedError
from planner.importers.rule_forms import holds_rules
from planner.importers.settings import METRIC, SECTIONS
from planner.importers.workload_file import KEYS

_OUTPUT_FORMATS = ("planner-", "asap-stage-pipeline/")
_OUR_WORDS = re.compile(
    r"""\b(groups|expr|panels|schemaVersion|templating|promql|metricsql|queries)["']?[ \t]*:"""
    r"|PrometheusRule|VMRule|GrafanaDashboard"
)
_JSON_DIALECT = re.compile(r"(?m)^[ \t]*+(//|/\*)|\}\r?\n\{")
"""Comments, or a value on each line."""
_MOST_KEYS = 100


def is_own_output(document: Node) -> bool:
    return "format" in document and str(document["format"].value).startswith(_OUTPUT_FORMATS)


def is_rule_test(document: Node) -> bool:
    """A file for `promtool test rules`, or for vmalert's tool of the same kind."""
    return "tests" in document and "rule_files" in document


def text_is_foreign(text: str, problem: InputError) -> bool:
    """Of a file that could not be parsed. One that no tool could read may be anyone's."""
    if not text or _OUR_WORDS.search(text):
        return False
    return not isinstance(problem, MalformedError) or bool(_JSON_DIALECT.search(text))


def misplaced_queries(document: Node) -> InputError | None:
    """The problem with a document that has rules or panels where none are read."""
    if "spec" in document and "panels" in document["spec"] and "layouts" in document["spec"]:
        return document.error("a Perses dashboard is not read", UnsupportedError)
    if not holds_rules(document):
        return None
    top = document.one_or_more()
    keys = [key for node in top if isinstance(node.value, dict) for key in node.value]
    if "kind" not in document and _near(keys, ("groups", "rules", "expr")):
        return document.error("a rule file must have its rules in a list of groups, under `groups`")
    cause = "rules are not read from here; give them as a rule file or a PrometheusRule"
    return document.error(cause, UnsupportedError)


def may_be_workload(document: Node) -> bool:
    return isinstance(document.value, dict) and _near(document.value, KEYS)


def is_workload(document: Node) -> bool:
    """Whether it was meant as one, even with mistakes. Helm's `sources` and `dashboards`, and the
    `include` of many tools, have other shapes or stand among other keys."""
    if not isinstance(document.value, dict):
        return False
    entries = list(document.value.items())[:_MOST_KEYS]
    meant = [(nearest(key, KEYS, cutoff=0.75), node) for key, node in entries]
    ours = [key for key, node in meant if key and _fits(key, node)]
    if all(key for key, _ in meant):
        return bool(ours) or "queries" in document or isinstance(document["sources"].value, dict)
    mostly = any(key in SECTIONS for key in ours) and 2 * len(ours) >= len(entries)
    return mostly or "queries" in ours


def _fits(key: str, node: Node) -> bool:
    inner = [entry for entry in node.one_or_more() if isinstance(entry.value, dict)]
    keys = [key for entry in inner for key in entry.mapping()]
    match key, SECTIONS.get(key):
        case "queries", _:
            return (isinstance(node.value, list) and not inner) or _near(keys, LANGUAGES)
        case "include", _:
            return not inner or _near(keys, ("path",))
        case "sources", _:
            sources = [source for entry in inner for source in entry.mapping().values()]
            return not node.value or any(map(_is_source, sources))
        case _, Mapping() as section:
            return _near(keys, section)
        case _:
            return True


def _is_source(node: Node) -> bool:
    if not isinstance(node.value, dict):
        return not node
    typed = node["type"].value in ("gauge", "counter", "table")
    facts = [key for key in node.value if key != "type"]
    return typed or _near(facts, (*METRIC, "columns", "time_column", "rows_per_second"))


def _near(keys: Iterable[str], known: Iterable[str]) -> bool:
    return any(nearest(key, known, cutoff=0.75) for key in list(keys)[:_MOST_KEYS])
