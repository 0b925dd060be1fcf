"""Files as they are after a slip of the hand, a bad merge or a broken download."""

import json
from copy import deepcopy
from typing import Any

from fuzz.files.dice import Dice
from fuzz.files.meant import NOT_UTF8
from fuzz.files.saving import documents_in, leaves

EVERY_KEY = """\
why: It has every key.
snapshot: summary
sources:
  latency:
    {type: gauge, series: 100, sample_interval: 1s, shortest_sample_interval: 1s, labels: {job: 5},
     longest_sample_interval: 1m, non_negative: true, selectors: {'{job="api"}': 20}}
  absent: {series: 0, written_elsewhere: true}
  '{__name__=~"a|b"}': {series: unknown}
  flows:
    type: table
    time_column: ts
    rows_per_second: 10
    rows: 1000
    columns: {ts: timestamp, bytes: {type: UInt32, distinct: 9, nullable: false}}
source_defaults: {series: 10, type: counter}
deployment:
  {raw_retained: true, ingestion: false, keep_results: true, families: [kll], lookback: 1m,
   evaluation_interval: 30s, engine: bundled, unit_costs: {read_sample: 0.0001}}
dashboards: {viewers: 2, open_share: 0.5, max_data_points: 100}
defaults: {every: 1m, phase: 0s, group: a}
queries:
  - id: p99
    promql: quantile_over_time(0.99, latency[10m])
    range: {span: 1h, step: 1m}
    accuracy: {max_error: 0.01, failure_probability: 0.01, metric: rank, scope: per_value}
  - {id: either, metricsql: 'sum({__name__=~"a|b"}) + absent', rate: 0.2, datasource: eu}
  - {sql: SELECT sum(bytes) FROM flows, dialect: duckdb, every: once}
expect:
  {status: optimal, sketches: [Kll], rules_used: [kll], shared: [[p99, either]], cost_at_most: 1}
"""
"""A workload file."""

_VALUES: tuple[Any, ...] = (
    *(None, "", "x", [], {}, ["x"], [{}], [None], {"x": None}, {"value": {}}, True),
    *(0, -1, 1.5, 10**30, "1e999", "NaN", "999y", "0s", "0.1ms", "-5m", "{{ .Values.x }}", "$x"),
    *("now", "now+1h", "all", "table", "postgres", "prometheus", "exact", "sum(", "x[5m]", "\0"),
)
_SLIPS = ("\t", "\xa0", "\0", "\x1b[0m", NOT_UTF8, ": ", "{", "]", '"', "'", "*a ", "# ", ",", "\n")
_LINES = ("```yaml", "<<<<<<< HEAD", "{{- if .Values.on }}", "{% if on %}", "// Why", "---")


def damaged(dice: Dice, name: str, text: str) -> str:
    if not name.endswith(".log") and not dice.one_in(3):
        return _misshapen(dice, name, documents_in(name, text))
    lines, at = text.splitlines(keepends=True), dice.among(range(len(text)))
    line = dice.among(range(len(lines)))
    before, after = "".join(lines[:line]), "".join(lines[line + 1 :])
    return dice.pick(
        text[:at],
        text[:at] + dice.among(_SLIPS) + text[at:],
        text[:at] + text[at + 1 :],
        before + after,
        before + 2 * lines[line] + after,
        before + lines[line].lstrip() + after,
        f"{before}{dice.among(_LINES)}\n{lines[line]}{after}",
    )


def _misshapen(dice: Dice, name: str, documents: list[Any]) -> str:
    """It still parses. One value is another, or one key is gone, mistyped or a level too high."""
    documents = json.loads(json.dumps(documents))
    place, _ = dice.among(list(leaves(documents)))
    *path, key = place[: max(1, len(place) - dice.pick(0, 0, 1, 2))]
    owner: Any = documents
    for step in path:
        owner = owner[step]
    match dice.pick("value", "value", "gone", "mistyped", "unwrapped", "twice"):
        case "gone":
            del owner[key]
        case "mistyped" if isinstance(key, str):
            owner[dice.pick(key[:-1], key.upper(), f"{key}s")] = owner.pop(key)
        case "unwrapped" if isinstance(owner[key], dict | list) and owner[key]:
            owner[key] = next(
                iter(owner[key].values() if isinstance(owner[key], dict) else owner[key])
            )
        case "twice" if isinstance(key, int):
            owner.append(deepcopy(owner[key]))
        case _:
            owner[key] = dice.among(_VALUES)
    return ("\n" if name.endswith(".json") else "\n---\n").join(map(json.dumps, documents))
