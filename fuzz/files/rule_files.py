"""Rule files, in each form that a ruler reads or prints."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from fuzz.files.dice import Dice
from fuzz.files.meant import Meant
from fuzz.files.queries import Queries
from fuzz.files.saving import Written, duration
from planner.ir.time import MINUTE, SECOND

_INTERVALS = (15 * SECOND, 30 * SECOND, MINUTE, 10 * SECOND, 5 * MINUTE)
_LABELS: tuple[dict[str, str], ...] = (
    {"team": "x"},
    {"team": "y"},
    {"job": "all"},
    {"tier": "no", "team": 'é "1"'},
)
_APART: tuple[dict[str, Any], ...] = (
    {"params": {"extra_label": ["job=a"]}},
    {"headers": ["X-Scope-OrgID: a"]},
    {"source_tenants": ["a"]},
    {"limit": 100},
    {"partial_response_strategy": "warn"},
    {"shard": 3},
)
_HARMLESS: tuple[dict[str, Any], ...] = (
    {"limit": 0},
    {"concurrency": 2},
    {"params": {}},
    {"type": "prometheus"},
    {"partial_response_strategy": "abort"},
)
_NO_RULES: tuple[list[Any], ...] = (
    [],
    [{"name": "none", "rules": []}],
    [{"name": "none"}],
    [None, {"name": "none", "rules": [None]}],
)
UNREADABLE = {
    "sum(": "syntax_error",
    "no_such_function(up)": "unknown_function",
    "up[5m]": "wrong_result_type",
}
"""With the code of the reason. The last is fine in an alert, and at one time."""


@dataclass(slots=True)
class Drawn:
    """The documents of a file, and each query in them with the very text that stands there."""

    documents: list[Any] = field(default_factory=list)
    queries: list[tuple[Meant, Written | None]] = field(default_factory=list)
    not_queries: int = 0


def rule_file(dice: Dice, queries: Queries, name: str, common: Meant) -> Drawn:
    """`name` is the file's part in ids. `common` has what the rules take from elsewhere."""
    drawn = Drawn()
    form = dice.rarely(2, "file", "resource", "resources", "list", "namespaces", "group", "reply")
    routed = form in ("resource", "list") and dice.one_in(5)
    several = form != "group" and not (form == "resources" and name.endswith(".json"))
    groups = [
        _group(dice, queries, name, f"g{number}", replace(common, apart=routed), drawn)
        for number in dice.times(1, 2 if several else 1)
    ]
    labels = {"release": "kps", **({"example.com/tenant": "a"} if routed else {})}
    kind = dice.pick("PrometheusRule", "VMRule")

    def resource(held: list[Any]) -> dict[str, Any]:
        metadata = {"name": held[0]["name"], "namespace": "monitoring", "labels": labels}
        return {"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": {"groups": held}}

    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "api"}}
    match form:
        case "file":
            empty = dice.rarely(4, _NO_RULES[0], *_NO_RULES)
            drawn.documents = [{"groups": groups + empty}]
        case "resource":
            drawn.documents = [resource(groups)]
        case "resources":
            drawn.documents = [resource([group]) for group in groups] + [service] * several
        case "list":
            drawn.documents = [{"kind": "List", "items": [service, resource(groups)]}]
        case "namespaces":
            drawn.documents = [{f"team-{group['name']}": [group] for group in groups}]
        case "group":
            drawn.documents = groups
        case _:
            drawn.documents = [{"status": "success", "data": {"groups": [*map(_replied, groups)]}}]
            drawn.queries = [(meant, None) for meant, _ in drawn.queries]
    return drawn


def _group(
    dice: Dice, queries: Queries, file: str, name: str, common: Meant, drawn: Drawn
) -> dict[str, Any]:
    group: dict[str, Any] = {"name": name}
    if dice.one_in(15):
        drawn.not_queries += 1
        return group | {"type": "vlogs", "rules": [{"alert": "Logs", "expr": "error | count()"}]}
    common = replace(common, context=f"{file}#{name}")
    if not dice.one_in(4):
        every = dice.among(_INTERVALS)
        group["interval"] = dice.rarely(8, duration(dice, every), every // SECOND, f"0m{every}ms")
        common = replace(common, every=every)
        if dice.one_in(10):
            seconds = dice.pick(5, -5)
            group["eval_offset"] = f"{seconds}s"
            common = replace(common, phase=seconds * SECOND % every)
    if dice.one_in(8):
        key = dice.pick("query_offset", "query_offset", "eval_delay", "evaluation_delay")
        group[key] = duration(dice, MINUTE)
        common = replace(common, offset=MINUTE, apart=common.apart or key != "query_offset")
    if dice.one_in(8):
        group |= dice.among(_APART)
        common = replace(common, apart=True)
    elif dice.one_in(8):
        group |= dice.among(_HARMLESS)
    if dice.one_in(6):
        group["labels"] = dice.among(_LABELS)
        common = replace(common, labels=group["labels"])
    group["rules"] = [_rule(dice, queries, common, drawn) for _ in dice.times(1, 3)]
    return group


def _rule(dice: Dice, queries: Queries, common: Meant, drawn: Drawn) -> dict[str, Any]:
    own = dice.rarely(3, {}, *_LABELS)  # One mapping in two places is saved with an alias.
    labels, alerts, skipped = {**common.labels, **own}, dice.one_in(3), ""
    text = queries.alert() if alerts else queries.rule()
    if dice.one_in(25):
        text, skipped = dice.among(list(UNREADABLE.items())[: 2 if alerts else 3])
    elif dice.one_in(25):
        text = dice.pick("1", "sum(median_over_time(memory_bytes[5m]))")
    written = Written(dice.rarely(4, text, f"{text}\n", f"# Why\n{text}", f"(\n  {text}\n)\n"))
    rule: dict[str, Any]
    if alerts:
        name = dice.pick("High", "Low")
        rule = {"alert": name, "expr": written, "for": dice.pick("5m", "0s")}
        rule |= {"labels": {**own, "value": "{{ $value }}"}} if dice.one_in(4) else {}
        rule |= {"annotations": {"summary": "{{ $labels.job }} is bad"}} if dice.one_in(2) else {}
        if queries.recorded and dice.one_in(8):
            common = replace(common, also_reads=queries.recorded[-1])
            rule["annotations"] = {
                "now": f'{{{{ with query "{common.also_reads}" }}}}{{{{ end }}}}'
            }
    else:
        taken = [metric for metric in queries.recorded if metric not in text]
        name = f"job:metric{len(queries.recorded)}:rate"
        if taken and own and dice.one_in(2):
            name = taken[-1]
        else:
            queries.recorded.append(name)
        rule = {"record": name, "expr": written}
    static = ",".join(f"{k}={json.dumps(labels[k], ensure_ascii=False)}" for k in sorted(labels))
    meant = replace(
        common,
        id=re.escape(f"{common.context}/{name}" + (f"{{{static}}}" if static else "")) + "(~.*)?",
        text=text,
        written=str(written),
        role="alert" if alerts else "recording rule",
        record="" if alerts else name,
        labels={} if alerts else labels,
        skipped=skipped,
        tied="its group is kept apart" if common.apart else "",
    )
    drawn.queries.append((meant, written))
    return {"labels": own, **rule} if own else rule


def _replied(group: Mapping[str, Any]) -> dict[str, Any]:
    """As `/api/v1/rules` gives it."""
    rules = [
        {
            "name": rule.get("record") or rule["alert"],
            "query": rule["expr"],
            "type": "recording" if "record" in rule else "alerting",
            "labels": rule.get("labels", {}),
            "health": "ok",
            **({"duration": 300, "state": "inactive", "alerts": []} if "alert" in rule else {}),
        }
        for rule in group["rules"]
    ]
    return {**group, "rules": rules, "file": "/etc/rules.yml", "evaluationTime": 0.001}
