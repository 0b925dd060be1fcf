"""Reading a stored document, and the schemas that it is held to."""

import json
from collections.abc import Collection
from functools import cache
from math import isfinite
from pathlib import Path
from typing import Any, cast

from pydantic import TypeAdapter, ValidationError

from planner.compile.stored import claims_format
from planner.documents.references import dangling
from planner.documents.schema import STAGES_FORMAT, SUMMARY_FORMAT, StageDocument, Summary
from planner.documents.wording import migrated
from planner.errors import InputError

_SHAPES: dict[str, type] = {SUMMARY_FORMAT: Summary, STAGES_FORMAT: StageDocument}


@cache
def _adapter(format_name: str) -> TypeAdapter[Any]:
    return TypeAdapter(_SHAPES[format_name])


def json_schema(format_name: str) -> dict[str, Any]:
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return draft | _adapter(format_name).json_schema()


def is_document(path: Path) -> bool:
    """Whether a file says that the planner wrote it, whatever its kind or version."""
    return claims_format(path, r"asap-stage-pipeline|planner-[\w-]+")


def read_document(data: bytes, file: str) -> Summary | StageDocument:
    """A summary or a stage document. Any other format or version is refused by name."""
    return _read(data, file, _SHAPES)


def read_stages(data: bytes, file: str) -> StageDocument:
    document = cast(StageDocument, _read(data, file, [STAGES_FORMAT]))
    for missing in dangling(document):
        raise InputError(f"it refers to {missing!r}, which it does not hold", file)
    return document


def _finite(text: str) -> float:
    if not isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number


def _read(data: bytes, file: str, formats: Collection[str]) -> Summary | StageDocument:
    try:
        document = json.loads(migrated(data), parse_float=_finite, parse_constant=_finite)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not JSON: {error}", file) from error
    found = document.get("format") if isinstance(document, dict) else None
    if not isinstance(found, str) or found not in formats:
        known, fix = " and ".join(formats), "Write it again with planner plan --format json"
        raise InputError(f"its format is {found!r}, and this version reads {known}. {fix}", file)
    try:
        valid: Summary | StageDocument = _adapter(found).validate_python(document, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise InputError(f"not a valid {found} document: {where}: {first['msg']}", file) from error
    return valid
