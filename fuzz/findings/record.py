"""Frozen values that travel between processes and are saved, both as JSON."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from planner.errors import InputError


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def line(self) -> str:
        # pydantic's own JSON would turn NaN into null.
        return json.dumps(self.model_dump())

    @classmethod
    def from_line(cls, line: str) -> Self:
        return cls.model_validate(json.loads(line))

    @classmethod
    def from_document(cls, document: object, file: Path) -> Self:
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise InputError(f"it is damaged at `{place}`: {first['msg']}", str(file)) from error


def json_text(document: object) -> str:
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def read_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", str(file)) from error
    except UnicodeError as error:
        raise InputError("it is not UTF-8 text; save it as that", str(file)) from error


def read_json(file: Path) -> Any:
    text = read_text(file)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not JSON: {error}", str(file)) from error


def read_versioned(file: Path, expected: str) -> dict[str, Any]:
    """The keys of a document in this format, other than `format`."""
    document = read_json(file)
    found = document.pop("format", None) if isinstance(document, dict) else None
    if found != expected:
        raise InputError(
            f"its format is {found!r:.60}, and this version reads {expected}. "
            "Use the version of planner-fuzz that wrote it",
            str(file),
        )
    return dict(document)
