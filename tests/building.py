"""Workloads and plans for tests, in a line or two."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from planner.documents.summary import summarize
from planner.importers import load_workload
from planner.optimizer.pipeline import Planner

ROOT = Path(__file__).parent.parent
CORPUS = sorted((ROOT / "corpus").rglob("[!_]*.yaml"))
NO_RAW = {"raw_retained": False}


def case_name(path):
    return path.relative_to(ROOT / "corpus").with_suffix("").as_posix()


def workload(*queries, deployment=None, source=None, sources=None, **defaults):
    """Queries are texts or mappings, and run every minute at phase 0 unless `defaults` differs."""
    schedule = {} if "rate" in defaults else {"every": "1m", "phase": "0s"}
    document = {
        "sources": sources or {},
        "source_defaults": {"series": 1000, "sample_interval": "1s", **(source or {})},
        "deployment": deployment or {},
        "defaults": {k: v for k, v in {**schedule, **defaults}.items() if v is not None},
        "queries": [{"promql": each} if isinstance(each, str) else each for each in queries],
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "workload.yaml")
        path.write_text(yaml.safe_dump(document), encoding="utf-8")
        return load_workload([path])


def planned(loaded, run_until="stage3", **options):
    return Planner(**options).run_stages(loaded, run_until)


def summary(loaded, **options):
    return summarize(planned(loaded, **options))


def cost(loaded, **options):
    return summary(loaded, **options)["cost_per_second"]


def command(*arguments, cwd=None, **environment):
    """Run `planner` as a user would."""
    return subprocess.run(
        [sys.executable, "-m", "planner", *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        cwd=cwd,
        env={**os.environ, **environment},
        check=False,
    )
