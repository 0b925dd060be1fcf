"""Running an export on drawn files, and reading what it wrote as a YAML or JSON library does."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fuzz.files.meant import Meant, Repository
from fuzz.files.ruler import Rule
from fuzz.files.saving import documents_in, leaves
from planner.importers import load_workload, parse_duration
from planner.optimizer.pipeline import Planner

if TYPE_CHECKING:
    from planner.backends.prometheus.export.choosing import Choice
    from planner.backends.prometheus.export.limits import Limits

_NEW_PHASE = 4_100
"""A ruler picks each group's phase by a hash."""


@dataclass(frozen=True, slots=True)
class Exported:
    choice: Choice
    write: Callable[[Path], None]
    """It writes the same files again."""
    copies: Mapping[str, str]
    """Each copy's text, by its original's name."""
    rule_files: Mapping[str, str]
    """The text of each file of new rules, by datasource."""
    report: str

    def texts(self, queries: Sequence[Meant]) -> list[str]:
        """What stands in each query's place now, or is printed for a panel in a manifest."""
        read = {name: documents_in(name, text) for name, text in self.copies.items()}
        scalars = {(name, *place): leaf for name in read for place, leaf in leaves(read[name])}
        texts = [str(scalars.get((q.file, *q.place)) or self._printed(q)) for q in queries]
        # A block's last line end is lost with the file's.
        pairs = zip(texts, (query.written for query in queries), strict=True)
        return [written if text.strip() == written.strip() else text for text, written in pairs]

    def _printed(self, query: Meant) -> str:
        texts = self.choice.rewriting.texts if query.role == "panel" else {}
        return next((texts[id_] for id_ in texts if re.fullmatch(query.id, id_)), query.written)

    def rules(self, datasource: str) -> Iterator[Rule]:
        for document in documents_in("", self.rule_files.get(datasource, "")):
            for group in document.get("spec", document)["groups"]:
                interval = parse_duration(group["interval"])
                for rule in group["rules"]:
                    yield Rule(group["name"], interval, _NEW_PHASE, rule["record"], rule["expr"])


def exported(folder: Path, given: Sequence[str], limits: Limits, out: Path) -> Exported:
    """As `planner export` does it."""
    from planner.backends.prometheus.export.choosing import choose
    from planner.backends.prometheus.export.files import export_of
    from planner.backends.prometheus.export.folder import write_export
    from planner.backends.prometheus.export.report import report

    choice = choose(load_workload([folder / path for path in given]), Planner(), limits)
    export = export_of(choice.workload, choice.rewriting)
    write = partial(write_export, export)
    write(out)

    def written(paths: Mapping[str, Path]) -> dict[str, Any]:
        return {key: (out / path).read_bytes().decode() for key, path in paths.items()}

    copies = {Path(file).relative_to(folder).as_posix(): to for file, to in export.copies.items()}
    sections = report(choice, export, out, verified=False)
    return Exported(choice, write, written(copies), written(export.rule_files), "\n".join(sections))


def recording_rules(repository: Repository, texts: Sequence[str]) -> list[Rule]:
    """Those of the repository, where `texts` has the text of each of its queries."""
    contexts = list(dict.fromkeys(query.context for query in repository.queries))
    return [
        Rule(
            query.context,
            query.every,
            1_300 * contexts.index(query.context) + 300 if query.phase is None else query.phase,
            query.record,
            str(text),
            tuple(query.labels.items()),
            query.offset,
            query.apart,
        )
        for query, text in zip(repository.queries, texts, strict=True)
        if query.record and query.every and not query.skipped
    ]
