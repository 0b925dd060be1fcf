"""Exported views give the original queries' rows, on ClickHouse.

Rows are inserted before the views exist, between the statements of the backfill, and after it. The
new queries are read back from the copies that the export wrote.
"""

import asyncio
import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fuzz.clickhouse.scenes import Scene, as_sent, over_events, over_hits
from fuzz.clickhouse.server import Session, new_database, serving, statements_of
from fuzz.clickhouse.shards import on_one_shard, passing_through
from fuzz.engines import CLICKHOUSE
from fuzz.relations.relation import Outcome, Relation, Verdict
from fuzz.relations.trial import Trial
from planner.backends.clickhouse import verify
from planner.backends.clickhouse.choosing import Choice, choose
from planner.backends.clickhouse.comparing import difference
from planner.backends.clickhouse.files import export_of, write_export
from planner.backends.clickhouse.options import Backfill, Options
from planner.backends.clickhouse.report import report
from planner.backends.clickhouse.server import access_to
from planner.backends.clickhouse.stats import survey
from planner.importers.loader import load_with_files
from planner.ir.deployment import Engine
from planner.ir.time import DAY, MINUTE
from planner.ir.workload import Query, Workload
from planner.optimizer.pipeline import Planner

_OPTIONS = {
    "snapshot": Options(),
    "marker": Options(backfill=Backfill.MARKER),
    "cluster": Options("main"),
}
_EITHER_ANSWER = re.compile(
    r"(?i)\b(arg_?m(in|ax)|m(in|ax)_by|any|first_value|last_value)\w*\(|OVER"
)
"""With ties, which only `hits` has a column to break."""


class _Wrong(Exception):
    def __init__(self, reason: str, detail: str) -> None:
        self.outcome = Outcome(Verdict.VIOLATED, reason, detail)


def _check(trial: Trial) -> Outcome | None:
    if not trial.case.workload["queries"] or trial.engine(CLICKHOUSE) is None:
        return None
    extra = trial.case.extra
    scene = over_hits(trial.case) if "table" in extra else over_events(trial.case, trial.workload)
    with tempfile.TemporaryDirectory() as name, new_database() as session:
        folder = Path(name)
        paths = scene.files(folder)
        choice = choose(_load(paths), Planner(), _OPTIONS[extra.get("form", "snapshot")])
        export, out = export_of(choice), folder / "out"
        report(choice, export, out, write_export(export, out), verified=False)
        try:
            _install(session, scene, out)
            rewritten = (
                _load([out / paths[0].name, *paths[1:]]) if choice.reads else choice.workload
            )
            found = list(_compare(session, scene, choice, rewritten, has_ties="table" not in extra))
            if extra.get("asks_server"):
                _ask_server(session, scene, choice, paths[0])
            _run(session, (out / "drop.sql").read_text("utf-8"))
            if left := session.ask("SHOW TABLES NOT LIKE '%s'").rows:
                raise _Wrong("drop.sql leaves something behind", str(left))
        except _Wrong as wrong:
            return wrong.outcome
    return Outcome(Verdict.HOLDS, compared=len(found), nonempty=sum(found)) if found else None


def _load(paths: list[Path]) -> Workload:
    return load_with_files(paths, strict=False, dialect="clickhouse", engine=Engine.CLICKHOUSE)[0]


def _run(session: Session, script: str, between: Iterator[str] | None = None) -> None:
    targets: dict[str, str] = {}
    for statement in statements_of(script):
        own = on_one_shard(passing_through(statement, targets))
        if own and not own.startswith("SELECT sleep"):  # No insert is under way.
            _send(session, own, "a script fails")
            if between and re.match("CREATE MATERIALIZED|EXCHANGE|ALTER.*MODIFY COLUMN", own):
                _insert(session, next(between, ""))


def _send(session: Session, statement: str, reason: str) -> None:
    try:
        session.send(statement)
    except RuntimeError as error:
        raise _Wrong(reason, f"{statement:.2000}\n{error!s:.600}") from None


def _insert(session: Session, batch: str) -> None:
    for statement in filter(None, batch.split("\0")):
        _send(session, statement, "a view fails an insert")


def _install(session: Session, scene: Scene, out: Path) -> None:
    session.run(f"SET date_time_input_format = 'best_effort'; {scene.ddl}")
    batches = iter(scene.inserts)
    _insert(session, next(batches))
    _run(session, (out / "views.sql").read_text("utf-8"))
    _insert(session, next(batches))
    _run(session, (out / "backfill.sql").read_text("utf-8"), iter([next(batches)]))
    _insert(session, next(batches))
    for (table,) in session.ask("SHOW TABLES").rows:
        session.send(f"OPTIMIZE TABLE `{table}` FINAL")


def _compare(
    session: Session, scene: Scene, choice: Choice, rewritten: Workload, *, has_ties: bool
) -> Iterator[bool]:
    """For each pair of answers, whether they had rows."""
    copies = {query.id: query for query in rewritten.queries}
    for query in (query for query in choice.workload.queries if query.id in choice.reads):
        if query.id not in copies:
            raise _Wrong("a copy cannot be read", str(rewritten.provenance.skipped))
        if has_ties and _EITHER_ANSWER.search(query.text):
            continue
        for old, new in zip(_sent(query, scene), _sent(copies[query.id], scene), strict=True):
            if has_ties:
                old, new = verify.without_tail(old)[1], verify.without_tail(new)[1]
            try:
                original = session.ask(old)
            except RuntimeError:
                continue
            try:
                answer = session.ask(new)
            except RuntimeError as error:
                raise _Wrong("a rewritten query fails", f"{old}\n{new}\n{error!s:.600}") from None
            renamed = verify.renaming(original, answer)
            if problem := renamed or difference(original, answer):
                kind = "names" if renamed else "rows" if original.types == answer.types else "types"
                raise _Wrong(f"a rewritten query gives other {kind}", f"{old}\n{new}\n{problem}")
            yield bool(original.rows)


def _sent(query: Query, scene: Scene) -> list[str]:
    template = query.usage.template
    return as_sent(template.text if template else query.text, template, scene.now)


def _ask_server(session: Session, scene: Scene, choice: Choice, queries: Path) -> None:
    """`stats` has only the queries, so it must get the table's DDL from the server."""
    with serving(session.database) as url:
        access = access_to(url, {}, "")
        found = asyncio.run(
            verify.verify(choice, access, end=scene.now, window=None, timeout=MINUTE)
        )
        if any(check.verdict is verify.Verdict.DIFFERS for check in found.checks):
            raise _Wrong("--verify finds a difference where there is none", found.report())
        if not choice.reads:
            return
        alone = _load([queries])
        alone = replace(alone, queries=tuple(q for q in alone.queries if q.id in choice.reads))
        measured = asyncio.run(survey(alone, access, end=scene.now, window=DAY, timeout=MINUTE))
    found.report()
    (facts := queries.with_name("measured.yaml")).write_text(
        measured.file(scene.now, DAY, as_json=False)[0], "utf-8"
    )
    ((rows,),) = session.ask("SELECT count() FROM hits").rows
    (table,) = _load([queries, facts]).facts.tables.values()
    if table.rows != int(rows):
        raise _Wrong("stats miscounts a table", f"{table.rows} for {rows}: {measured.warnings}")


VIEWS_AGREE = Relation(
    "views-agree",
    "Queries that are rewritten to read exported views give the originals' rows on ClickHouse.",
    _check,
    searches=False,
    generators=("clickhouse-exports",),
)
