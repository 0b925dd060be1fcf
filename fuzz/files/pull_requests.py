"""A repository, edits to it, and what docs/snapshots.md says that the gate makes of each."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from fuzz.files.dice import Dice
from planner.ir.deployment import UnitCosts

RECORD = "job:requests:rate"
_READERS = (
    'NAME{code="500", tier="x"} > 1',
    'sum by (code) (NAME{tier="x"})',
    'max_over_time(NAME{code=~"5..", tier=~"x|z"}[10m])',
    'NAME{tier="x"} / on (job, code) group_left () errors_total',
    'errors_total unless on (code) -NAME{tier="x"}',
    'sum by (code) (sum without (job) (abs(NAME{tier="x"})))',
    'sum by (code) (label_replace(NAME{tier="x"}, "team", "$1", "job", "(.*)") or vector(0) < 0)',
    '{__name__=~"NAME|other", code="500", tier="x"}',
)
"""Each needs the label `code`, and the series of the rule with `tier: x`."""
_MENTIONS = {
    "variable": (
        "more.json",
        {"panels": [], "templating": {"list": [{"query": "label_values(NAME, job)"}]}},
    ),
    "autoscaler": ("keda.json", {"kind": "ScaledObject", "spec": {"query": "sum(NAME)"}}),
}


@dataclass(frozen=True, slots=True)
class State:
    """`Busy` is an alert on raw data. `Reader` reads what a rule records."""

    engine: str
    snapshot: str
    reader: str
    reader_is: str
    """An alert, a panel, a rule, an alert in another case, or one of `_MENTIONS`."""
    read_name: str = RECORD
    record: str = RECORD
    keys: str = "job, code"
    tier: str = "x"
    sibling: bool = False
    """Whether another rule writes the same name, with `tier: y`."""
    elsewhere: bool = False
    busy: str = "sum by (job) (rate(requests_total{MATCHERS}[WINDOW])) > 1"
    matchers: str = 'zone="a"'
    window: str = "5m"
    interval: str = "1m"
    alert: str = "Busy"
    group: str = "alerts"
    file: str = "team/alerts.json"
    reverse: bool = False
    series: int = 20_000
    raw_retained: bool = True
    prices: float = 1
    """A factor on every price, which no choice of plan depends on."""
    other: tuple[str, str] | None = None
    """A further file of the first case."""

    def files(self) -> dict[str, str]:
        rules: list[dict[str, Any]] = [{"alert": "Down", "expr": "up == 0"}]
        for tier in [self.tier] * bool(self.record) + ["y"] * self.sibling:
            expr = f"sum by ({self.keys if tier != 'y' else 'job'}) (rate(requests_total[5m]))"
            rules.append({"record": self.record or RECORD, "expr": expr, "labels": {"tier": tier}})
        busy = self.busy.replace("MATCHERS", self.matchers).replace("WINDOW", self.window)
        files = {
            "team/rules.json": _groups("records", rules[:: -1 if self.reverse else 1]),
            self.file: _groups(
                self.group, [{"alert": self.alert, "expr": busy}], interval=self.interval
            ),
            **dict(self._reader()),
        }
        measured = {'{zone=~".*a"}': 100, '{zone="a"}': self.series // 5}
        sources: dict[str, Any] = {
            "requests_total": {
                "series": self.series,
                "labels": {"zone": 5, "pod": 5000},
                "selectors": measured,
            }
        }
        sources |= {RECORD: {"written_elsewhere": True}} if self.elsewhere else {}
        prices = {name: price * self.prices for name, price in asdict(UnitCosts()).items()}
        prices["ingestion_weight"] = 1
        deployment = {
            "engine": self.engine,
            "raw_retained": self.raw_retained,
            "unit_costs": prices,
        }
        for case in sorted({name.partition("/")[0] for name in files}):
            settings = {"sources": sources, "deployment": deployment, "snapshot": self.snapshot}
            files[f"corpus/{case}.json"] = {"why": "Drawn.", "include": [f"../{case}"], **settings}
        texts = {name: json.dumps(files[name], indent=1) for name in sorted(files)}
        return texts | ({f"team/{self.other[0]}": self.other[1]} if self.other else {})

    def _reader(self) -> Iterator[tuple[str, Any]]:
        if not self.reader:
            return
        text = self.reader.replace("NAME", self.read_name)
        if self.reader_is in _MENTIONS:
            name, document = _MENTIONS[self.reader_is]
            yield f"team/{name}", json.loads(json.dumps(document).replace("NAME", self.read_name))
        elif self.reader_is == "panel":
            panel = {"id": 1, "title": "Reader", "targets": [{"refId": "A", "expr": text}]}
            yield "team/board.json", {"uid": "board", "refresh": "1m", "panels": [panel]}
        else:
            rule = {"record" if self.reader_is == "rule" else "alert": "Reader", "expr": text}
            case = "others" if self.reader_is == "another case" else "team"
            yield f"{case}/readers.json", _groups("readers", [rule])


def _groups(name: str, rules: list[Any], **keys: str) -> dict[str, Any]:
    return {"groups": [{"name": name, "rules": rules, **keys}]}


@dataclass(frozen=True, slots=True)
class Edit:
    name: str
    after: State
    fails: bool
    problem: str = ""
    """The kind of problem that must be reported. Otherwise there must be none that fails."""
    cause: str = ""
    """`none` if the snapshots must be the same."""
    says: tuple[str, ...] = ()
    """What the table must tell of the edit."""
    rise: float | None = None
    """Of `Busy`, as a share. It is known exactly."""
    same_plan: bool | None = None


def state(dice: Dice) -> State:
    bundled = dice.one_in(3)
    return State(
        "bundled" if bundled else "prometheus",
        "stages" if dice.one_in(3 if bundled else 8) else "summary",
        dice.among(_READERS),
        dice.pick("alert", "panel", "rule", "another case", "alert", "panel", *_MENTIONS),
        sibling=dice.one_in(3),
        matchers=dice.pick('zone="a"', 'zone=~".*a"'),
    )


def edits(before: State) -> list[Edit]:
    def edit(name: str, changes: dict[str, Any], *, fails: bool, **expected: Any) -> Edit:
        return Edit(name, replace(before, **changes), fails, **expected)

    def rules(text: str) -> dict[str, Any]:
        return {"other": ("new.yml", f"groups:\n{text}")}

    parsed, longer = before.reader_is not in _MENTIONS, {"window": "6h"}
    gone = "series_not_written" if before.sibling else "metric_not_written"
    noticed = parsed or not before.sibling
    new = "- {name: new, rules: [{alert: New, expr: 'EXPR'}]}\n"
    listed = [
        edit("nothing", {}, fails=False, cause="none"),
        edit("rules reordered", {"reverse": True}, fails=False, cause="none"),
        edit("respelled", {"window": "300s"}, fails=False, cause="queries"),
        edit("alert renamed", {"alert": "Loaded"}, fails=False, cause="queries"),
        edit("group renamed", {"group": "pages"}, fails=False, cause="queries"),
        edit("moved to another file", {"file": "team/pages.json"}, fails=False),
        edit("moved to another case", {"file": "pager/alerts.json"}, fails=False),
        edit("shorter window", {"window": "1m"}, fails=False, cause="queries", says=("5m", "1m")),
        edit("threshold", {"busy": before.busy + "0"}, fails=False, cause="queries", says=("10",)),
        edit("renamed with its reader", {"record": "a:b:c", "read_name": "a:b:c"}, fails=False),
        edit("removed with its reader", {"record": "", "reader": ""}, fails=False),
        edit(
            "longer window", longer, fails=True, cause="queries", says=("5m", "6h"), same_plan=False
        ),
        edit("longer, and renamed", longer | {"alert": "Loaded", "group": "pages"}, fails=True),
        edit("longer, and moved", longer | {"file": "pager/alerts.json"}, fails=True),
        edit("matcher dropped", {"matchers": ""}, fails=True, cause="queries", says=("zone",)),
        edit("a fifth more often", {"interval": "50s"}, fails=False, rise=0.2),
        edit("twice as often", {"interval": "30s"}, fails=True, rise=1.0, says=("30s",)),
        edit("series written", {"keys": "job, code, pod"}, fails=True, says=("pod",)),
        edit("more series", {"series": 200_000}, fails=True, cause="facts"),
        edit("higher prices", {"prices": 4}, fails=True, cause="facts", same_plan=True),
        edit("lower prices", {"prices": 0.5}, fails=False, cause="facts", same_plan=True),
        edit("rule removed", {"record": ""}, fails=noticed, problem=gone * noticed),
        edit("rule renamed", {"record": "a:b:c"}, fails=True, problem="metric_not_written"),
        edit("label dropped", {"keys": "job"}, fails=parsed, problem="label_not_written" * parsed),
        edit("unknown function", {"busy": "rat(requests_total[5m])"}, fails=True),
        edit("syntax", rules(new.replace("EXPR", "sum(up")), fails=True, problem="invalid_query"),
        edit("broken file", rules(new[:-3]), fails=True, problem="invalid_file"),
        edit(
            "group repeated",
            rules(2 * new.replace("EXPR", "1")),
            fails=True,
            problem="invalid_file",
        ),
        edit(
            "template",
            rules("{{ .Values.rules }}\n- expr: up"),
            fails=False,
            problem="unsupported_file",
        ),
    ]
    if parsed:
        listed.append(edit("static label", {"tier": "w"}, fails=True, problem="series_not_written"))
    if not before.sibling:
        listed.append(edit("written elsewhere", {"record": "", "elsewhere": True}, fails=False))
    if before.matchers == 'zone=~".*a"':
        narrower = {"matchers": 'zone=~"b.*a"'}
        listed.append(edit("measured to guessed", narrower, fails=False, problem="needs_measuring"))
        moved = narrower | {"file": "pager/alerts.json"}
        listed.append(edit("measured to guessed, and moved", moved, fails=False))
    if before.engine == "bundled":
        lost = {"busy": "quantile_over_time(0.5, requests_total[5m])", "raw_retained": False}
        listed.append(edit("plan lost", lost, fails=True))
    return listed
