"""A compiled plan as a file, `planner-plan/v1`. Reading one parses no query and plans nothing."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from math import isfinite
from pathlib import Path
from typing import Any

from planner.compile import checks, reading
from planner.compile.codec import MAX_INTEGER, decode, encode, plain_number
from planner.compile.records import FAMILY, FORMAT, PlanRecord, digests
from planner.compile.split import CompiledPlan, compile_plan
from planner.compile.writing import plan_record
from planner.errors import InputError

_SPREAD = {"contexts": 3, "facts": 2}
"""How many levels of a section get a line for each item. The rest have one."""


def dump_compiled(compiled: CompiledPlan) -> str:
    """The same plan always gives the same text."""
    document = encode(plan_record(compiled), PlanRecord)
    document["digests"] = digests(document)
    lines = (
        f' "{key}": {_text(section, _SPREAD.get(key, 1), " ")}' for key, section in document.items()
    )
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _text(value: object, levels: int, indent: str) -> str:
    inner = indent + " "
    if levels and isinstance(value, dict) and value:
        items = (f"{_text(k, 0, '')}: {_text(v, levels - 1, inner)}" for k, v in value.items())
        return f"{{\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}}}"
    if levels and isinstance(value, list) and value and not isinstance(value[0], int):
        items = (_text(item, levels - 1, inner) for item in value)
        return f"[\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def is_compiled(path: Path) -> bool:
    return claims_format(path, FAMILY.removesuffix("/"))


def claims_format(path: Path, family: str) -> bool:
    """Whether a file claims a format that the pattern `family` matches, damaged or not."""
    try:
        data = path.read_bytes() if path.is_file() else b""
    except (OSError, ValueError):
        return False
    text = data.decode(json.detect_encoding(data), errors="replace")
    claim = rf'"format"\s*:\s*"({family})\\?/'
    return text.lstrip().startswith("{") and re.search(claim, text) is not None


def load_compiled(data: bytes, file: str) -> CompiledPlan:
    """The plan in a file. Raises `InputError` unless it answers its queries as it says it does."""
    try:
        document = json.loads(
            data,
            object_pairs_hook=_object,
            parse_int=_integer,
            parse_float=_number,
            parse_constant=_number,
        )
    except json.JSONDecodeError as error:
        raise _damaged(f"it is not JSON ({error.msg})", file, error.lineno) from error
    except (ValueError, RecursionError) as error:
        raise _damaged(f"it is not JSON ({error})", file) from error
    found = document.get("format") if isinstance(document, dict) else None
    if found != FORMAT:
        raise InputError(
            f"its format is {found!r:.60}, and this version reads {FORMAT}. Compile it again, or "
            "use the version of the planner that wrote it",
            file,
        )
    try:
        return _validated(document, len(data))
    except InputError as error:
        raise _damaged(error.cause, file) from error


def _validated(document: dict[str, Any], file_size: int) -> CompiledPlan:
    record: PlanRecord = decode(document, PlanRecord, "")
    reading.check_references(record)
    _refuse(
        f"its {part} changed after the plan was made"
        for part, digest in digests(document).items()
        if record.digests.get(part) != digest
    )
    exprs = reading.read_expressions(record, file_size)
    plan = reading.read_plan(record, exprs)
    _refuse(checks.plan_problems(plan))
    compiled = compile_plan(plan, accuracy_ignored=record.accuracy_ignored)
    _refuse(checks.split_problems(record, exprs, compiled))
    _refuse(checks.accuracy_problems(plan, record.guarantees, record.accuracy_ignored))
    return compiled


def _refuse(problems: Iterable[str]) -> None:
    for problem in problems:
        raise InputError(problem)


def _damaged(problem: str, file: str, line: int | None = None) -> InputError:
    cause = f"not a valid compiled plan: {problem:.600}. Write it again with planner compile"
    return InputError(cause, file, line)


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(found := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r:.60} is repeated")
    return found


def _integer(text: str) -> float:
    return number if abs(number := int(text)) <= MAX_INTEGER else _number(text)


def _number(text: str) -> float:
    if not isfinite(number := float(text)):
        raise ValueError(f"{text:.20} is not a finite number")
    return plain_number(number)
