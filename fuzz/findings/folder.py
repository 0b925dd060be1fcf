"""A finding as a folder of files."""

from pathlib import Path

from fuzz.findings.finding import Finding
from fuzz.findings.page import PAGE
from fuzz.findings.record import json_text, read_json, read_text, read_versioned
from fuzz.findings.report import bug_report
from planner.cli.running import emit
from planner.errors import InputError

FORMAT = "planner-fuzz-finding/v1"
FINDING, CASE, REPORT = "finding.json", "case.json", "report.md"
_ATTACHMENTS = ("workload*.yaml", "plan-*.json", "corpus-case.yaml", PAGE)


def write_finding(finding: Finding, folder: Path) -> None:
    head = finding.model_dump(exclude={"case": True, "failure": {"attachments", "blame"}})
    if blame := finding.failure.blame:
        head = {"blame": blame.model_dump()} | head
    files = finding.failure.attachments | {
        CASE: json_text(finding.case),
        REPORT: bug_report(finding),
        FINDING: json_text({"format": FORMAT} | head),
    }
    folder.mkdir()
    for name, text in files.items():
        emit([text], folder / name)


def read_finding(folder: Path) -> Finding:
    file = folder / FINDING
    if not file.is_file():
        inside = sorted(file.parent for file in folder.glob(f"findings/*/{FINDING}"))
        example = inside[0] if inside else "OUT/findings/001-longer-window"
        raise InputError(f"it has no {FINDING}. Give a finding, such as {example}", str(folder))
    document = read_versioned(file, FORMAT) | {"case": read_json(folder / CASE)}
    if "blame" in document and isinstance(failure := document.get("failure"), dict):
        failure["blame"] = document.pop("blame")
    finding = Finding.from_document(document, file)
    attachments = {
        file.name: read_text(file) for kind in _ATTACHMENTS for file in sorted(folder.glob(kind))
    }
    whole = finding.failure.model_copy(update={"attachments": attachments})
    return finding.model_copy(update={"failure": whole})
