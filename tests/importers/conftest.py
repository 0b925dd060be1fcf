import json
from pathlib import Path
from textwrap import dedent

import pytest

from planner.importers import load_workload


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file under a fresh current directory: text as it is, anything else as JSON."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        text = dedent(content).lstrip("\n") if isinstance(content, str) else json.dumps(content)
        path.write_text(text, encoding="utf-8")
        return path

    return write


@pytest.fixture
def load(write):
    def load(content, name="w.yaml", **options):
        return load_workload([write(name, content)], **options)

    return load
