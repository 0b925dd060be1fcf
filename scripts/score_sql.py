"""Scores `planner run` on a file of SQL queries and the rows that real engines gave for them.

    scripts/run python scripts/score_sql.py ANSWERS.json [-k REGEX] [--parquet] [--all]

The file has `now`, `ddl` by dialect, `tables` (each with `columns` and `rows`) and `cases`. A case
has an `id`, a `dialect`, its `sql` and its `engine_rows`. One with `grafana` is a panel over the
last 6 hours, in a dashboard with the file's `variables`, set as in `bound`.

Each case is written out as a user's files, and run as baseline and as selected plan. The exit
status is 1 if any gave a wrong answer or failed after it was planned.
"""

import argparse
import io
import json
import math
import re
import sys
import tempfile
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from enum import StrEnum
from pathlib import Path

import duckdb

from planner.checking.engines.comparing import difference
from planner.cli.application import application
from planner.errors import InfeasibleError, InputError

PLUGINS = {
    "clickhouse": "grafana-clickhouse-datasource",
    "postgres": "grafana-postgresql-datasource",
}
MODES = {"baseline": ["--baseline"], "plan": []}
NOT_FINITE = {"nan": math.nan, "inf": math.inf, "+inf": math.inf, "-inf": -math.inf}


class Verdict(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    FAILS = "fails after planning"
    REFUSED = "refused"


def write_table(path, table):
    """As PostgreSQL writes CSV: NULL is nothing, and text is quoted, so empty text is `""`."""

    def field(cell):
        if cell is None or isinstance(cell, int | float):
            return "" if cell is None else json.dumps(cell)
        text = cell if isinstance(cell, str) else json.dumps(cell)
        return '"' + text.replace('"', '""') + '"'

    lines = [table["columns"], *(map(field, row) for row in table["rows"])]
    path.write_text("".join(",".join(line) + "\n" for line in lines), "utf-8")


def write_data(folder, answers, parquet):
    paths = {name: folder / f"{name}.csv" for name in answers["tables"]}
    for name, path in paths.items():
        write_table(path, answers["tables"][name])
        if parquet:
            paths[name] = path.with_suffix(".parquet")
            duckdb.read_csv(str(path), allow_quoted_nulls=False).to_parquet(str(paths[name]))
    return paths


def write_workload(folder, answers, case):
    dialect, sql = case["dialect"], case["sql"]
    (folder / "schema.sql").write_text(answers["ddl"][dialect], "utf-8")
    workload = {"defaults": {"dialect": dialect, "every": "1m"}, "include": ["schema.sql"]}
    if "grafana" in case:
        source = {"type": case["grafana"].get("plugin", PLUGINS.get(dialect)), "uid": "db"}
        panel = {"id": 1, "type": "table", "interval": case["grafana"].get("interval", "")}
        dashboard = {
            "uid": "d",
            "refresh": "1m",
            "time": {"from": "now-6h", "to": "now"},
            "templating": {"list": answers["variables"]},
            "panels": [{**panel, "targets": [{"refId": "A", "datasource": source, "rawSql": sql}]}],
        }
        (folder / "dashboard.json").write_text(json.dumps(dashboard), "utf-8")
        workload["include"].append({"path": "dashboard.json", "variables": answers["bound"]})
    else:
        workload["queries"] = [{"id": "q", "sql": sql}]
    (path := folder / "workload.json").write_text(json.dumps(workload), "utf-8")
    return path


def planner(app, *arguments):
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()):
        app(list(map(str, arguments)), standalone_mode=False)
    return output.getvalue()


def comparable(cell):
    """Without what is only spelling: of NaN and infinity, of a second's fraction, of JSON."""
    match cell:
        case list():
            return list(map(comparable, cell))
        case str() if re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}\.\d+Z", cell):
            return cell[:-1].rstrip("0").rstrip(".") + "Z"
        case str() if cell.lower().removesuffix("inity") in NOT_FINITE:
            return NOT_FINITE[cell.lower().removesuffix("inity")]
        case _:
            return cell


def is_ordered(sql):
    while (flatter := re.sub(r"\([^()]*\)", "", sql)) != sql:
        sql = flatter
    return bool(re.search(r"(?i)\border\s+by\b", sql))


def run_case(app, workload, data, now, case, flags):
    tables = [name for name in data if re.search(rf"(?i)\b{name}\b", case["sql"])]
    given = [part for name in tables for part in ("--data", f"{name}={data[name]}")]
    try:
        output = planner(app, "run", workload, *given, "--start", now, "--end", now, *flags)
    except (InputError, InfeasibleError) as error:
        try:
            planner(app, "plan", workload, "--strict")
        except (InputError, InfeasibleError) as refusal:
            return Verdict.REFUSED, getattr(refusal, "cause", str(refusal))
        return Verdict.FAILS, str(error)
    except Exception as error:
        return Verdict.FAILS, f"{type(error).__name__}: {error}"
    answer = json.loads(output or '{"error": "it gave no answer"}')
    if "result" not in answer:
        return Verdict.FAILS, answer["error"]
    found = comparable([list(row.values()) for row in answer["result"]])
    problem = difference(comparable(case["engine_rows"]), found, ordered=is_ordered(case["sql"]))
    return (Verdict.WRONG, problem) if problem else (Verdict.RIGHT, "")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("answers", type=Path)
    parser.add_argument("-k", metavar="REGEX", default="", help="only cases whose id or SQL match")
    parser.add_argument("--mode", choices=MODES, help="default: both")
    parser.add_argument("--parquet", action="store_true", help="give the tables as Parquet")
    parser.add_argument("--all", action="store_true", help="also list the cases that are right")
    options = parser.parse_args()
    answers = json.loads(options.answers.read_text("utf-8"))
    cases = [c for c in answers["cases"] if re.search(options.k, f"{c['id']}\n{c['sql']}", re.M)]
    counts = {mode: Counter() for mode in MODES if options.mode in (None, mode)}
    app = application(["run", "plan"])
    with tempfile.TemporaryDirectory() as name:
        data = write_data(Path(name), answers, options.parquet)
        for case in cases:
            workload, outcomes = write_workload(Path(name), answers, case), {}
            for mode in counts:
                outcome = run_case(app, workload, data, answers["now"], case, MODES[mode])
                counts[mode][outcome[0]] += 1
                outcomes.setdefault(outcome, []).append(mode)
            for (verdict, detail), modes in outcomes.items():
                if options.all or verdict is not Verdict.RIGHT:
                    print(f"{case['id']}: {verdict} ({', '.join(modes)})")
                    print(f"    {case['sql']}\n    {detail[:400]}".rstrip())
    for mode, count in counts.items():
        print(f"{mode}: of {len(cases)}, " + ", ".join(f"{count[v]} {v}" for v in Verdict))
    bad = any(count[Verdict.WRONG] or count[Verdict.FAILS] for count in counts.values())
    return 1 if bad or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
