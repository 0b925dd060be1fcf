"""Writes the published JSON Schemas. Run it after changing planner/documents/schema.py."""

import json
from pathlib import Path

from planner.documents.reading import json_schema
from planner.documents.schema import STAGES_FORMAT, SUMMARY_FORMAT

folder = Path(__file__).parent.parent / "docs" / "schemas"
folder.mkdir(exist_ok=True)
for name in (STAGES_FORMAT, SUMMARY_FORMAT):
    text = json.dumps(json_schema(name), indent=1)
    (folder / f"{name.replace('/', '-')}.json").write_text(text + "\n", encoding="utf-8")
