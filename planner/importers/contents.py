"""What a file holds, which decides what kind of file it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from planner.errors import InputError
from planner.importers import foreign, grafana, kubernetes, query_log, rule_forms
from planner.importers.document import raw_text, read_documents, read_text
from planner.importers.files import File
from planner.importers.node import Node
from planner.importers.notes import Notes, text_of
from planner.importers.problems import UnsupportedError
from planner.importers.workload_file import WorkloadFile, read_workload_file
from planner.ir.workload import Origin


@dataclass(frozen=True, slots=True)
class SqlText:
    """A `.sql` file. How it splits into statements depends on the dialect that it is given."""

    text: str


Content: TypeAlias = WorkloadFile | SqlText | query_log.QueryLog | list[Node]
"""The nodes are the documents that are rule files or dashboards."""


def read_content(file: File, notes: Notes) -> Content | None:
    """None if it is left out: with a warning, or quietly if it is another tool's."""
    try:
        return _content(file, notes)
    except InputError as error:
        if not file.searched:
            raise
        notes.skip_file(error, raw_text(file.given))
        return None


def _content(file: File, notes: Notes) -> Content | None:
    if query_log.recognises(file.given):
        return query_log.read_log(file.given, file.shown, notes)
    if file.searched and file.path.exists() and not file.path.is_file():
        raise UnsupportedError("not a regular file", file.shown)
    if file.given.suffix.lower() == ".sql":
        return _sql_text(file)
    try:
        tops = read_documents(file.given, file.shown)
    except InputError as error:
        if not (file.searched and foreign.text_is_foreign(text := raw_text(file.given), error)):
            raise
        notes.pass_over(Origin(file.shown), text)
        return None
    documents = [resource for top in tops for resource in kubernetes.resources(top)]
    # A shell's pattern names a rule file's tests along with it.
    if documents and all(map(foreign.is_rule_test, documents)):
        return None
    if file.searched and all(map(foreign.is_own_output, documents)):
        return None
    if not documents:
        raise InputError("the file is empty", file.shown)
    if not any(map(_is_import, documents)) and foreign.is_workload(documents[0]):
        return _workload_file(documents, file)
    return _imports(documents, file, notes) or (
        None if file.searched else _workload_file(documents, file)
    )


def _is_import(document: Node) -> bool:
    dashboard = "queries" not in document and grafana.recognises(document)
    return dashboard or rule_forms.recognises(document)


def _imports(documents: Sequence[Node], file: File, notes: Notes) -> list[Node]:
    """The rule files and dashboards. Other resources may stand beside them."""
    imports: list[Node] = []
    problems: list[tuple[InputError, Node]] = []
    for document in documents:
        held = [document] if _is_import(document) else list(kubernetes.held_dashboards(document))
        imports += [found for found in held if isinstance(found, Node)]
        problems += [(found, document) for found in held if isinstance(found, InputError)]
        if not held and (problem := foreign.misplaced_queries(document)):
            problems.append((problem, document))
        elif not held:
            notes.pass_over(document.origin, text_of(document))
    for problem, document in problems:
        if not (imports or file.searched):
            raise problem
        notes.skip_file(problem, text_of(document))
    return imports


def _workload_file(documents: Sequence[Node], file: File) -> WorkloadFile:
    first = documents[0]
    if foreign.is_own_output(first):
        raise InputError(
            f"this is the planner's own output ({first['format'].text()[:40]}); "
            "give the files that it was made from",
            file.shown,
        )
    if rule_forms.is_grafana_alerting(first):
        raise first.error("Grafana's own alert rules are not planned", UnsupportedError)
    if not foreign.may_be_workload(first):
        raise first.error(
            "not a workload file (with `queries`, `include` or `sources`), "
            "a rule file (with `groups`) or a Grafana dashboard (with `panels`)"
        )
    if len(documents) > 1:
        raise documents[1].error("a workload file holds one document; use `include` for more")
    return read_workload_file(first)


def _sql_text(file: File) -> SqlText:
    text = read_text(file.given, file.shown)
    if "\0" in text:
        raise InputError("holds a NUL character; save it as plain UTF-8 text", file.shown)
    return SqlText(text.replace("\r\n", "\n").replace("\r", "\n"))
