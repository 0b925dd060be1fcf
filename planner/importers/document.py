"""From a YAML or JSON file to nodes, within the limits on size, depth and aliases."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from planner.errors import InputError
from planner.importers.node import Node
from planner.importers.problems import MalformedError, UnsupportedError

MAX_BYTES = 16 * 2**20
MAX_VALUES = 1_000_000
MAX_DEPTH = 100
MAX_ALIAS_GROWTH = 2_000_000
"""The characters that a file's aliases may stand for, in all."""

_VALUE_SIZE = 8
"""What each value counts for besides its text, so that empty ones add up too."""

_NULLS = ("", "~", "null", "Null", "NULL")
_JSON_STRING = r'"(?:[^"\\]++|\\.)*+"'
_JSON_ENTRY = re.compile(
    rf'[\s,]*+(?:({_JSON_STRING})\s*+:\s*+)?+({_JSON_STRING}|[][{{}}]|[^][{{}}\s,:"]++)'
)
"""A value or a bracket, with its key if it has one."""
_HELM = re.compile(r"\{\{[^{}]{0,200}(\.(Values|Release|Chart|Capabilities)\b|\binclude \")")
_TEMPLATE = re.compile(r"(?m)^\{\{|^[ \t]*+\{%|[:-] +%\{\w+\}")
"""Go's, Jinja's, or vmalert's placeholder for an environment variable."""

_SLIPS = {
    "\xa0": "replace the no-break space (U+00A0) with a plain one",
    "(?m)^```": "remove the Markdown fence",
}
_YAML_SLIPS = {
    **_SLIPS,
    r"(?m)^ *\t": "indent with spaces, not tabs",
    r"(promql|metricsql|expr): +[^\s\"'|>].*$": "put the query in single quotes",
    r"sql: +[^\s|>].*$": "write `sql: |`, and the query on the lines below it, indented",
}
_JSON_SLIPS = {
    **_SLIPS,
    r",\s*[]}]": "remove the comma before the closing bracket",
    r"(?m)(^|\s)(//|/\*|#)": "JSON has no comments",
}


def read_text(path: Path, file: str) -> str:
    """`file` is the path's name in messages."""
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise UnsupportedError(f"cannot be read: {error.strerror}", file) from None
    if len(content) > MAX_BYTES:
        raise UnsupportedError(f"over the limit of {MAX_BYTES >> 20} MiB a file; split it up", file)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UnsupportedError("not UTF-8 text; save it as UTF-8", file, line) from None


def raw_text(path: Path) -> str:
    """Whatever words can be made out in a file that was refused, even in UTF-16."""
    if not os.path.isfile(path):  # noqa: PTH113 (pathlib's raises for some names)
        return ""
    try:
        with path.open("rb") as stream:
            return stream.read(MAX_BYTES).replace(b"\0", b"").decode(errors="replace")
    except OSError:
        return ""


def read_documents(path: Path, file: str) -> list[Node]:
    """The documents in a file that are not empty."""
    text = read_text(path, file)
    if not text.strip():
        return []
    tree = _Tree(file)
    try:
        (_read_json if path.suffix.lower() == ".json" else _read_yaml)(text, tree)
    except InputError as error:
        if _HELM.search(text):
            cause = "this is a Helm template; render it first, with `helm template`"
            raise UnsupportedError(cause, file, error.line) from None
        if _TEMPLATE.search(text) and not isinstance(error, UnsupportedError):
            raise UnsupportedError(
                "this is a template; render it first", file, error.line
            ) from None
        raise
    return [document for document in tree.documents if document]


def document_of(value: Mapping[str, object], file: str) -> Node:
    """Plain JSON values, as if a file had held them."""
    tree = _Tree(file)
    _read_json(json.dumps(value), tree)
    return tree.documents[0]


def embedded_json(scalar: Node) -> Node:
    """The document that a scalar holds as text. It has no spans, since they would not be its
    file's."""

    def in_file(line: int | None) -> int:
        return scalar.line + (line or 0) * scalar.block

    tree = _Tree(scalar.file)
    try:
        _read_json(scalar.text(), tree)
    except InputError as error:
        cause = f"in `{scalar.key}`: {error.cause}"
        raise type(error)(cause, scalar.file, in_file(error.line)) from None
    (document,) = tree.documents
    for node in document.walk():
        node.line, node.key_line, node.span = in_file(node.line), in_file(node.key_line), None
    return replace(document, key=scalar.key)


def whole_characters(text: str) -> str:
    """Half of a surrogate pair is valid JSON, but cannot be printed."""
    return str.encode(text, errors="replace").decode()


@dataclass(slots=True)
class _Built:
    """A node, with its size and height once its aliases are expanded."""

    node: Node
    size: int = _VALUE_SIZE
    height: int = 0
    anchor: str | None = None
    key: Node | None = None
    """In an open mapping, the key that waits for its value."""


class _Tree:
    """Builds nodes from a flat run of events, so that no input can exhaust a stack."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.documents: list[Node] = []
        self._open: list[_Built] = []
        self._anchors: dict[str, _Built] = {}
        self._values = self._growth = 0

    def scalar(
        self,
        text: str | None,
        line: int,
        span: tuple[int, int],
        anchor: str | None = None,
        *,
        block: bool = False,
    ) -> None:
        node = Node(text, self.file, line, span=span, block=block)
        self._add(_Built(node, _VALUE_SIZE + len(text or ""), 0, anchor))

    def open(self, *, mapping: bool, line: int, anchor: str | None = None) -> None:
        self._check_depth(1, line)
        self._open.append(_Built(Node({} if mapping else [], self.file, line), 1, 1, anchor))

    def close(self) -> None:
        built = self._open.pop()
        _merge_keys(built.node)
        built.size += _VALUE_SIZE
        self._add(built)

    def alias(self, anchor: str, line: int) -> None:
        if (built := self._anchors.get(anchor)) is None:
            cause = f"*{anchor} names no finished anchor; if it is text, put it in quotes"
            raise InputError(cause, self.file, line)
        self._growth += built.size
        if self._growth > MAX_ALIAS_GROWTH:
            cause = f"its aliases expand past the limit of {MAX_ALIAS_GROWTH:,} characters"
            raise UnsupportedError(cause, self.file, line)
        self._check_depth(built.height, line)
        self._add(_Built(replace(built.node, line=line), built.size, built.height))

    def _check_depth(self, height: int, line: int) -> None:
        if len(self._open) + height > MAX_DEPTH:
            raise self.too_deep(line)

    def too_deep(self, line: int | None) -> InputError:
        return UnsupportedError(f"nested past the limit of {MAX_DEPTH} levels", self.file, line)

    def _add(self, built: _Built) -> None:
        node = built.node
        self._values += 1
        if self._values > MAX_VALUES:
            raise _too_many(node)
        if built.anchor:
            self._anchors[built.anchor] = built
        if not self._open:
            self.documents.append(node)
            return
        parent = self._open[-1]
        parent.size += built.size
        parent.height = max(parent.height, built.height + 1)
        entries = parent.node.value
        if isinstance(entries, list):
            entries.append(node)
        elif parent.key is None:
            if not isinstance(node.value, str | None):
                fix = (
                    "put text that starts with { in quotes; if this is a template, render it first"
                )
                raise node.error(f"a key must be text; {fix}")
            parent.key = node
        elif isinstance(entries, dict):
            node.key, node.key_line, parent.key = parent.key.text("null"), parent.key.line, None
            if node.key in entries:
                raise node.duplicate()
            entries[node.key] = node


def _read_yaml(text: str, tree: _Tree) -> None:
    try:
        for event in yaml.parse(text, yaml.CSafeLoader):
            line = event.start_mark.line + 1 if event.start_mark else 1
            if isinstance(event, yaml.ScalarEvent):
                null = event.implicit[0] and event.value in _NULLS
                start, end = (m.index if m else 0 for m in (event.start_mark, event.end_mark))
                value = None if null else event.value
                tree.scalar(value, line, (start, end), event.anchor, block=event.style == "|")
            elif isinstance(event, yaml.CollectionStartEvent):
                mapping = isinstance(event, yaml.MappingStartEvent)
                tree.open(mapping=mapping, line=line, anchor=event.anchor)
            elif isinstance(event, yaml.CollectionEndEvent):
                tree.close()
            elif isinstance(event, yaml.AliasEvent):
                tree.alias(str(event.anchor), line)
    except yaml.MarkedYAMLError as error:
        raise _yaml_error(error, text, tree.file) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        cause = f"holds the control character U+{error.character:04X}; save it as plain UTF-8 text"
        if error.character == 0x1B:
            cause = "holds colour codes; print it again without them (mimirtool: --disable-color)"
        raise MalformedError(cause, tree.file, line) from None


def _yaml_error(error: yaml.MarkedYAMLError, text: str, file: str) -> InputError:
    line = error.problem_mark.line if error.problem_mark else 0
    cause = f"not valid YAML: {error.problem}"
    if error.context and error.context_mark and error.context_mark.line != line:
        cause += f", {error.context} from line {error.context_mark.line + 1}"
    # A slip is often noticed only on the line after it.
    nearby = "\n".join(text.split("\n")[max(0, line - 1) : line + 1])
    return MalformedError(cause + _fix(nearby, _YAML_SLIPS), file, line + 1)


def _fix(nearby: str, slips: Mapping[str, str]) -> str:
    return next((f"; {fix}" for slip, fix in slips.items() if re.search(slip, nearby)), "")


def _read_json(text: str, tree: _Tree) -> None:
    """The standard library checks the syntax. It keeps no lines, so a second pass builds."""
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        fix = _fix(text[max(0, error.pos - 40) : error.pos + 40], _JSON_SLIPS)
        cause = f"not valid JSON: {error.msg}, at column {error.colno}{fix}"
        raise MalformedError(cause, tree.file, error.lineno) from None
    except RecursionError:
        raise tree.too_deep(None) from None
    tree.documents.append(_json_nodes(text, tree))


def _json_nodes(text: str, tree: _Tree) -> Node:
    """JSON has no aliases and may repeat a key, so little of `_Tree`'s slower work is needed."""
    file, outside = tree.file, Node([], tree.file, 0)
    parent, above = outside, list[Node]()
    line, counted, values = 1, 0, 0
    for match in _JSON_ENTRY.finditer(text.rstrip()):
        key, token = match.groups()
        if token in "]}":
            _merge_keys(parent)
            parent = above.pop()
            continue
        first, span = match.start(1 if key else 2), match.span(2)
        key_line = line + text.count("\n", counted, first)
        line, counted = key_line + text.count("\n", first, span[0]), span[1]
        if opens := token in "[{":
            if len(above) >= MAX_DEPTH:
                raise tree.too_deep(line)
            node = Node({} if token == "{" else [], file, line)
        else:
            value = _json_string(token) if token[0] == '"' else None if token == "null" else token
            node = Node(value, file, line, "", 0, None, span)
        if (values := values + (2 if key else 1)) > MAX_VALUES:
            raise _too_many(node)
        if isinstance(entries := parent.value, dict):
            node.key, node.key_line = _json_string(key), key_line
            if node.key in entries:
                parent.repeated = node
            entries[node.key] = node
        elif isinstance(entries, list):
            entries.append(node)
        if opens:
            above.append(parent)
            parent = node
    return outside.sequence()[0]


def _json_string(token: str) -> str:
    return whole_characters(json.loads(token)) if "\\" in token else token[1:-1]


def _merge_keys(node: Node) -> None:
    if isinstance(entries := node.value, dict) and "<<" in entries:
        for merged in entries.pop("<<").one_or_more():
            entries.update({k: v for k, v in merged.mapping().items() if k not in entries})


def _too_many(node: Node) -> InputError:
    cause = f"over the limit of {MAX_VALUES:,} values a file; split it up"
    return node.error(cause, UnsupportedError)
