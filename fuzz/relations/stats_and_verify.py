"""On a real Prometheus, `planner stats` measures the data's own facts, exported files give the
originals' answers, and `--verify` passes them and fails them once they are made wrong."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
import yaml

from fuzz.engines import RealEngine
from fuzz.files.exporting import Exported, exported, recording_rules
from fuzz.files.grafana import interpolated
from fuzz.files.meant import Repository, on_disk
from fuzz.files.queries import COUNTERS
from fuzz.files.ruler import Graph, Rule, Times, difference, evaluated, graph_of, stored
from fuzz.files.scraped import END, EVENTS, scraped
from fuzz.relations.complaints import Complaint, first_complaint
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.trial import Trial
from planner import operators as op
from planner.importers import load_document, load_workload, parse_duration
from planner.ir.expr import Expr, ValueType
from planner.ir.time import DAY, MINUTE
from planner.ir.workload import Workload
from planner.runtime.frame import Frame
from planner.runtime.samples import Samples

if TYPE_CHECKING:
    from planner.backends.prometheus.export.choosing import Choice
    from planner.backends.prometheus.verify.checking import Verification
    from planner.checking.servers import Server

_SEEN = 30 * MINUTE


@dataclass(frozen=True, slots=True)
class _Prometheus:
    """Each case has a day of its own."""

    server: Server
    days: Iterator[int] = field(default_factory=lambda: count(20_000))


@contextmanager
def _open() -> Iterator[_Prometheus]:
    from planner.checking.servers import prometheus

    with TemporaryDirectory() as folder, prometheus(Path(folder)) as server:
        yield _Prometheus(server)


_PROMETHEUS = RealEngine("Prometheus, for stats and export", _open)


def _check(trial: Trial) -> Outcome | None:
    from planner.backends.prometheus.export.limits import Limits

    if (engine := trial.engine(_PROMETHEUS)) is None:
        return None
    repository, start = Repository.from_json(trial.case.extra), next(engine.days) * DAY
    data = scraped(repository.scrapes, start)
    engine.server.push(Samples.join(list(data.values())))
    with on_disk({f"in/{name}": text for name, text in repository.files.items()}) as folder:
        export = exported(folder / "in", repository.given, Limits(10**9, "0"), folder / "out")
        outcome = first_complaint(
            _of_stats(engine.server, export.choice.workload, data, start + END, folder)
        )
    if not outcome.reason:
        outcome = first_complaint(_of_reading(engine.server, data, start + END))
    if outcome.reason or len({query.datasource for query in repository.queries} - {""}) > 1:
        return outcome
    return first_complaint(_of_export(engine.server, repository, export, start))


def _of_stats(
    server: Server, workload: Workload, data: Mapping[str, Samples], at: int, folder: Path
) -> Iterator[Complaint]:
    from planner.backends.facts_file import is_earlier_output
    from planner.backends.prometheus.stats.access import access_to
    from planner.backends.prometheus.stats.facts_file import facts_file
    from planner.backends.prometheus.stats.measuring import Period, survey
    from planner.backends.prometheus.stats.wanted import wanted_of

    if not any(query.expr.reads_data for query in workload.queries):
        return
    wanted, access, period = (
        wanted_of(workload, None)[0],
        access_to(server.url, {}),
        Period(at, _SEEN),
    )
    found = asyncio.run(
        survey(wanted, access, period, timeout=MINUTE, concurrency=2, progress=lambda *_: None)
    )
    text = facts_file(found, {}, as_json=bool(at // DAY % 2))[0]
    for metric, facts in list(yaml.safe_load(text)["sources"].items())[:1]:
        for more in (0, 1000) if facts["series"] else ():
            declared = {"sources": {metric: {"series": facts["series"] + more}}}
            rest, warnings = facts_file(found, declared, as_json=False)
            repeated = "series" in (yaml.safe_load(rest)["sources"].get(metric) or {})
            if repeated or any(metric in warning for warning in warnings) != bool(more):
                yield "a declared fact is mishandled", f"With {declared}: {warnings}\n{rest}"
    for metric, facts in yaml.safe_load(text)["sources"].items():
        if metric not in data:
            continue
        series = [dict(labels) for labels in data[metric].labels]
        gaps = np.diff(data[metric].times)[data[metric].offsets[:-1]]
        intervals = [
            parse_duration(facts.get(f"{end}_sample_interval", facts["sample_interval"]))
            for end in ("shortest", "longest")
        ]
        said = [facts["series"], facts["labels"], facts.get("selectors", {}), intervals]
        so = [
            len(series),
            {
                name: max(1, len({own.get(name) for own in series} - {None}))
                for name in (*facts["labels"], *series[0])
                if name != "__name__"
            },
            {key: sum(_matches(key, own) for own in series) for key in facts.get("selectors", {})},
            [gaps.min(), gaps.max()],
        ]
        if said != so or (metric in COUNTERS and facts["type"] != "counter"):
            yield "a fact is measured wrongly", f"{metric} has {so}, and is measured as {facts}."
    (folder / "measured.yaml").write_text(text, "utf-8")
    (folder / "queries.yaml").write_text("queries: [{promql: up}]", "utf-8")
    load_workload([folder / "measured.yaml", folder / "queries.yaml"], strict=True)
    if not is_earlier_output(folder / "measured.yaml") or is_earlier_output(
        folder / "queries.yaml"
    ):
        yield "stats does not know its own file", text


def _of_reading(server: Server, data: Mapping[str, Samples], at: int) -> Iterator[Complaint]:
    """`planner run --prometheus` gives what a run on the samples themselves gives."""
    from planner.backends.prometheus.reading import read_server
    from planner.backends.prometheus.stats.access import access_to

    texts = ("up", 'rate(requests_total{code="500"}[7m] offset 1m)', "rate(requests_total[2m])")
    workload = load_document(
        {"defaults": {"every": "1m"}, "queries": [{"promql": text} for text in texts]}
    )
    first = at - 8 * MINUTE
    read = asyncio.run(read_server(workload, access_to(server.url, {}), first, at, lambda _: None))
    for text in texts:
        wanted, found = (
            evaluated(text, parts, Times(at, at - first, MINUTE))
            for parts in (list(data.values()), [read])
        )
        if wrong := difference(wanted or {}, found or {}, 0):
            yield "samples are read wrongly from a server", f"In {text}, {wrong}."


def _matches(selector: str, labels: Mapping[str, str]) -> bool:
    return all(
        bool(
            re.fullmatch(
                value.replace("\\\\", "\\") if "~" in sign else re.escape(value),
                labels.get(name, ""),
            )
        )
        != sign.startswith("!")
        for name, sign, value in re.findall(r'(\w+)(=~|!~|!=|=)"([^"]*)"', selector)
    )


def _of_export(
    server: Server, repository: Repository, export: Exported, start: int
) -> Iterator[Complaint]:
    written = [query.written for query in repository.queries]
    new = [rule for datasource in export.rule_files for rule in export.rules(datasource)]
    rules = recording_rules(repository, written)
    if not export.choice.rewriting.texts or len({(r.record, r.labels) for r in rules}) < len(rules):
        return
    if not all(_record(server, rule, start) for rule in rules):
        return  # Prometheus 2 lacks a function, or two rules write one series.
    yield from _of_verify(server, export.choice, start, "inlined")
    if not all(_record(server, rule, start) for rule in new):
        return
    yield from _of_verify(server, export.choice, start, "loaded")
    for query, text in zip(repository.queries, export.texts(repository.queries), strict=True):
        read = [rule for rule in new if rule.record in re.findall(r"[\w:]+", str(text))]
        if read and "_interval" not in query.written:
            runs = read[0].runs(start + EVENTS, start + END - MINUTE)
            # Prometheus 2 closes a range at both ends, and so would take in the run before.
            later = replace(runs, last=runs.last + 1)
            wanted, found = (
                _answer(server, interpolated(own, {"job": "a"}), times)
                for own, times in ((query.written, runs), (text, later))
            )
            if wanted and (wrong := difference(wanted, found or {}, 1e-7, ranked="topk(2" in text)):
                yield "an answer differs", f"{query.written} becomes {text}, and {wrong}."


def _answer(server: Server, text: str, times: Times) -> Graph | None:
    from planner.checking.servers.replies import evaluate, result_of

    frame = Frame(times.steps, times.last - times.span, times.last, times.step)
    reply = evaluate(server, text, frame)
    return graph_of(result_of(reply.get("data", reply), ValueType.VECTOR, frame))


def _record(server: Server, rule: Rule, start: int) -> bool:
    runs = rule.runs(start, start + END)
    if (graph := _answer(server, rule.text, runs)) is None:
        return False
    try:
        if graph:
            server.push(stored(rule, graph, runs))
    except RuntimeError:
        return False
    return True


def _of_verify(server: Server, choice: Choice, start: int, rules: str) -> Iterator[Complaint]:
    from planner.backends.prometheus.stats.access import access_to
    from planner.backends.prometheus.verify.checking import verify
    from planner.backends.prometheus.verify.report import report

    def verified(choice: Choice) -> Verification:
        access, end = access_to(server.url, {}), start + EVENTS - MINUTE
        asked = verify(
            choice, access, end=end, window=_SEEN, timeout=MINUTE, progress=lambda *_: None
        )
        return asyncio.run(asked)

    right = verified(choice)
    failed = [v for v in right.verdicts if v.problem and "unknown function" not in v.problem]
    said = report(right)
    if failed:
        yield f"--verify fails a right export, {rules}", f"{said}\n{choice.rewriting.texts}"
    compared = next((v.query.id for v in right.verdicts if v.points and not v.problem), None)
    if compared is None:
        return
    rewriting, only = (
        choice.rewriting,
        tuple(q for q in choice.workload.queries if q.id == compared),
    )
    expr, text = rewriting.exprs[compared], rewriting.texts[compared]
    # Other values, or no series at all.
    other = (Expr(op.Binary("^", (0.5, None)), (expr,)), f"0.5 ^ ({text})")
    none = (Expr(op.Binary("==", (None, -1.25)), (expr,)), f"({text}) == -1.25")
    for expr, text in (other, none):
        wrong = replace(rewriting, exprs={compared: expr}, texts={compared: text})
        workload = replace(choice.workload, queries=only)
        if (found := verified(replace(choice, workload=workload, rewriting=wrong))).passed:
            yield f"--verify passes a wrong export, {rules}", f"{text}\n{report(found)}"


STATS_AND_VERIFY = Relation(
    "stats-and-verify",
    "On Prometheus, measured facts are true, exports hold, and --verify tells right from wrong.",
    _check,
    generators=("verified-exports",),
)
