"""A dashboard's panels and variables, in the classic schema's words, and the queries they mean."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from fuzz.files import grafana
from fuzz.files.dice import Dice
from fuzz.files.grafana import ALL, Job
from fuzz.files.layouts import Row, laid_out
from fuzz.files.meant import Meant
from fuzz.files.queries import Queries
from fuzz.files.rule_files import UNREADABLE, Drawn
from fuzz.files.saving import Written, duration
from planner.ir.time import DAY, HOUR, MINUTE, SECOND

_TIMES = (
    ("now-6h", "now", 6 * HOUR, 0),
    ("now-1h", "now", HOUR, 0),
    ("now-24h", "now", DAY, 0),
    ("now-7d", "now", 7 * DAY, 0),
)
_RARE_TIMES = (
    ("now/d", "now", 12 * HOUR, 0),
    ("now-3h", "now-1h", 2 * HOUR, HOUR),
    ("2024-01-01T00:00:00.000Z", "2024-01-01T03:00:00.000Z", 3 * HOUR, 0),
    ("1704067200000", "1704070800000", HOUR, 0),
)
"""With the span, and how long before now it ends."""
_JOBS = ("a", "b.1", "c")
_OTHER_PANELS: tuple[dict[str, Any], ...] = (
    {"type": "text"},
    {"datasource": {"type": "loki", "uid": "logs"}},
    {"datasource": "Loki"},
    {"datasource": None, "targets": [{"refId": "A", "target": "carbon.agents.*"}]},
)
_NOT_QUERIES: tuple[dict[str, Any], ...] = (
    {"expr": "up", "hide": True},
    {"expr": " "},
    {},
)


@dataclass(frozen=True, slots=True)
class Viewing:
    """What the workload says of a dashboard."""

    use: Mapping[str, float]
    """The keys of `dashboards`, with the scrape interval in milliseconds."""
    job_values: int
    """How many the label `job` has."""
    exported: bool
    bound: tuple[str, ...]
    """The values that an `include` gives to `job`."""
    datasource: str
    """The one that the repository's dashboards usually name."""


def dashboard(
    dice: Dice, queries: Queries, name: str, common: Meant, viewing: Viewing, suffix: str
) -> Drawn:
    """`name` is the file's part in ids. In `common`, `every` is for want of a refresh."""
    return _Dashboard(dice, queries, viewing).drawn(name, common, suffix)


class _Dashboard:
    def __init__(self, dice: Dice, queries: Queries, viewing: Viewing) -> None:
        self.dice, self.queries, self.viewing, self.file = dice, queries, viewing, Drawn()
        self.start, self.end, self.span, self.offset = dice.rarely(
            8, dice.among(_TIMES), *_RARE_TIMES
        )
        self.variables: list[dict[str, Any]] = []
        self.job = self._job()
        self.values = {
            "window": self._window(),
            "label": self._plain("label", "code"),
            "factor": self._plain("factor", "8"),
        }
        self.many_notes = dice.one_in(2)
        notes = ("a.b", "c") if self.many_notes else ("a.b",)
        self._declare("note", "custom", notes, notes, multi=self.many_notes)
        self.panels = 0

    def drawn(self, name: str, common: Meant, suffix: str) -> Drawn:
        dice, use = self.dice, self.viewing.use
        uid = "" if dice.one_in(8) else re.sub(r"\W", "-", name)
        body: dict[str, Any] = {"uid": uid or None, "time": {"from": self.start, "to": self.end}}
        common = replace(common, context=uid or name, role="panel", activity=use["viewers"])
        if not self.start.startswith("now"):
            common = replace(common, tied="its dashboard shows a fixed time")
        body["refresh"], every = dice.rarely(3, ("30s", 30 * SECOND), *self._refreshes())
        if every := every or common.every:
            common = replace(common, every=every, activity=use["viewers"] * use["open_share"])
        else:
            common = replace(common, phase=None)
        self.delay = 0
        if dice.one_in(10):
            body["timepicker"], self.delay = {"nowDelay": "1m"}, MINUTE * (self.end == "now")
            if body["refresh"] == "auto":
                body["refresh"], common = "1m", replace(common, every=MINUTE)
        source, common = self._datasource(common)
        if dice.one_in(12):
            common = self._filtered(source, common)
        rows = [self._row(source, common, first=number == 1) for number in dice.times(1, 2)]
        self.file.documents, editable = laid_out(dice, body, self.variables, rows, suffix)
        if not editable:
            self.file.queries = [(meant, None) for meant, _ in self.file.queries]
        return self.file

    def _refreshes(self) -> list[tuple[Any, int | None]]:
        automatic = grafana.in_browser(self.span / self.viewing.use["max_data_points"])
        return [("", None), (False, None), ("1m", MINUTE), ("auto", max(automatic, 5 * SECOND))]

    def _declare(
        self, name: str, kind: str, options: tuple[str, ...], saved: tuple[str, ...], **keys: Any
    ) -> None:
        variable = {"name": name, "type": kind, "query": ",".join(options), **keys}
        if kind == "query":
            variable["query"] = f"label_values(up, {name})"
            variable["options"] = [{"text": value, "value": value} for value in options]
        if saved:
            value = list(saved) if saved[1:] or keys.get("multi") else saved[0]
            variable["current"] = {"text": "All" if saved == (ALL,) else value, "value": value}
        self.variables.append(variable)

    def _job(self) -> Job:
        dice, bound = self.dice, self.viewing.bound
        if not bound and dice.one_in(8):
            kind = dice.pick("constant", "textbox")
            self._declare("job", kind, ("a",), ("a",))
            return Job(kind, ("a",), ("a",), False, "", bound)
        kind, multi = dice.pick("query", "custom"), not dice.one_in(4)
        options: tuple[str, ...] = () if kind == "query" and not dice.one_in(3) else _JOBS
        saved = dice.pick((ALL,), ("a",), _JOBS[:2], ()) if multi else dice.pick(("b.1",), ())
        if options and saved in ((ALL,), ()) and dice.one_in(3):
            options = _JOBS[1:2]
        all_value = dice.rarely(2, "", ".*", "a|c") if multi else ""
        self._declare(
            "job", kind, options, saved, multi=multi, includeAll=multi, allValue=all_value
        )
        return Job(kind, options, saved, multi, all_value, bound)

    def _window(self) -> str:
        match self.dice.pick("saved", "first", "dropped", "automatic", "unknown"):
            case "saved":
                self._declare("window", "interval", ("1m", "2m"), ("2m",))
            case "first":
                self._declare("window", "interval", ("2m", "1m"), ())
            case "dropped":
                self._declare("window", "custom", ("short : 2m", "long : 1h"), ("7m",))
            case "automatic":
                saved = ("$__auto_interval_window",)
                self._declare("window", "interval", ("1m",), saved, auto_count=30, auto_min="10s")
                return ""
            case _:
                self._declare("window", "query", (), ())
                return "5m"
        return "2m"

    def _plain(self, name: str, value: str) -> str:
        kind = self.dice.pick("custom", "constant", "textbox", "query")
        self._declare(name, kind, () if kind == "query" else (value,), ())
        return value if kind != "query" else {"label": name, "factor": "1"}[name]

    def _datasource(self, common: Meant) -> tuple[dict[str, str] | None, Meant]:
        """A dashboard's first datasource variable gives way to the workload's default."""
        name = self.dice.rarely(10, self.viewing.datasource, "us")
        if not name:
            return None, common
        if self.dice.one_in(2):
            return {"type": "prometheus", "uid": name}, replace(common, datasource=name)
        self._declare("source", "datasource", ("prometheus",), (name,))
        reference = {"type": "prometheus", "uid": self._spelled("source")}
        return reference, replace(common, datasource=common.datasource or name)

    def _filtered(self, source: dict[str, str] | None, common: Meant) -> Meant:
        filters, matchers = self.dice.pick(
            ([], ""),
            ([{"key": "zone", "operator": "!=", "value": "z"}], 'zone!="z"'),
            ([{"key": "zone", "operator": "=|", "values": ["y", "z"]}], 'zone=~"(y|z)"'),
        )
        self._declare("filters", "adhoc", (), (), filters=filters, datasource=source)
        return replace(common, filters=matchers, tied="its dashboard has an ad hoc variable")

    def _row(self, source: dict[str, str] | None, common: Meant, *, first: bool) -> Row:
        collapsed, repeated = not first and self.dice.one_in(2), self.dice.one_in(8)
        share = self.viewing.use["collapsed_share"] if collapsed else 1
        common = replace(common, activity=common.activity * share)
        panels = [
            self._panel(source, common, repeated) for _ in self.dice.times(1 + self.dice.calm, 3)
        ]
        return Row(panels, collapsed, "job" if repeated else "")

    def _panel(
        self, source: dict[str, str] | None, common: Meant, repeated: bool
    ) -> dict[str, Any]:
        dice = self.dice
        self.panels += 1
        panel: dict[str, Any] = {"id": self.panels, "title": "Requests", "type": "timeseries"}
        panel |= {"datasource": source, "targets": []}
        if dice.one_in(12):
            self.file.not_queries += 1
            other = dice.among(_OTHER_PANELS)
            return panel | {"targets": [{"refId": "A", "expr": "up"}]} | other
        late = 0 if self.viewing.exported else self.delay
        common = replace(common, span=self.span - self.delay, offset=self.offset + late)
        if dice.one_in(10) and self.start.startswith("now"):
            panel["timeFrom"], common = "2h", replace(common, span=2 * HOUR, offset=0)
        if dice.one_in(15):
            panel["timeShift"], common = "1d", replace(common, offset=common.offset + DAY)
        if dice.one_in(20):
            panel["timeCompare"] = dice.pick("1w", "__previousPeriod")
            common = replace(common, tied="it is compared with an earlier time")
        if dice.one_in(5):
            panel["maxDataPoints"] = dice.pick(100, 40, 20_000)
        min_interval = dice.rarely(5, 0, 30 * SECOND, 2 * MINUTE)
        if min_interval:
            panel["interval"] = dice.pick("", ">") + dice.rarely(
                4, duration(dice, min_interval), str(min_interval // SECOND)
            )
        if dice.one_in(8):
            panel["repeat"], repeated = "job", True
        combined = dice.rarely(12, "", "expression", "transformation", "alert")
        if combined == "alert":
            common = replace(common, alerts=True)
        elif combined:
            common = replace(common, tied="its panel combines it with another")
        for ref in "AB"[: 2 if combined or dice.one_in(4) else 1]:
            target = self._target(panel, ref, common, min_interval, repeated)
            panel["targets"].append(target | ({"hide": True} if combined == "expression" else {}))
        self._combine(panel, combined)
        if dice.one_in(8):
            self.file.not_queries += 1
            panel["targets"].append({"refId": "Z", **dice.among(_NOT_QUERIES)})
        return panel

    def _combine(self, panel: dict[str, Any], how: str) -> None:
        conditions = [{"query": {"params": [ref, "5m", "now"]}} for ref in "AB"]
        if how == "expression":
            self.file.not_queries += 1
            expression: Any = self.dice.pick(
                {"type": "math", "expression": "$A / ${B}"},
                {"type": "sql", "expression": "SELECT * FROM A JOIN `B`"},
                {"type": "classic_conditions", "conditions": conditions},
            )
            source = {"type": "__expr__", "uid": "__expr__"}
            panel["targets"].append({"refId": "C", "datasource": source, **expression})
        elif how == "transformation":
            panel["transformations"] = [{"id": "calculateField", "options": {"mode": "binary"}}]
        elif how == "alert":
            panel["alert"] = {"name": "High", "conditions": conditions}

    def _target(
        self, panel: dict[str, Any], ref: str, common: Meant, min_interval: int, repeated: bool
    ) -> dict[str, Any]:
        dice, use = self.dice, self.viewing.use
        text, min_step = self.queries.panel(), dice.rarely(6, 0, 10 * SECOND, MINUTE)
        format_name = dice.rarely(4, "", "regex", "pipe")
        target: dict[str, Any] = {"refId": ref, "step": 240}
        target |= {"interval": duration(dice, min_step)} if min_step else {}
        points = panel.get("maxDataPoints", use["max_data_points"])
        scrape = int(use["scrape_interval"])
        step, rate_interval = grafana.steps(common.span, points, min_interval, min_step, scrape)
        if dice.one_in(10):
            target["intervalFactor"], step = 2, 2 * step
        elif not min_step and dice.one_in(10):
            target["interval"] = own = dice.pick("$__rate_interval", "$__interval")
            rate_interval = max(4 * scrape, step + scrape) if "rate" in own else 4 * step
            step = rate_interval if "rate" in own else step
        kinds = dice.rarely(4, ["range"], ["instant"], ["range", "instant"])
        target |= {kind: True for kind in kinds if kinds != ["range"]}
        if dice.one_in(15) and "range" in kinds:
            target["exemplar"], common = True, replace(common, tied="it shows exemplars")
        elif dice.one_in(15) and not text.startswith("<"):
            matcher = {"id": "byName", "options": text.partition("<")[0] + "…"}
            panel.setdefault("fieldConfig", {"overrides": []})["overrides"] += [
                {"matcher": matcher}
            ]
            common = replace(common, tied="a setting names its series")
        if dice.one_in(25):
            unreadable = [*list(UNREADABLE.items())[:2], ("up * $nobody", "unresolved_variable")]
            text, skipped = dice.among(unreadable)
            common = replace(common, skipped=skipped, tied="")
        values = self._values(common.span, step, rate_interval)
        if dice.one_in(10) and not common.skipped:
            spelling = dice.among(list(grafana.FORMATS))
            note = json.dumps(grafana.FORMATS[spelling][not self.many_notes])[1:-1]
            text = f'label_replace({text}, "note", "<note>", "", "")'
            values["note"], formats = note, {"note": spelling, "job": format_name}
        else:
            formats = {"job": format_name}
        written = Written(
            re.sub(r"<(\w+)>", lambda slot: self._spelled(slot[1], formats.get(slot[1], "")), text)
        )
        common = replace(
            common,
            id=re.escape(f"{common.context}/{panel['id']}/{ref}"),
            text=re.sub(r"<(\w+)>", lambda slot: values.get(slot[1], slot[0]), text),
            written=str(written),
            zoom=[step, rate_interval],
        )
        if common.skipped == "unresolved_variable":
            self.file.queries.append((common, written))
            return target | {"expr": written}
        for copy in self._copies(common, format_name, repeated):
            for asked in _compared(copy, panel.get("timeCompare")):
                for kind in kinds:
                    ending = "-instant" if kind != kinds[0] else ""
                    steps: Any = {"step": step} if kind == "range" else {"span": 0}
                    self.file.queries.append(
                        (replace(asked, id=asked.id + ending, **steps), written)
                    )
        return target | {"expr": written}

    def _values(self, span: int, step: int, rate_interval: int) -> dict[str, str]:
        automatic = max(grafana.in_browser((self.span - self.delay) / 30), 10 * SECOND)
        # Grafana writes `$__interval` in its largest unit alone.
        step -= step % next(unit for unit in (HOUR, MINUTE, SECOND) if unit <= step)
        lengths = {"__interval": step, "__rate_interval": rate_interval, "__range": span}
        values = {name: f"{length}ms" for name, length in lengths.items()}
        return (
            values | self.values | ({} if self.values["window"] else {"window": f"{automatic}ms"})
        )

    def _spelled(self, name: str, format_name: str = "") -> str:
        if format_name:
            old = [f"[[{name}:{format_name}]]"] if format_name.isalpha() else []
            return self.dice.pick(f"${{{name}:{format_name}}}", *old)
        old = [] if name.startswith("__") else [f"[[{name}]]"]
        return self.dice.pick(f"${name}", f"${{{name}}}", *old)

    def _copies(self, query: Meant, format_name: str, repeated: bool) -> Iterator[Meant]:
        """With the slot for `job` filled in."""
        job, exported, used = self.job, self.viewing.exported, "<job>" in query.text
        value = job.in_matcher(format_name, pattern='="<job>' not in query.text, exported=exported)
        if repeated and (job.is_all or len(job.selected) > 1):
            if used and not exported and (job.options if job.is_all else job.bound):
                for one in job.selected:
                    text = query.text.replace("<job>", job.written((one,), format_name))
                    yield replace(query, id=query.id + re.escape(f'{{job="{one}"}}'), text=text)
                return
            counted = re.search('job=~?"<job>', query.text)
            count = len(job.selected) or (self.viewing.job_values if counted else 10)
            query, value = replace(query, activity=query.activity * count), False
        if isinstance(value, bool):
            spelled = f"job:{format_name}".rstrip(":")
            query = replace(query, parameters={spelled: value} if used else {})
            value = f"${{{spelled}}}"
        yield replace(query, text=query.text.replace("<job>", value))


def _compared(query: Meant, back: str | None) -> Iterator[Meant]:
    yield query
    if back:
        shift = 7 * DAY if back == "1w" else query.span
        yield replace(query, id=query.id + "-compare", offset=query.offset + shift)
