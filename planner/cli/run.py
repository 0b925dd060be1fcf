"""`planner run`."""

import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from planner.cli import workloads
from planner.cli.running import Exit, emit, progress, protect, tell
from planner.errors import InputError
from planner.ir.time import SECOND, format_duration
from planner.report.plain import one_line
from planner.runtime.tables.limits import GIGABYTE, SqlLimits

if TYPE_CHECKING:
    from planner.cli.data import Data
    from planner.compile.split import CompiledPlan
    from planner.ir.workload import Workload
    from planner.runtime.answer import Answer


class Nan(StrEnum):
    STALE = "stale"
    VALUE = "value"


_SQL_TIME, _SQL_MEMORY = format_duration(SqlLimits().milliseconds), SqlLimits().memory / GIGABYTE


def run(
    files: workloads.Files = None,
    workload: workloads.MoreFiles = None,
    example: workloads.Example = None,
    data: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[TABLE=]PATH",
            help="Samples as OpenMetrics text or a promtool dump, or a table as CSV or Parquet. "
            "May be repeated. Default: generated data.",
        ),
    ] = None,
    prometheus: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="Read the samples from this server, with credentials as for `planner stats`. "
            "The period then ends now, by default.",
        ),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(metavar="T", help="Unix seconds or RFC 3339. Default: the oldest sample."),
    ] = None,
    end: Annotated[
        str | None, typer.Option(metavar="T", help="Included. Default: the newest sample.")
    ] = None,
    baseline: Annotated[
        bool, typer.Option("--baseline", help="Run each query by itself, over raw data.")
    ] = False,
    check: Annotated[
        bool,
        typer.Option(
            "--check", help="Run the plan and the baseline, and report each query's error."
        ),
    ] = False,
    nan: Annotated[
        Nan | None,
        typer.Option(help="What NaN in metric data is. promtool dumps staleness markers as NaN."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Of the generated data.")] = 0,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the result here.")] = None,
    sql_time: Annotated[
        str, typer.Option(metavar="DURATION", help="The longest that one SQL statement may take.")
    ] = _SQL_TIME,
    sql_memory: Annotated[
        float,
        typer.Option(
            min=0.05, max=1e6, metavar="GB", help="The most that it may take, besides the tables."
        ),
    ] = _SQL_MEMORY,
    strict: workloads.Strict = False,
    dialect: workloads.SqlDialect = None,
    time_limit: workloads.TimeLimit = workloads.TIME_LIMIT,
    only_rules: workloads.OnlyRules = None,
    disable_rule: workloads.DisableRule = None,
) -> None:
    """Run a workload's plan, or a compiled plan, and print each evaluation as a line of JSON."""
    from planner.cli.data import data_files, server_data
    from planner.compile.split import compile_plan, require_bundled
    from planner.data.responses import spell_answers
    from planner.importers.rebinding import undeclared_tables
    from planner.runtime import engine
    from planner.runtime.limits import check_evaluations, check_limits, naming_the_query
    from planner.runtime.parameters import require_bound

    if baseline and check:
        raise InputError("--check runs the baseline already. Drop --baseline")
    if prometheus is not None and (data or nan):
        raise InputError("--prometheus takes the place of --data and --nan. Give one or the other")
    planner = workloads.planner_of(only_rules, disable_rule, time_limit)
    first, last = read_time_option("--start", start), read_time_option("--end", end)
    if not (milliseconds := round(workloads.seconds("--sql-time", sql_time) * 1000)):
        raise InputError("--sql-time must be more than zero")
    limits = SqlLimits(milliseconds, round(sql_memory * GIGABYTE))
    paths = [*(files or ()), *(workload or ())]
    protect(paths, out)
    compiled = _stored(paths, example)
    if compiled and (only_rules is not None or disable_rule):
        raise InputError(
            "it is already planned. Give the planning flags to `planner compile`", str(paths[0])
        )
    loaded = (
        compiled.plan.workload
        if compiled
        else workloads.read_workload(paths, example, strict, out, dialect=dialect)
    )
    require_bundled(loaded)
    names = loaded.names
    for skipped in loaded.provenance.skipped:
        tell(f"warning: {one_line(names[skipped.id])} is skipped: {one_line(skipped.reason)}")
    workloads.require_queries(loaded)
    if compiled and compiled.accuracy_ignored:
        tell("warning: this plan was chosen with its accuracy targets ignored")
    if given := data_files(data, loaded) if data else None:
        protect(given.paths, out)
        require_bound(loaded)

    server = None if prometheus is None else server_data(prometheus, loaded)
    if server and first is None and last is None:
        last = int(time.time()) * SECOND

    stale = None if nan is None else nan is Nan.STALE
    # A period that is given can be refused before any data is read.
    read = given.read(loaded, stale) if given and None in (first, last) else None
    if given and (undeclared := undeclared_tables(loaded)):
        read = read or given.read(loaded, stale)
        bound = _bound(loaded, read, undeclared, strict=strict)
        if compiled and bound.queries != loaded.queries:
            tell(
                "warning: the plan assumed the types of columns, so it is made again for the data's"
            )
            compiled = None
        loaded = bound
    first, last = _period(loaded, read, first, last)
    if not check_evaluations(loaded, first, last):
        raise InputError("no query is due in the period. Give an earlier --start or a later --end")
    if baseline:
        compiled = engine.compile_baseline(loaded)
    elif compiled is None:
        compiled = compile_plan(workloads.planned(loaded, planner).plan)
    check_limits(compiled, first, last)
    if check:
        check_limits(engine.compile_baseline(loaded), first, last)
    if server:
        read = server.read(loaded, first, last)
    elif read is None:
        read = given.read(loaded, stale) if given else _generated(loaded, first, last, seed)

    read = read.limited(loaded, limits)
    with naming_the_query(loaded):
        if check:
            _check(compiled, read, first, last, out)
        else:
            answers = engine.run(compiled, read.samples, first, last, read.tables)
            emit(spell_answers(loaded, _watched(answers, names, first, last, out)), out)


def _bound(workload: "Workload", data: "Data", tables: set[str], *, strict: bool) -> "Workload":
    from planner.importers.rebinding import rebound
    from planner.runtime.tables.describing import describe

    assert data.tables
    bound = rebound(workload, {name: describe(data.tables, name) for name in sorted(tables)})
    for skipped in bound.provenance.skipped[len(workload.provenance.skipped) :]:
        name, origin = workload.names[skipped.id], skipped.origin
        if strict or not bound.queries:
            place = (origin.file, origin.line) if origin else ()
            raise InputError(f"query `{name}`: {skipped.reason}", *place)
        tell(f"warning: {one_line(name)} is skipped: {one_line(skipped.reason)}")
    return bound


def read_time_option(flag: str, text: str | None) -> int | None:
    from planner.data.openmetrics import read_time
    from planner.runtime.labels import NUMBER

    if text is None:
        return None
    text = text.strip()
    try:
        if NUMBER.fullmatch(text):
            return read_time(text)
        moment = datetime.fromisoformat(text.upper())
    except InputError as error:
        raise InputError(f"{flag}: {error.cause}") from None
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo is None:
        raise InputError(
            f"{flag}: cannot read {text!r} as a time. Write Unix seconds, or RFC 3339 with its "
            "zone, such as 2024-01-31T12:00:00Z"
        )
    return (moment - datetime.fromtimestamp(0, UTC)) // timedelta(milliseconds=1)


def _stored(paths: list[Path], example: str | None) -> "CompiledPlan | None":
    from planner.compile.stored import is_compiled, load_compiled

    found = next(filter(is_compiled, paths), None)
    if found and (len(paths) > 1 or example is not None):
        raise InputError("a compiled plan runs alone. Compile the files together", str(found))
    return load_compiled(found.read_bytes(), str(found)) if found else None


def _period(
    workload: "Workload", data: "Data | None", start: int | None, end: int | None
) -> tuple[int, int]:
    from planner.runtime.timeline import is_once

    if start is not None and end is not None:
        return start, end
    if data and (period := data.period(workload)):
        oldest, newest = period
        if data.tables and all(is_once(query.schedule) for query in workload.queries):
            # At the oldest row's time, they would see that row alone.
            oldest = newest = next(each for each in (start, end, newest) if each is not None)
    elif data and not data.tables:
        raise InputError("the data has no samples to take a period from. Give --start and --end")
    else:
        from planner.checking.generated import default_period

        oldest, newest = default_period(workload)
        if start is not None:
            newest += start - oldest
        if end is not None:
            oldest += end - newest
    return oldest if start is None else start, newest if end is None else end


def _generated(workload: "Workload", start: int, end: int, seed: int) -> "Data":
    from planner.checking.generated import generate
    from planner.cli.data import Data

    generated = generate(workload, start, end, seed)
    tell(generated.note)
    return Data(generated.samples, generated.tables)


def _check(compiled: "CompiledPlan", data: "Data", start: int, end: int, out: Path | None) -> None:
    from planner.checking.answers import check, spell_checks
    from planner.checking.engines.oracle import Consultation, consult, spell_oracles

    workload = compiled.plan.workload
    with progress("Checking"):
        checks = check(compiled, data.samples, start, end, data.tables)
        consulted = consult(workload, data.tables, start, end) if data.tables else {}
    names = workload.names
    checks = [
        replace(
            outcome,
            query=names[outcome.query],
            breach=outcome.breach or found.breach,
            notes=(*outcome.notes, *filter(None, [found.note])),
        )
        for outcome in checks
        for found in [consulted.get(outcome.query, Consultation())]
    ]
    emit([spell_oracles(consulted), "\n\n", spell_checks(checks), "\n"], out)
    if any(each.breached for each in checks):
        raise typer.Exit(Exit.CHECK_FAILED)
    if not any(query.compared for query in checks):
        raise InputError(
            "no value was compared, so nothing was checked. Give data that the queries find "
            "something in, between --start and --end"
        )


def _watched(
    answers: Iterable["Answer"], names: Mapping[str, str], start: int, end: int, out: Path | None
) -> Iterator["Answer"]:
    """Show progress, and end with a count of the errors, which are easy to miss in many lines."""
    from planner.runtime.errors import EvaluationError

    failed: Counter[str] = Counter()
    # A bar would be drawn over answers that go to the same terminal.
    with progress("Running") if out or not sys.stdout.isatty() else nullcontext() as advance:
        for answer in answers:
            if advance:
                advance(answer.time - start, end - start + 1)
            if isinstance(answer.result, EvaluationError):
                failed[names[answer.query]] += 1
            yield answer
    for query, count in failed.items():
        tell(f"warning: {one_line(query)} gave an error in {count:,} of its evaluations")
