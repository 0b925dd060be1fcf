"""What an export holds: files of new rules, and copies of the dashboards and rule files."""

import re
from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from planner.backends.copies import edited_copies
from planner.backends.digests import with_digests
from planner.backends.prometheus.export.rewriting import Rewriting, Rule
from planner.backends.prometheus.export.rule_files import resource_like, rule_file
from planner.importers.mentions import names_in
from planner.ir.workload import Query, Role, SkippedQuery, Workload
from planner.optimizer.prometheus.readers import unparsed_texts


@dataclass(frozen=True, slots=True)
class Export:
    """Files go by their paths within the export's folder."""

    contents: Mapping[Path, bytes]
    rule_files: Mapping[str, Path]
    """By datasource."""
    copies: Mapping[str, Path]
    """By the file that was copied."""
    needed: frozenset[str]
    """The words of the queries, less the metrics that the files' own rules record."""


def in_a_copy(query: Query | SkippedQuery) -> bool:
    """Not those of a workload file or a query log, which only describe queries kept elsewhere,
    nor those of a dashboard that a manifest holds as text, which have no spans."""
    return bool(query.usage.role is not Role.QUERY and query.usage.span and query.origin)


def export_of(workload: Workload, rewriting: Rewriting) -> Export:
    copies, contents = edited_copies(filter(in_a_copy, workload.written), rewriting.texts)

    by_datasource: dict[str, list[Rule]] = defaultdict(list)
    for rule in rewriting.rules:
        by_datasource[rule.selection.datasource].append(rule)
    rules_given = (q for q in filter(in_a_copy, workload.written) if q.usage.role is not Role.PANEL)
    resource = resource_like(sorted({rule.origin.file for rule in rules_given if rule.origin}))
    # Once put beside the user's files, new rules must not take the place of an earlier export's.
    rule_files, taken = {}, {Path(copy.name) for copy in copies.values()}
    for datasource, rules in sorted(by_datasource.items()) or [("", [])]:
        suffix = re.sub(r"[^a-z0-9]+", "-", datasource.lower())[:60].strip("-")
        suffix = suffix if len(by_datasource) > 1 else ""
        rule_files[datasource] = name = _unused(f"recording-rules-{suffix}".strip("-"), taken)
        taken.add(name)
        contents[name] = rule_file(rules, name.stem, resource).encode()
    first = next(iter(rule_files.values()))
    return Export(with_digests(contents, first), rule_files, copies, _needed(workload))


def _needed(workload: Workload) -> frozenset[str]:
    """By the text, so that what could not be read counts too."""
    texts = [query.text for query in workload.queries] + unparsed_texts(workload)
    recorded = {rule.usage.recording.metric for rule in workload.written if rule.usage.recording}
    return frozenset[str]().union(*map(names_in, texts)) - recorded


def _unused(stem: str, taken: Container[Path]) -> Path:
    names = (Path(f"{stem}-{n}.yml" if n > 1 else f"{stem}.yml") for n in count(1))
    return next(name for name in names if name not in taken)
