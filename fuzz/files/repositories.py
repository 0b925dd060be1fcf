"""A folder of rule files and dashboards, with facts, other tools' files and a workload file."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from fuzz.files.dashboards import Viewing, dashboard
from fuzz.files.dice import Dice
from fuzz.files.meant import Meant, Repository
from fuzz.files.queries import COUNTERS, GAUGES, Queries
from fuzz.files.query_logs import query_log
from fuzz.files.rule_files import Drawn, rule_file
from fuzz.files.saving import duration, leaves, saved
from planner.ir.time import HOUR, MINUTE, SECOND

FACTS, WORKLOAD = "facts.yaml", "workload.yaml"

_FOREIGN = {
    "kustomization.yaml": "kind: Kustomization\nresources: [a.yml]\n",
    "prometheus.yml": "global: {scrape_interval: 15s}\nrule_files: ['*.yml']\n",
    "a_test.yml": "rule_files: [a.yml]\ntests: []\n",
    "Chart.yaml": "name: api\nversion: 1.0.0\nsources: [https://example.com]\n",
    "ci.yml": "include: [{template: Build.yml}]\nstages: [build]\n",
    "users.yml": "groups: {admins: [ann]}\nshell: bash\n",
    "tsconfig.json": '// Comments are fine here.\n{"strict": true}\n',
    "summary.json": '{"format": "planner-summary/v1"}',
    "alerting.yaml": "apiVersion: 1\ngroups: [{name: a, rules: [{title: High, data: []}]}]\n",
    "empty.yml": "",
    "README.md": "groups: [\n",
    ".hidden.yml": "groups: [\n",
}
_UNREAD = {
    "template.yaml": "groups:\n{{- if .Values.on }}\n- rules: [{alert: A, expr: METRIC > 1}]\n",
    "values.yaml": "server:\n  files: {alerts: [{alert: A, expr: METRIC > 1}]}\n",
    "map.yaml": "kind: ConfigMap\ndata:\n  a.yml: 'groups: [{rules: [{expr: METRIC > 1}]}]'\n",
    "broken.yml": "groups:\n- name: a\n  rules: [{alert: A, expr: METRIC > 1}\n",
}
"""Each reads a metric, and is skipped with a warning."""
_OWN_KEYS: tuple[tuple[dict[str, Any], dict[str, Any]], ...] = (
    ({}, {}),
    ({"every": "1m30s"}, {"every": 90 * SECOND}),
    ({"every": "1.5h", "phase": "91m"}, {"every": 90 * MINUTE, "phase": MINUTE}),
    ({"every": "once"}, {"every": None, "phase": None}),
    ({"rate": 0.2}, {"every": None, "phase": None, "rate": 0.2}),
    ({"phase": None}, {"phase": None}),
    ({"range": {"span": "1h", "step": "500ms"}}, {"span": HOUR, "step": 500}),
    ({"accuracy": "exact"}, {"max_error": None}),
    ({"accuracy": {"max_error": "1e-3", "metric": "rank"}}, {"max_error": 0.001}),
    ({"datasource": "us", "id": "no"}, {"datasource": "us", "id": "no"}),
)
"""A query's keys in a workload file, and what they mean."""


def repository(dice: Dice, *, exported: bool) -> Repository:
    """One that is `exported` is for `engine: prometheus`."""
    dice.calm = exported and not dice.one_in(3)
    queries, included = Queries(dice), dice.one_in(4 if exported else 2)
    settings, scrapes = _settings(dice, exported=exported)
    common = Meant(id="", text="")
    defaults: dict[str, Any] = {}
    entry: dict[str, Any] = {"path": dice.pick("dashboards", "dashboards/*", "**/d?.*")}
    bound: tuple[str, ...] = ()
    if included:
        if dice.one_in(3):
            defaults["datasource"], common = "eu", replace(common, datasource="eu")
        if dice.one_in(3):
            defaults["accuracy"], common = {"max_error": 0.05}, replace(common, max_error=0.05)
        if dice.one_in(4):
            defaults["phase"], common = "5s", replace(common, phase=5 * SECOND)
        if bound := dice.rarely(2, (), ("a",), ("b.1", "c"), ("All",)):
            entry["variables"] = {"job": list(bound) if bound[1:] else bound[0]}
    unrefreshed = dice.rarely(3, None, 2 * MINUTE) if included else None
    if unrefreshed:
        entry["defaults"] = {"every": "2m"}

    files: dict[str, str] = {}
    meant: list[Meant] = []
    not_queries = 0

    def add(name: str, drawn: Drawn) -> None:
        nonlocal not_queries
        files[name] = saved(dice, name, drawn.documents)
        places = {id(leaf): place for place, leaf in leaves(drawn.documents)}
        not_queries += drawn.not_queries
        for query, written in drawn.queries:
            meant.append(replace(query, file=name, place=places[id(written)] if written else []))

    usual = 30 * SECOND if "evaluation_interval" in settings["deployment"] else MINUTE
    for number in dice.times(1, 2):
        name = f"rules/r{number}{dice.pick('.yml', '.yaml', '.rules', '.json')}"
        add(name, rule_file(dice, queries, name, replace(common, every=usual)))
    use = {"viewers": 1, "open_share": 0.33, "collapsed_share": 0.1, "max_data_points": 1000}
    use |= settings["dashboards"]
    use["scrape_interval"] = scrapes["a"] if "scrape_interval" in use else 15 * SECOND
    viewing = Viewing(use, 3, "engine" in settings["deployment"], bound, dice.pick("", "eu"))
    for number in dice.times(1, 2):
        suffix = dice.rarely(8, ".json", ".yaml")
        name = f"dashboards/d{number}{suffix}"
        add(
            name,
            dashboard(dice, queries, name, replace(common, every=unrefreshed), viewing, suffix),
        )
    if not exported and dice.one_in(3):
        lines, logged = query_log(dice, queries, common)
        middle = dice.pick(0, len(lines) // 2)
        parts = {"rules/query.log": lines[middle:], "rules/query.1.log": lines[:middle]}
        files |= {name: "".join(f"{line}\n" for line in of) for name, of in parts.items() if of}
        meant += logged

    for name in {dice.among(list(_FOREIGN)): 1 for _ in dice.times(0, 3)}:
        files[f"rules/{name}"] = _FOREIGN[name]
    unread = [f"rules/{dice.among(list(_UNREAD))}"] if dice.one_in(5) else []
    for name in unread:
        text = _UNREAD[name.removeprefix("rules/")]
        files[name] = text.replace("METRIC", dice.among(queries.recorded or ["up"]))
    files[FACTS] = saved(dice, FACTS, [settings])
    if included:
        files["rules/old-rules.yml"] = "groups: [{name: a, rules: [{alert: Old, expr: up}]}]\n"
        own = [] if exported else list(_own_queries(dice, queries, defaults, common))
        includes = [FACTS, {"path": "rules", "exclude": dice.pick("old-*", ["rules/old-*"])}, entry]
        document = {"defaults": defaults, "include": includes, "queries": [key for key, _ in own]}
        files[WORKLOAD] = saved(dice, WORKLOAD, [document])
        meant += [query for _, query in own]
    return Repository(
        files=files,
        given=[WORKLOAD] if included else ["."],
        queries=meant,
        not_queries=not_queries,
        unread=unread,
        settings=settings,
        scrapes=scrapes,
    )


def _settings(dice: Dice, *, exported: bool) -> tuple[dict[str, Any], dict[str, int]]:
    """The facts, and the real scrape intervals. A fact may be left out, but none is false."""
    timed = not dice.one_in(6)
    scrape = dice.pick(15 * SECOND, 15 * SECOND, 30 * SECOND, MINUTE) if timed else MINUTE
    scrapes = {"a": scrape, "b.1": scrape, "c": dice.rarely(5, scrape, MINUTE)}
    sources: dict[str, Any] = {
        metric: {"series": dice.pick(20_000, 1000), "labels": {"code": 2, "instance": 50}}
        for metric in (*COUNTERS, *GAUGES)
    }
    defaults: dict[str, Any] = {"labels": {"job": 3}}
    if timed:
        interval = {"sample_interval": duration(dice, scrape)}
        if scrapes["c"] != scrape:
            interval["longest_sample_interval"] = duration(dice, scrapes["c"])
        for facts in [defaults] if len(interval) == 1 and dice.one_in(2) else sources.values():
            facts |= interval
    deployment: dict[str, Any] = {"engine": "prometheus"} if exported or dice.one_in(4) else {}
    deployment |= {"evaluation_interval": "30s"} if dice.one_in(4) else {}
    deployment |= {"rewrite_alerts": True} if dice.one_in(3) else {}
    use: dict[str, Any] = {"viewers": dice.pick(50, 2)}
    use |= dice.rarely(3, {}, {"open_share": 1}, {"collapsed_share": 0.5}, {"max_data_points": 500})
    use |= {} if dice.one_in(5 if timed else 2) else {"scrape_interval": duration(dice, scrape)}
    settings = {"sources": sources, "source_defaults": defaults}
    return settings | {"deployment": deployment, "dashboards": use}, scrapes


def _own_queries(
    dice: Dice, queries: Queries, defaults: dict[str, Any], common: Meant
) -> Iterator[tuple[dict[str, Any], Meant]]:
    """A query's own key replaces the default whole. This adds a schedule to `defaults`."""
    defaults["every"] = "5m"
    for number in dice.times(0, 3):
        text = queries.rule()
        keys, meaning = dice.among(_OWN_KEYS)
        if "id" in keys:
            keys, meaning = keys | {"id": f"no{number}"}, meaning | {"id": f"no{number}"}
        query = replace(common, id=f"q{number}", text=text, every=5 * MINUTE, file=WORKLOAD)
        yield {"promql": text, **keys}, replace(query, **meaning)
