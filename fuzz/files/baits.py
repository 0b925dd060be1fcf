"""A small repository in which an export has much to gain, but for one obstacle.

In a drawn repository few rules could read another, so few of an export's guards are needed. And
an export that rewrote nothing would keep every guarantee.
"""

import json
import re
from dataclasses import replace
from typing import Any

from fuzz.files import grafana
from fuzz.files.dice import Dice
from fuzz.files.meant import Meant, Repository
from planner.ir.time import DAY, HOUR, MINUTE, SECOND

_RATE = "rate(requests_total[5m])"
_FINE, _COARSE = "code_job:requests:rate5m", "job:requests:rate5m"
_NEW = (
    ("sum by (job) (rate(errors_total[5m]))", "job:errors:rate5m"),
    ("sum(rate(errors_total[10m])) * 100", "global:errors:rate10m"),
    ("sum without (instance) (rate(errors_total[5m]))", "without_instance:errors:rate5m"),
    ('sum by (job) (rate(errors_total{code=~"5.."}[5m]))', "job:errors_code_5xx:rate5m"),
    ('sum by (code) (rate(errors_total{job=~"$job"}[5m]))', "code_job:errors:rate5m"),
    ("topk(2, sum by (job) (rate(errors_total[5m])))", "job:errors:rate5m"),
    ("sum by (job) (rate(errors_total[$__rate_interval]))", "job:errors:rateWINDOW"),
    ('avg(rate(errors_total{job=~"$job"}[$__rate_interval]))', "job:errors:"),
    ("time() - max by (job) (started_seconds)", "job:started_seconds:"),
    ('count(up{job=~"$job"} == 0)', "job:up:"),
)
"""Panels that pay for a new rule, with the start of the name that docs/export.md gives it."""
_READERS: tuple[tuple[str, str], ...] = (
    ("alert", f"{_COARSE} > 1"),
    ("alert", '{__name__=~"job:req.*"} > 1'),
    ("alert", f"no_such_function({_COARSE})"),
    ("record", f"max({_COARSE})"),
    ("panel", f"{_COARSE} / on (job) sum by (job) (up)"),
    ("panel", _COARSE),
    ("variable", f"label_values({_COARSE}, job)"),
    ("variable", "label_values(job:requests:$window, job)"),
    ("template", f'{{{{ query "{_COARSE}" }}}}'),
    ("file", f"kind: ScaledObject\nspec: {{query: 'sum({_COARSE})'}}"),
    ("file", "kind: ScaledObject\nspec: {query: '{{ .prefix }}:requests:rate5m'}"),
    ("file", "kind: ScaledObject\nspec: {query: '{__name__=~\"job.*\"}'}"),
)
"""Of the coarse rule, which must then stay as it is."""
_FLAWS = ("slow", "offset", "apart", "overwritten", "twin", "unread twin", "later")
"""Of the fine rule, which may then not be read, or not by everyone."""
_GROUP_KEYS: dict[str, dict[str, Any]] = {"offset": {"query_offset": "1m"}, "apart": {"limit": 1}}


def baited(dice: Dice, turn: int) -> Repository:
    """The obstacles take turns, with none in every third."""
    obstacles = (*_READERS, *_FLAWS)
    obstacle = obstacles[(turn - turn // 3) % len(obstacles)] if turn % 3 else ""
    kind, text = obstacle if isinstance(obstacle, tuple) else (obstacle, "")
    scrape, span = dice.pick(15 * SECOND, 30 * SECOND), dice.pick(6 * HOUR, 7 * DAY)
    step, rate_interval = grafana.steps(span, 1000, 0, 0, scrape)
    queries: list[Meant] = []
    groups: dict[str, dict[str, Any]] = {}
    panels: list[dict[str, Any]] = []

    def rule(group: str, every: int, keys: dict[str, Any], **meaning: Any) -> None:
        own = groups.setdefault(group, {"name": group, "interval": f"{every}ms", "rules": []})
        number = list(groups).index(group)
        place: list[str | int] = [0, "groups", number, "rules", len(own["rules"]), "expr"]
        own["rules"].append(keys)
        query = Meant(
            id=str(place), text=keys["expr"], written=keys["expr"], every=every, place=place
        )
        query = replace(query, context=group, file="rules/a.json", labels=keys.get("labels", {}))
        role = "recording rule" if "record" in keys else "alert"
        queries.append(replace(query, role=role, record=keys.get("record", ""), **meaning))

    def panel(expr: str, reads: str = "") -> None:
        place: list[str | int] = [0, "panels", len(panels), "targets", 0, "expr"]
        panels.append({"id": len(panels) + 1, "targets": [{"expr": expr}]})
        query = Meant(id=re.escape(f"d/{len(panels)}/A"), text=expr, written=expr, place=place)
        query = replace(query, role="panel", file="d.json", every=MINUTE, span=span, step=step)
        queries.append(replace(query, zoom=[step, rate_interval], reads=reads))

    flawed = kind in _FLAWS
    coarse = {"record": _COARSE, "expr": f"sum by (job) ({_RATE})"}
    labels = {"job": "all"} if kind == "overwritten" else dice.pick({}, {"team": "x"})
    fine = {"record": _FINE, "expr": f"sum by (job, code) ({_RATE})", "labels": labels}
    if kind == "later":
        rule("base", 15 * SECOND, coarse)
    every = 5 * MINUTE if kind == "slow" else 15 * SECOND
    rule("base", every, fine, offset=MINUTE * (kind == "offset"), apart=kind == "apart")
    groups["base"] |= _GROUP_KEYS.get(kind, {})
    if kind != "later":
        tied = f"a {kind} reads it" if text else ""
        rule("coarse", MINUTE, coarse, tied=tied, reads="" if obstacle else _FINE)
    if kind == "twin":
        rule("more", MINUTE, {**fine, "expr": "sum by (job, instance) (up)"})
    elif kind in ("alert", "record"):
        skipped = "unknown_function" * text.startswith("no_such")
        rule("more", MINUTE, {kind: "reader", "expr": text}, skipped=skipped)
    elif kind == "template":
        rule("more", MINUTE, {"alert": "Down", "expr": "up == 0", "annotations": {"a": text}})
    elif kind == "panel":
        panel(text)

    # Over a week, a new and slower rule may be cheaper to read. Its name has a suffix.
    reused = 'sum by (code) (rate(requests_total{job=~"$job"}[5m]))'
    panel(reused, "" if flawed or "__name__" in text else _FINE + "{" * (span < DAY))
    if kind == "unread twin":
        queries[-1] = replace(queries[-1], shuns=_FINE + "{")
    expr, name = _NEW[turn % len(_NEW)]
    window = "2m" if scrape > 15 * SECOND else "1m" if span < DAY else "1m15s"
    panel(expr, "" if "__name__" in text else name.replace("WINDOW", window))

    job = {"name": "job", "type": "query", "query": text * (kind == "variable"), "multi": True}
    board = {"uid": "d", "refresh": "1m", "time": {"from": f"now-{span // HOUR}h", "to": "now"}}
    settings = {
        "sources": {},
        "source_defaults": {"series": 20_000, "sample_interval": f"{scrape}ms"},
        "deployment": {"engine": "prometheus"},
        "dashboards": {"viewers": 50, "scrape_interval": f"{scrape}ms"},
    }
    documents = {
        "rules/a.json": {"groups": list(groups.values())},
        "d.json": board | {"templating": {"list": [job]}, "panels": panels},
        "facts.json": settings,
    }
    files = {name: json.dumps(document, indent=1) for name, document in documents.items()}
    if kind == "file":
        files["other.yaml"] = text
    elif kind == "unread twin":
        files["values.yaml"] = f"rules: {{a: [{{record: '{_FINE}', expr: up}}]}}"
    scrapes = dict.fromkeys(("a", "b.1", "c"), scrape)
    return Repository(files=files, given=["."], queries=queries, settings=settings, scrapes=scrapes)
