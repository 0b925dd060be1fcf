"""Dashboards, rule files and their exports, in a line or two."""

import re
from dataclasses import replace

from planner import Planner
from planner.backends.prometheus.export.choosing import choose
from planner.backends.prometheus.export.limits import Limits
from planner.importers.loader import load_with_files
from planner.ir.deployment import Engine
from planner.optimizer.prometheus.capabilities import Prometheus, apart
from tests.building import planned

NO_LIMITS = Limits(max_series=10**9, min_saving="0")
ALL = {"multi": True, "includeAll": True, "current": {"value": "$__all"}}


def dashboard(*panels, variables=(), span="6h"):
    """A panel is a query, or the keys of a panel. Its one query has the id `d/NUMBER/A`."""
    keys = ({"targets": [{"expr": each}]} if isinstance(each, str) else each for each in panels)
    listed = [{"name": "job", "type": "query", **ALL}, {"name": "code", "type": "query", **ALL}]
    return {
        "uid": "d",
        "schemaVersion": 39,
        "refresh": "30s",
        "time": {"from": f"now-{span}", "to": "now"},
        "templating": {"list": [*listed, *variables]},
        "panels": [{"id": n, "type": "timeseries", **each} for n, each in enumerate(keys, 1)],
    }


def group(*rules, name="g", **keys):
    """A rule is its keys, or the name that it records and its query."""
    listed = [{"record": r[0], "expr": r[1]} if isinstance(r, tuple) else r for r in rules]
    return {"name": name, "interval": "15s", "rules": listed, **keys}


def loaded(*paths, **deployment):
    workload, _ = load_with_files(paths, strict=False, engine=Engine.PROMETHEUS)
    return replace(workload, deployment=replace(workload.deployment, **deployment))


def on_prometheus(*paths, **deployment):
    return planned(loaded(*paths, **deployment))


def chosen(*paths, limits=NO_LIMITS, **deployment):
    return choose(loaded(*paths, **deployment), Planner(), limits)


def held(*paths, **deployment):
    holds = Prometheus(apart(loaded(*paths, **deployment))).holds
    return {id_: hold.cause for id_, hold in holds.items()}


def rewriting(*paths, **deployment):
    return chosen(*paths, **deployment).rewriting


def inlined(found, query="d/1/A"):
    """A query's new text, with <what it records> in the place of each new name."""
    texts = {rule.name: f"<{rule.text}>" for rule in found.rules}
    text = found.texts.get(query)
    return text and re.sub(r"[\w:]+", lambda word: texts.get(word[0], word[0]), text)
