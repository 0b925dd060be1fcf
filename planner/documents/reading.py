"""Reading a stored document, and the schemas that it is held to."""

import json
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from planner.documents.schema import STAGES_FORMAT, SUMMARY_FORMAT, StageDocument, Summary
from planner.errors import InputError

_SHAPES: dict[str, type] = {SUMMARY_FORMAT: Summary, STAGES_FORMAT: StageDocument}


@cache
def _adapter(format_name: str) -> TypeAdapter[Any]:
    return TypeAdapter(_SHAPES[format_name])


def json_schema(format_name: str) -> dict[str, Any]:
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return draft | _adapter(format_name).json_schema()


def read_document(data: bytes, file: str) -> Summary | StageDocument:
    """A summary or a stage document. Any other format or version is refused by name."""
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not JSON: {error}", file) from error
    found = document.get("format") if isinstance(document, dict) else None
    if not isinstance(found, str) or found not in _SHAPES:
        known = " and ".join(_SHAPES)
        raise InputError(f"its format is {found!r}, and this version reads {known}", file)
    try:
        valid: Summary | StageDocument = _adapter(found).validate_python(document, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise InputError(f"not a valid {found} document: {where}: {first['msg']}", file) from error
    return valid
