"""A damaged file is read, or is refused or skipped by name. It crashes nothing."""

import json
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from fuzz.engines import RealEngine
from fuzz.files.meant import NOT_UTF8, on_disk
from fuzz.files.mistakes import BESIDE
from fuzz.files.saving import BOM
from fuzz.relations.complaints import Complaint, first_complaint
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.trial import Trial
from planner.checking.engines import EngineUnavailableError
from planner.errors import InputError
from planner.importers import load_case, load_workload
from planner.ir.workload import UnreadKind

_SOUND = "groups: [{name: sound, rules: [{alert: Sound, expr: up}]}]"
_FOR_EVERY_RULER = re.compile(
    r"yaml: (line|did not|found|control|invalid|unknown anchor|mapping values)|already defined"
    r"|is repeated in the same file|one of 'record' (or|and) 'alert'|field 'expr' must be set"
    r"|Groupname must not be empty|unclosed (left paren|action)|cannot unmarshal !!(map|seq)"
    r"|field (exp|exprs|EXPR|recor|records|aler|alerts|rule|ruless|RULES|nam|names|group) not found"
)
"""Of promtool's complaints. Its others are of what vmalert, Mimir or Prometheus 3 may accept."""


@contextmanager
def _promtool() -> Iterator[str]:
    if (path := shutil.which("promtool")) is None:
        raise EngineUnavailableError("promtool is not on PATH")
    yield path


PROMTOOL = RealEngine("promtool", _promtool)


def _check_named(trial: Trial) -> Outcome:
    damaged = trial.case.extra["damaged"]
    files = {f"{n}/{name}": text for n, (name, text) in enumerate(damaged)}
    with on_disk(files | {f"{n}/sound.yml": _SOUND for n in range(len(damaged))}) as folder:
        found = (_complaints(folder / name, text) for name, text in files.items())
        return first_complaint(complaint for of_file in found for complaint in of_file)


def _complaints(path: Path, text: str) -> Iterator[Complaint]:
    try:
        load_case(path)
    except InputError as error:
        if path.name not in str(error):
            yield "an error names no file", f"{error}\nOf {path.name}:\n{text}"
    else:
        if _is_malformed(path.name, text):
            yield "a malformed file is read", f"{path.name}:\n{text}"
        return
    if path.name != "workload.yaml":  # A mistake in one of those stops the command.
        workload = load_workload(path.parent)
        if not any(query.id.endswith("/Sound") for query in workload.queries):
            yield "one file takes another with it", f"Beside {path.name}:\n{text}"
        warned = any(path.name in warning for warning in workload.provenance.warnings)
        if _is_malformed(path.name, text) and re.search(r'expr"?:', text) and not warned:
            yield "a malformed file is passed over quietly", f"{path.name}:\n{text}"


def _is_malformed(name: str, text: str) -> bool:
    try:
        if name.endswith(".json"):
            json.loads(text.removeprefix(BOM))
        elif not name.endswith(".log"):
            list(yaml.compose_all(text, yaml.CSafeLoader))
    except (ValueError, yaml.YAMLError):
        return True
    return NOT_UTF8 in text and not name.endswith(".log")


def _check_mistakes(trial: Trial) -> Outcome:
    def complaints(folder: Path) -> Iterator[Complaint]:
        for wrong, right in trial.case.extra["mistakes"]:
            if not _objection(folder / "typed.yaml", wrong):
                yield "a mistake passes with no word", wrong
            if objection := _objection(folder / "typed.yaml", right):
                yield "what is right is objected to", f"{objection}\n{right}"

    with on_disk(BESIDE) as folder:
        return first_complaint(complaints(folder))


def _objection(path: Path, text: str) -> str:
    """An error, a warning, or the mark that fails a pull request."""
    path.write_text(text, encoding="utf-8")
    try:
        provenance = load_workload(path, strict=True).provenance
    except InputError as error:
        return str(error)
    invalid = (file.reason for file in provenance.unread if file.kind is UnreadKind.INVALID)
    return "\n".join([*provenance.warnings, *invalid])


def _check_promtool(trial: Trial) -> Outcome | None:
    if (promtool := trial.engine(PROMTOOL)) is None:
        return None
    files = {f"{n}.yml": text for n, text in enumerate(trial.case.extra["plain_rules"])}
    with on_disk(files) as folder:
        said = subprocess.run(
            [promtool, "check", "rules", "--lint=none", *files],
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        ).stdout
        verdicts = re.split(r"(?m)^Checking \d+\.yml\n", said)[1:]
        found = (
            _disagreements(folder / name, text, verdict)
            for (name, text), verdict in zip(files.items(), verdicts, strict=False)
        )
        return first_complaint(complaint for of_file in found for complaint in of_file)


def _disagreements(path: Path, text: str, verdict: str) -> Iterator[Complaint]:
    counted, warned = re.search(r"SUCCESS: (\d+) rules found", verdict), False
    try:
        workload = load_workload(path, strict=True)
    except InputError as error:
        found: int | str = str(error)
    else:
        invalid = (file for file in workload.provenance.unread if file.kind is UnreadKind.INVALID)
        found = next((file.reason for file in invalid), len(workload.queries))
        warned = "rulefmt.RuleGroup\n" in verdict and any(
            "is ignored" in warning for warning in workload.provenance.warnings
        )
    # Prometheus reads only a file's first document, and version 2 takes a null for a metric's name.
    # It finds out that a rule gives a range vector only when it runs it.
    odd = re.search(r'\n---|(expr|record|alert)"?: (null|"x\[5m)', text)
    plain = not (odd or _is_malformed(path.name, text))
    if counted and int(counted[1]) and found != int(counted[1]) and plain:
        yield "a valid rule file is misread", f"promtool: {verdict}The planner: {found}\n{text}"
    # Rulers add keys to a group, so one that only looks mistyped gets a warning.
    if _FOR_EVERY_RULER.search(verdict) and isinstance(found, int) and found and not warned:
        yield "an invalid rule file is taken for valid", f"promtool: {verdict}{text}"


DAMAGE_IS_NAMED = Relation(
    "damage-is-named",
    "A damaged file is read, or is refused or skipped by name.",
    _check_named,
    searches=False,
    generators=("damaged-files",),
)
MISTAKES_REFUSED = Relation(
    "mistakes-refused",
    "Each mistake that the docs name gets an error or a warning, and its correction gets none.",
    _check_mistakes,
    searches=False,
    generators=("damaged-files",),
)
PROMTOOL_AGREES = Relation(
    "promtool-agrees",
    "A rule file that promtool accepts loads whole, and one that no ruler would load is reported.",
    _check_promtool,
    searches=False,
    generators=("damaged-files",),
)
