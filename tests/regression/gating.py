"""A pull request in this process: the files of its base and of its head, and the gate's verdict."""

import json
import re
import shutil

import yaml

from planner.regression.corpus import Corpus
from planner.regression.folder import parse
from planner.regression.gate import CostBasis, Gate
from planner.regression.judging import compare
from planner.regression.planned import plan_case
from planner.regression.storing import files_for

GATE = Gate(CostBasis.BASELINE, above=0.05, query_above=0.5)
BALLAST = {"alert": "Ballast", "expr": "sum(rate(ballast_total[30d])) > 0"}
"""Costs about 260, so that nothing beside it moves the total by 5%."""


def record(name, expr, **labels):
    return {"record": name, "expr": expr, "labels": labels}


def alert(name, expr):
    return {"alert": name, "expr": expr}


def group(*rules, name="g", **keys):
    return {"groups": [{"name": name, "rules": list(rules), **keys}]}


def dashboard(expr, uid="d", panel=1, title="Errors"):
    targets = [{"refId": "A", "expr": expr}]
    return {
        "uid": uid,
        "refresh": "30s",
        "templating": {"list": [{"name": "job", "type": "query"}]},
        "panels": [{"id": panel, "title": title, "type": "timeseries", "targets": targets}],
    }


def side(root, files):
    """`files` are those of one case, or of several if their paths have folders."""
    shutil.rmtree(root, ignore_errors=True)
    files = {"rules.yml": group(*files)} if isinstance(files, list) else files
    files = {name if "/" in name else f"queries/{name}": data for name, data in files.items()}
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        spell = json.dumps if name.endswith(".json") else yaml.safe_dump
        (root / name).write_text(data if isinstance(data, str) else spell(data))
    corpus, snapshots = Corpus(root / "corpus", root / "snapshots"), {}
    corpus.folder.mkdir()
    for case in {name.partition("/")[0] for name in files}:
        settings = {"deployment": {"engine": "prometheus"}, "snapshot": "summary"}
        file = corpus.folder / f"{case}.yaml"
        file.write_text(yaml.safe_dump({"why": "A test.", "include": [f"../{case}"], **settings}))
        snapshots[case] = parse(files_for(plan_case(corpus, file).snapshot, {}), case)
    return snapshots


def review(folder, before, after, gate=GATE, facts=None):
    def with_facts(files):
        files = {"rules.yml": group(*files)} if isinstance(files, list) else files
        return {"facts.yaml": {"sources": facts}, **files} if facts else files

    return compare(*(side(folder / "repo", with_facts(files)) for files in (before, after)), gate)


def problems(comparison):
    """Each one's kind, and its subject's last part."""
    found = (problem for change in comparison.changes for problem in change.problems)
    return [(problem.kind, re.split("[/#]", problem.subject)[-1]) for problem in found]
