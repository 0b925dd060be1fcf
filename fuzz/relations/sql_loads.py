"""SQL loads as itself from a `.sql` file and from Grafana's panels, and what is printed parses."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from fuzz.case import Chooser, Document
from fuzz.queries import panels
from fuzz.queries.judging import Judge
from fuzz.relations.comparison import refuted
from fuzz.relations.engine_agrees import ENGINES, verdict
from fuzz.relations.relation import HOLDS, Outcome, Relation
from fuzz.relations.running import Rehearsal
from fuzz.relations.trial import Trial
from planner import operators as op
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.parsing import parse_translated
from planner.frontend.sql.syntax import sql
from planner.importers.loader import load_workload
from planner.importers.rebinding import rebound
from planner.ir.expr import ValueType
from planner.ir.workload import Workload

_NOISE = (
    "SET search_path = public;",
    "\\connect reports",
    "INSERT INTO users VALUES (7, 'a;b', 'it''s'), (8, '-- no', NULL);",
    "COPY users FROM stdin;\n9\tO'Hare;\t\\N\n\\.",
    "/* SELECT 1; /* nested */ */ DROP TABLE IF EXISTS old;",
    "ALTER TABLE users OWNER TO someone;",
    "CREATE INDEX by_time ON events (ts);",
    ";",
)
_STATEMENTS = (
    "-- name: {id}\n{sql};",
    "-- What it shows.\n-- name: {id}\n{sql}\n; -- name: other",
    "/* name: {id} */ INSERT INTO report {sql};",
    "INSERT INTO {id} (a) {sql} ON CONFLICT DO NOTHING;",
    "CREATE MATERIALIZED VIEW IF NOT EXISTS {id} AS {sql} WITH NO DATA;",
    "CREATE OR REPLACE TEMP TABLE {id} AS {sql};",
)


def _loaded(files: Mapping[str, str], document: Document) -> Workload:
    with TemporaryDirectory() as folder:
        for name, text in {**files, "workload.json": json.dumps(document)}.items():
            Path(folder, name).write_bytes(text.encode())
        return load_workload(Path(folder, "workload.json"))


def _statements(trial: Trial, choose: Chooser, *, declared: bool) -> Iterator[str]:
    """The table may be a copy of another, and a query may read it through a view."""
    ddl = trial.case.workload["schema"]["sql"]
    if choose((False, True)):
        copy = choose(("AS original", "(LIKE original INCLUDING ALL)"))
        ddl = f"CREATE TABLE events {copy};\n{ddl.replace('TABLE events', 'TABLE original')}"
    for entry, query in zip(trial.case.workload["queries"], trial.workload.queries, strict=True):
        text, aggregates = entry["sql"], {operand.type for operand in query.expr.inputs}
        if declared and aggregates == {ValueType.VECTOR} and choose((False, True)):
            text = re.sub(r"\bFROM events\b", "FROM every_event", text)
        yield choose(_NOISE)
        yield choose(_STATEMENTS).format(id=entry["id"], sql=text)
    yield from [ddl, "CREATE VIEW every_event AS SELECT * FROM events;"] if declared else ()


def _from_script(trial: Trial, *, declared: bool) -> tuple[str, Workload]:
    choose, document = trial.chooser(), trial.case.workload
    text = "\n".join(_statements(trial, choose, declared=declared))
    text = choose(("", "\ufeff")) + text
    defaults = {"dialect": document["schema"]["dialect"], "every": "1m"}
    include = {"path": "queries.sql", "defaults": defaults}
    return text, _loaded(
        {"queries.sql": text}, {"include": include, "sources": document["sources"]}
    )


def _check_file(trial: Trial) -> Outcome | None:
    """With no table declared, a query may be refused. Otherwise its data's columns bind it."""
    expected = {query.id: query.expr.inputs for query in trial.workload.queries}
    for declared in (True, False):
        text, loaded = _from_script(trial, declared=declared)
        wanted = len(expected) if declared else len(loaded.queries)
        if not declared:
            loaded = rebound(loaded, {n: t.columns for n, t in trial.workload.facts.tables.items()})
        found = {query.id.rpartition("#")[2]: query.expr.inputs for query in loaded.queries}
        if len(found) != wanted or any(expected.get(name) != own for name, own in found.items()):
            skipped = "".join(f" {query.reason}" for query in loaded.provenance.skipped)
            detail = f"It gives the queries {', '.join(found)}.{skipped} The file is:\n\n{text}"
            return refuted(trial, "a .sql file loads as other queries", detail)
    return HOLDS


def _check_panels(trial: Trial) -> Outcome | None:
    """The engine is asked what the plugin would have sent."""
    case, drawn = trial.case, trial.case.extra["panels"]
    if not drawn:
        return None
    dialect = Dialect(case.workload["schema"]["dialect"])
    dashboard = {
        "uid": "d",
        "refresh": "30s",
        "time": {"from": f"now-{panels.SPAN}s", "to": "now"},
        "templating": {"list": panels.VARIABLES},
        "panels": [
            {"id": number, "interval": "1m", "targets": [panel["target"]]}
            for number, panel in enumerate(drawn, start=1)
        ],
    }
    include = {"path": "dashboard.json", "variables": panels.BOUND}
    files = {"dashboard.json": json.dumps(dashboard)}
    loaded = _loaded(files, {"schema": case.workload["schema"], "include": include})
    for query in loaded.provenance.skipped:
        return refuted(trial, "a SQL panel is skipped", f"`{query.text}`: {query.reason}")
    if not (engine := trial.engine(ENGINES[dialect])):
        return None
    sent = {query.text: panel["sent"] for query, panel in zip(loaded.queries, drawn, strict=True)}
    tables = Rehearsal(loaded, case.data).tables
    assert tables
    judge = Judge(loaded, tables, engine, sent)
    return verdict(trial, dialect, judge.judgements(loaded.queries, case.data.start))


def _check_printed(trial: Trial) -> Outcome | None:
    """A stored plan keeps its residual query as text."""
    queries = [q for q in trial.workload.queries if isinstance(q.expr.operator, op.ResidualQuery)]
    for query in trial.chooser().rotated(queries)[:3]:
        assert isinstance(query.expr.operator, op.ResidualQuery)
        printed = query.expr.operator.sql
        if (again := sql(parse_translated(printed))) != printed:
            detail = f"query {query.id} has `{printed}`, which is read as `{again}`"
            return refuted(trial, "printed SQL parses to other SQL", detail)
    return HOLDS if queries else None


SQL_FILE_LOADS = Relation(
    "sql-file-loads",
    "A workload written as a .sql file loads as itself.",
    _check_file,
    generators=("sql-files",),
)
SQL_PANELS_AGREE = Relation(
    "sql-panels-agree",
    "A SQL panel's answer is the engine's to what Grafana would send.",
    _check_panels,
    generators=("sql-files",),
)
SQL_PRINTED = Relation(
    "sql-printed",
    "Printed SQL parses to itself.",
    _check_printed,
    generators=("sql-constructs", "sql-near-misses"),
)
