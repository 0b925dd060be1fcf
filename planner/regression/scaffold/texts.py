"""The text of each file, from its template."""

import json
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import yaml

from planner.errors import InputError
from planner.regression.corpus import SNAPSHOTS

_TEMPLATES = Path(__file__).parent / "templates"
_HERE = PurePosixPath()


def template(name: str, /, **values: str) -> str:
    text = (_TEMPLATES / f"{name}.in").read_text(encoding="utf-8")
    return re.sub("@([A-Z]+)@", lambda slot: values[slot[1].lower()], text)


def case_text(includes: Sequence[PurePosixPath], dialect: str | None) -> str:
    """`includes` start at the corpus. One that only climbs leads to the snapshots too."""
    entries = [
        {"path": str(path), "exclude": [f"../{SNAPSHOTS}"]}
        if set(path.parts) == {".."}
        else str(path)
        for path in includes
    ]
    keys = {"include": entries} | ({"defaults": {"dialect": dialect}} if dialect else {})
    listed = yaml.safe_dump(keys, allow_unicode=True, sort_keys=False)
    return template("case.yaml", include=listed.rstrip())


def workflow_slug(folder: PurePosixPath) -> str:
    """What tells one folder's workflow, and its comment, from another's in the same repository.

    >>> workflow_slug(PurePosixPath(".")), workflow_slug(PurePosixPath("team a/monitoring"))
    ('query-cost', 'query-cost-team-a-monitoring')
    """
    return "-".join(["query-cost", *re.findall(r"\w+", str(folder))])


def workflow_text(
    folder: PurePosixPath, planner: str, pins: Sequence[str] = (), python: str = "3.11"
) -> str:
    """`folder` holds the corpus. pip is to install `planner`, with `pins` that suit `python`."""
    if "${{" in str(folder) or not str(folder).isprintable():
        raise InputError("a workflow cannot name this folder. Choose another --dir", str(folder))
    slug = workflow_slug(folder)
    name = "Query cost" if folder == _HERE else f"Query cost ({slug.removeprefix('query-cost-')})"
    return template(
        "workflow.yml",
        name=name,
        slug=slug,
        folder=json.dumps(str(folder), ensure_ascii=False),
        planner=json.dumps(planner),
        pins="\n            ".join(pins),
        python=python,
    )
