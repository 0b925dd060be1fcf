"""Large workloads, as the files that their tools write. Each function fills one folder."""

import json
import random
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import yaml

_SLI_WINDOWS = ("5m", "30m", "1h", "2h", "6h", "1d", "3d")
_BURN_RATES = {
    "page": ((14.4, "5m", "1h"), (6, "30m", "6h")),
    "ticket": ((3, "2h", "1d"), (1, "6h", "3d")),
}
_OBJECTIVES = (0.999, 0.99, 0.995, 0.9995)

_WINDOWS = ("1m", "5m", "30m", "1h", "6h")
_MATCHERS = ("", 'job="api"', 'code=~"5.."', 'job="api",code!="200"')
_GROUPINGS = ("", "by (job)", "by (job, instance)")
_FORMS = (
    "sum {by} (rate({metric}_total{{{matchers}}}[{window}]))",
    "max {by} (max_over_time({metric}{{{matchers}}}[{window}])) > {number}",
    "{metric}{{{matchers}}} > {number}",
    "sum {by} ({metric}{{{matchers}}}) / count {by} ({metric})",
    "increase({metric}_total{{{matchers}}}[{window}]) > {number}",
)
_QUANTILE = "histogram_quantile(0.9, sum by (le) (rate({metric}_bucket{{{matchers}}}[{window}])))"


def _query(draw: random.Random, form: str, metric: str, *matchers: str) -> str:
    return form.format(
        metric=metric,
        matchers=",".join(filter(None, [draw.choice(_MATCHERS), *matchers])),
        window=draw.choice(_WINDOWS),
        by=draw.choice(_GROUPINGS),
        number=draw.randrange(100),
    )


def rules(folder: Path, count: int, metrics: int | None = None) -> None:
    """Alerts in groups of ten, and files of a hundred. By default four read each metric."""
    draw, metrics = random.Random(1), metrics or count // 4
    alerts = [
        {"alert": f"A{n}", "expr": _query(draw, draw.choice(_FORMS), f"m{n * metrics // count}")}
        for n in range(count)
    ]
    groups = [{"name": f"g{n}", "rules": alerts[n : n + 10]} for n in range(0, count, 10)]
    for n in range(0, len(groups), 10):
        _write_rules(folder / f"rules-{n // 10}.yml", groups[n : n + 10])


def slos(folder: Path, count: int, *, one_metric: bool) -> None:
    """The 17 rules in three groups that Sloth writes for each SLO, two SLOs to a service."""
    for n in range(count):
        service, metric = f"service{n // 2}", "http_seconds" if one_metric else f"app{n}_seconds"
        total = f'sum(rate({metric}_count{{job="{service}"}}[WINDOW]))'
        failed = total.replace("}", ',code=~"(5..|429)"}')
        fast = total.replace("_count", "_bucket").replace("}", ',le="0.25"}')
        name, errors = ("latency", f"{total} - {fast}") if n % 2 else ("availability", failed)
        groups = _sloth(service, name, f"({errors})\n/\n({total})\n", _OBJECTIVES[n % 7 % 4])
        _write_rules(folder / f"{service}-{name}.yml", list(groups))


def _sloth(service: str, slo: str, ratio: str, objective: float) -> Iterator[dict[str, object]]:
    labels = {"sloth_id": f"{service}-{slo}", "sloth_service": service, "sloth_slo": slo}
    own = "{" + ", ".join(f'{label}="{value}"' for label, value in labels.items()) + "}"
    errors = {window: f"slo:sli_error:ratio_rate{window}{own}" for window in (*_SLI_WINDOWS, "30d")}

    def record(name: str, expr: str, **more: str) -> dict[str, object]:
        return {"record": name, "expr": expr, "labels": {"owner": "platform", **labels, **more}}

    def burning(rate: float, window: str) -> str:
        return f"max({errors[window]} > ({rate} * {1 - objective})) without (sloth_window)"

    ratios = {window: ratio.replace("WINDOW", window) for window in _SLI_WINDOWS}
    ratios["30d"] = "sum_over_time({0}[30d])\n/ ignoring (sloth_window)\ncount_over_time({0}[30d])"
    ratios["30d"] = ratios["30d"].format(errors["5m"])
    budget = f"/ on(sloth_id, sloth_slo, sloth_service) group_left\nslo:error_budget:ratio{own}"
    sections = {
        "sli-recordings": [
            record(f"slo:sli_error:ratio_rate{window}", expr, sloth_window=window)
            for window, expr in ratios.items()
        ],
        "meta-recordings": [
            record("slo:objective:ratio", f"vector({objective})"),
            record("slo:error_budget:ratio", f"vector(1-{objective})"),
            record("slo:time_period:days", "vector(30)"),
            record("slo:current_burn_rate:ratio", f"{errors['5m']}\n{budget}"),
            record("slo:period_burn_rate:ratio", f"{errors['30d']}\n{budget}"),
            record(
                "slo:period_error_budget_remaining:ratio", f"1 - slo:period_burn_rate:ratio{own}"
            ),
            record("sloth_slo_info", "vector(1)", sloth_objective=f"{objective * 100:g}"),
        ],
        "alerts": [
            {
                "alert": f"{service}_{slo}",
                "expr": "\nor\n".join(
                    f"({burning(rate, short)} and {burning(rate, long)})"
                    for rate, short, long in pairs
                ),
                "labels": {"sloth_severity": severity},
                "annotations": {"summary": "The error budget burns too fast."},
            }
            for severity, pairs in _BURN_RATES.items()
        ],
    }
    for section, listed in sections.items():
        yield {"name": f"sloth-slo-{section}-{service}-{slo}", "rules": listed}


def _write_rules(path: Path, groups: list[dict[str, object]]) -> None:
    path.write_text(yaml.dump({"groups": groups}, Dumper=yaml.CSafeDumper, sort_keys=False))


def dashboards(folder: Path, count: int, panels: int = 40) -> None:
    """No two are alike. Half of each one's panels read metrics that others read too."""
    draw = random.Random(1)
    for n in range(count):
        metrics = [*(f"app{n}_m{m}" for m in range(8)), *(f"shared{m}" for m in range(8))]
        texts = [
            _query(draw, draw.choice([*_FORMS, _QUANTILE]), draw.choice(metrics), 'pod=~"$pod"')
            for _ in range(panels)
        ]
        dashboard = {
            "uid": f"d{n}",
            "title": f"Service {n}",
            "schemaVersion": 39,
            "refresh": draw.choice(["10s", "30s", "1m"]),
            "time": {"from": draw.choice(["now-1h", "now-6h", "now-24h"]), "to": "now"},
            "templating": {"list": [{"name": "pod", "type": "query", "current": {"value": "a"}}]},
            "panels": [
                {"id": panel, "type": "timeseries", "targets": [{"refId": "A", "expr": text}]}
                for panel, text in enumerate(texts, 1)
            ],
        }
        (folder / f"service{n}.json").write_text(json.dumps(dashboard, indent=2))


def copies(folder: Path, count: int, originals: Path, *, same_metrics: bool) -> None:
    """Real dashboards in turn, each copy for a team that has its own matcher or its own metrics."""
    files = sorted(originals.glob("*.json"))
    for n in range(count):
        dashboard = json.loads(files[n % len(files)].read_text())
        if "uid" in dashboard:
            dashboard["uid"] = f"copy{n}"
        else:
            dashboard.setdefault("metadata", {})["name"] = f"copy{n}"
        own = rf'\1{{team="t{n}",' if same_metrics else rf"t{n}_\1{{"
        _rewrite_queries(dashboard, own)
        (folder / f"copy{n}.json").write_text(json.dumps(dashboard, indent=2))


def _rewrite_queries(value: object, selector: str) -> None:
    if isinstance(value, dict) and isinstance(text := value.get("expr"), str):
        value["expr"] = re.sub(r"(?<![\w:$])([a-zA-Z_][\w:]*)\{", selector, text)
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            _rewrite_queries(inner, selector)


def query_log(folder: Path, count: int, metrics: int = 25) -> None:
    """An hour in which each of `count` different queries ran once, a few times, or each minute."""
    draw, start = random.Random(1), datetime(2025, 1, 1, tzinfo=UTC)
    texts: dict[str, None] = {}
    while len(texts) < count:
        metric, pod = f"m{draw.randrange(metrics)}", f'pod="p{draw.randrange(50)}"'
        texts[_query(draw, draw.choice([*_FORMS, _QUANTILE]), metric, pod)] = None
    entries = []
    for text in texts:
        span, step = draw.choice([(0, 0), (0, 0), (3600, 15), (21600, 60)])
        first = draw.randrange(60)
        runs = draw.choices([1, 4, 60], [6, 3, 1])[0]
        for second in range(first, 3600, 60) if runs == 60 else draw.sample(range(3600), runs):
            end = start + timedelta(seconds=second)
            times = {"start": (end - timedelta(seconds=span)).isoformat(), "end": end.isoformat()}
            entry = {"params": {**times, "query": text, "step": step}, "ts": times["end"]}
            entries.append((second, json.dumps(entry, sort_keys=True)))
    (folder / "query.log").write_text("".join(f"{line}\n" for _, line in sorted(entries)))
