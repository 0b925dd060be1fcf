"""Exports to test, and Grafana's part in a panel's query, written apart from the planner's."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path

from planner.backends.clickhouse.choosing import choose
from planner.backends.clickhouse.comparing import difference
from planner.backends.clickhouse.filling import at_instant
from planner.backends.clickhouse.options import Options
from planner.importers.loader import load_with_files
from planner.ir.deployment import Engine
from planner.optimizer.pipeline import Planner

CASES = Path(__file__).parent / "cases"
NOW = int(datetime(2024, 3, 13, 11, 47, 23, tzinfo=UTC).timestamp())


def named(file):
    return dict(re.findall(r"-- name: (\S+)\n(.*?);\n", Path(file).read_text(), re.DOTALL))


def chosen(*paths, **options):
    paths = list(map(Path, paths))
    workload, _ = load_with_files(
        paths, strict=True, dialect="clickhouse", engine=Engine.CLICKHOUSE
    )
    return choose(workload, Planner(), Options(**options))


def assert_same(session, old, new, now=NOW):
    original, answer = (session.ask(at_instant(text, now * 1000)) for text in (old, new))
    assert answer.names == original.names
    assert difference(original, answer) is None, new
    return original, answer


def dashboard(queries, variables=(), plugin="grafana-clickhouse-datasource", **target):
    key = "rawSql" if plugin.startswith("grafana") else "query"
    panels = [
        {
            "id": number,
            "title": title,
            "type": "timeseries",
            "datasource": {"type": plugin, "uid": "main"},
            "targets": [{"refId": "A", key: text, **target}],
        }
        for number, (title, text) in enumerate(queries.items(), 1)
    ]
    saved = {"uid": "board", "refresh": "30s", "time": {"from": "now-24h", "to": "now"}}
    return json.dumps(
        {**saved, "panels": panels, "templating": {"list": list(variables)}}, indent=2
    )


def variable(name, value, kind="custom", **settings):
    query = ",".join(value) if isinstance(value, list) else value
    return {"name": name, "type": kind, "query": query, "current": {"value": value}, **settings}


def as_grafana_sends(text, start, end, step, values):
    """Times are in milliseconds. A variable whose value is None is set to All."""
    seconds = max(1, step // 1000)
    first, last = f"toDateTime({start // 1000})", f"toDateTime({end // 1000})"
    first_ms, last_ms = (f"fromUnixTimestamp64Milli({time})" for time in (start, end))
    fine = f"INTERVAL {step} millisecond"
    dates = rf"\1 >= toDate({first}) AND \1 <= toDate({last})"
    for macro, meaning in {
        r"conditionalAll\((.*?\)), \$(\w+)\)": lambda m: "1=1" if values[m[2]] is None else m[1],
        r"timeFilter\((.*?)\)": rf"\1 >= {first} AND \1 <= {last}",
        r"timeFilter_ms\((.*?)\)": rf"\1 >= {first_ms} AND \1 <= {last_ms}",
        r"dateFilter\((.*?)\)": dates,
        r"dateTimeFilter\((.*?), (.*?)\)": rf"({dates}) AND (\2 >= {first} AND \2 <= {last})",
        r"timeInterval\((.*?)\)": rf"toStartOfInterval(toDateTime(\1), INTERVAL {seconds} second)",
        r"timeInterval_ms\((.*?)\)": rf"toStartOfInterval(toDateTime64(\1, 3), {fine})",
        "fromTime_ms": first_ms,
        "toTime_ms": last_ms,
        "fromTime": first,
        "toTime": last,
        "interval_s": str(seconds),
    }.items():
        text = re.sub(rf"\$__{macro}", meaning, text)
    known = {"__from": start, "__to": end, "__interval_ms": step, **values}
    return re.sub(r"\$\{(\w+)[^}]*\}|\$(\w+)", lambda m: str(known[m[1] or m[2]] or "''"), text)
