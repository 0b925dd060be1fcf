"""SQL cases: a windowed aggregate with its near copies, and tours of the dialects' tables."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hypothesis import strategies as st

from fuzz.case import Case, Document, Language, Recipe
from fuzz.queries import schemas, selects, tours
from fuzz.queries.choices import Choices, choices
from fuzz.queries.drawing import Drawer, NoFit
from fuzz.queries.mistakes import Mistake, mistakes
from fuzz.queries.panels import panel
from fuzz.queries.tables import EVENTS, NOW
from fuzz.strategies.data import CHOICES
from fuzz.strategies.generator import Aim, Audience, Generator
from fuzz.strategies.workloads import (
    DEPLOYMENTS,
    SCHEDULES,
    SOME_FAMILIES,
    TARGETS,
    document,
    for_text,
    mostly,
)
from planner.frontend.sql.binding.constructs import Construct
from planner.frontend.sql.dialects import Dialect
from planner.ir.time import EPOCH, MINUTE, SECOND

_DIALECTS = st.sampled_from((Dialect.DUCKDB, Dialect.CLICKHOUSE, Dialect.POSTGRES))
_SCHEDULES = SCHEDULES.filter(lambda schedule: "range" not in schedule)
_EVERY_MINUTE = {"every": "1m", "phase": "0s"}
_LOOSE = st.sampled_from([{"max_error": error} for error in (0.05, 0.1, 0.02)])
_START = int((NOW - EPOCH).total_seconds()) * SECOND
_ODD = (*[()] * 7, ("-0.0",), ("-0.0",), ("NaN",), ("+Inf", "-Inf"), ("NaN", "+Inf", "-0.0"))
_PLAIN = f"SELECT count(*) FROM {EVENTS}"
AGREEMENTS = tuple(f"{dialect}-agrees" for dialect in Dialect)


@st.composite
def recipes(draw: st.DrawFn) -> Recipe:
    """The generated tables take their odd floats from the pattern. The rest of it only seeds their
    rows, and fills a seed query's tables."""
    numbers = draw(st.lists(st.integers(-8, 250).map(str), min_size=2, max_size=4))
    start = _START + draw(st.sampled_from((0, 0, 0, 7 * MINUTE + 30 * SECOND, 12 * SECOND, 12_345)))
    return Recipe(((*numbers, *draw(st.sampled_from(_ODD))),), start)


@st.composite
def sql_cases(
    draw: st.DrawFn, seeds: Sequence[Document] = (), dialect: Dialect | None = None
) -> Case:
    """Most faults need two queries, and a small workload is planned many times faster."""
    sketched = draw(st.sampled_from((False, False, True)))
    count = draw(st.sampled_from((1, 1, 2, 2, 2, 2, 2, 3, 3, 4)))
    declared, queries = draw(_near_copies(dialect or draw(_DIALECTS), count, sketched=sketched))
    if seeds:
        mixed = draw(st.lists(st.sampled_from(seeds), max_size=2))
        queries = [*map(dict, mixed), *queries[: max(count - len(mixed), 0)]] or queries
    # Most queries repeat one schedule and target, since that is where work is shared.
    schedule, target = draw(_SCHEDULES), draw(_LOOSE if sketched else TARGETS)
    for query in queries:
        query |= draw(mostly(schedule, _SCHEDULES))
        own = for_text(draw(mostly(target, TARGETS)), query["sql"])
        query |= {"accuracy": own} if own else {}
    families = draw(SOME_FAMILIES) if sketched and not draw(choices(1)).one_in(4) else {}
    return draw(_case(declared, queries, {**draw(DEPLOYMENTS), **families}))


@st.composite
def sql_near_misses(draw: st.DrawFn, turn: int) -> Case:
    """More copies, which are planned once and never searched."""
    dialect, kind = list(Dialect)[turn % len(Dialect)], turn // len(Dialect) % 3
    declared, queries = draw(_near_copies(dialect, 4 if kind else 5, sketched=kind == 2))
    for query in queries:
        query |= _EVERY_MINUTE if kind == 1 else {"every": "once"}
        query |= {"accuracy": for_text({"max_error": 0.5}, query["sql"])} if kind == 2 else {}
    # Stores would swamp the few offers that one-off queries are there to try.
    deployment = {} if kind == 1 else {"ingestion": False, "keep_results": False}
    return draw(_case(declared, queries, deployment))


@st.composite
def _near_copies(
    draw: st.DrawFn, dialect: Dialect, count: int, *, sketched: bool
) -> tuple[Document, list[dict[str, Any]]]:
    declared = schemas.sources(dialect, draw(choices(24)))
    drawer = Drawer(dialect, schemas.tables_of({"sources": declared}))
    time = declared[EVENTS]["time_column"]
    original = selects.Select(time, (drawer.typed("count(*)"),), ("city",))
    for _ in range(3):
        drawer.choose = draw(choices())
        with suppress(NoFit):
            drawn = (selects.sketchable if sketched else selects.select)(drawer, time)
            if drawer.accepts(drawn.text):
                original = drawn
                break
    texts = [(original.text, dialect)]
    if draw(choices(1)).one_in(12):
        texts = [(half.text, dialect) for half in selects.halves(original, draw(choices(1)))]
    for _ in range(count - len(texts)):
        texts.append(next(_copies(original, drawer, draw(choices())), texts[0]))
    return declared, [{"sql": text, "dialect": own.value} for text, own in texts]


def _copies(
    original: selects.Select, drawer: Drawer, choose: Choices
) -> Iterator[tuple[str, Dialect]]:
    drawer.choose = choose
    for _ in range(4):
        copy = selects.near_copy(original, drawer)
        text = selects.around(copy, drawer) if choose.one_in(7) else copy.text
        is_plain = not any(part.may_fail or not part.is_steady for part in copy.aggregates)
        dialect = choose(list(Dialect)) if is_plain and choose.one_in(10) else drawer.dialect
        if (text, dialect) != (original.text, drawer.dialect) and drawer.accepts(text, dialect):
            yield text, dialect


@st.composite
def _case(
    draw: st.DrawFn, declared: Document, queries: list[dict[str, Any]], deployment: Document
) -> Case:
    sources = schemas.only_used(declared, (q["sql"] for q in queries if "sources" not in q))
    for query in queries:
        if (own := query.pop("sources", {})).keys() & declared.keys():
            # A seed's table has the name of a generated one, so it is all that this case has.
            sources, queries = own, [query]
            break
        sources |= own
    return Case(document(sources, queries, deployment), draw(CHOICES), draw(recipes()))


@st.composite
def tour_cases(draw: st.DrawFn, dialect: Dialect, stops: Sequence[tours.Stop]) -> Case:
    drawer, asked = Drawer(dialect, schemas.tour_tables(dialect)), list[tours.Asked]()
    for stop in stops:
        drawer.choose = draw(choices())
        asked += [] if drawer.choose.is_blank else tours.visit(stop, drawer)
    for _ in range(2):
        drawer.choose = draw(choices())
        with suppress(NoFit):
            if not drawer.choose.is_blank and drawer.accepts(text := selects.unusual(drawer, "ts")):
                asked.append(tours.Asked(text, text))
    drawer.favoured = ()
    plain = tours.Asked(_PLAIN, _PLAIN)
    queries = list(tours.packed(asked, drawer, draw(choices(256)))) or [plain]
    arrival = {"time_column": "ts"} if draw(st.booleans()) else {}
    workload = _on_created(dialect, [query.ours for query in queries], arrival)
    asked_as = {query.ours: query.theirs for query in queries if query.ours != query.theirs}
    return Case(workload, draw(CHOICES), draw(recipes()), extra={"asked_as": asked_as})


@st.composite
def _mistake_cases(draw: st.DrawFn, dialect: Dialect, stops: Sequence[tours.Stop]) -> Case:
    drawer, found = Drawer(dialect, schemas.tour_tables(dialect)), list[Mistake]()
    for construct in (stop for stop in stops if isinstance(stop, Construct)):
        drawer.choose = draw(choices(48))
        found += [] if drawer.choose.is_blank else mistakes(construct, drawer)
    workload = _on_created(dialect, [_PLAIN], {})
    return Case(workload, draw(CHOICES), draw(recipes()), extra={"mistakes": found})


@st.composite
def _file_cases(draw: st.DrawFn, turn: int) -> Case:
    dialect = (Dialect.CLICKHOUSE, Dialect.POSTGRES, Dialect.CLICKHOUSE, Dialect.DUCKDB)[turn % 4]
    drawer, texts = Drawer(dialect, schemas.tour_tables(dialect)), list[str]()
    for _ in range(3):
        drawer.choose = draw(choices())
        with suppress(NoFit):
            texts += filter(drawer.accepts, [selects.select(drawer, "ts").text])
    data = draw(recipes())
    data = replace(data, start=data.start - data.start % SECOND)
    drawn = [
        panel(dialect, choose(("count(*)", "sum(delta)", "max(latency)")), data.start, choose)
        for choose in draw(st.lists(choices(8), min_size=8, max_size=8))
        if not choose.is_blank
    ]
    workload = _on_created(dialect, texts or [_PLAIN], {"time_column": "ts"})
    ways = tuple(draw(st.binary(min_size=16, max_size=16)))
    return Case(workload, ways, data, extra={"panels": list(filter(None, drawn))})


def _on_created(dialect: Dialect, texts: Sequence[str], facts: Document) -> Document:
    return {
        **schemas.created(dialect),
        "sources": {EVENTS: {"rows_per_second": 20_000, **facts}},
        "queries": [
            {"id": f"q{n}", "sql": text, "dialect": dialect.value, **_EVERY_MINUTE}
            for n, text in enumerate(texts, start=1)
        ],
    }


def _all_topics() -> set[str]:
    return {name for dialect in Dialect for stop in tours.stops(dialect) for name in _topics(stop)}


def _topics(stop: tours.Stop) -> tuple[str, ...]:
    """Its names, and the file that lists it."""
    return (
        (*stop.names, f"{stop.module.replace('.', '/')}.py") if isinstance(stop, Construct) else ()
    )


def _tour(aim: Aim) -> tuple[Dialect, Sequence[tours.Stop]]:
    if aim.focus is None:
        return tours.tours()[aim.turn % len(tours.tours())]
    wanted = [
        (dialect, own)
        for dialect in Dialect
        if (own := [stop for stop in tours.stops(dialect) if aim.focus in _topics(stop)])
    ]
    rounds, place = divmod(aim.turn, len(wanted))
    dialect, own = wanted[place]
    count = len(tours.tours()[0][1])
    return dialect, [own[(rounds * count + n) % len(own)] for n in range(count)]


SQL_NEAR_MISSES = Generator(
    "sql-near-misses",
    lambda aim: sql_near_misses(aim.turn),
    Language.SQL,
    share=0.4,
    audience=Audience.NO_SEARCH,
    paths=("planner/frontend/sql", "planner/optimizer", "planner/runtime"),
)
SQL_CONSTRUCTS = Generator(
    "sql-constructs",
    lambda aim: tour_cases(*_tour(aim)),
    Language.SQL,
    share=2,
    relations=AGREEMENTS,
    topics=_all_topics,
    paths=("planner/frontend/sql", "planner/runtime/tables"),
)
SQL_MISTAKES = Generator(
    "sql-mistakes",
    # From the other end, so that a short campaign meets more constructs.
    lambda aim: _mistake_cases(*_tour(replace(aim, turn=-1 - aim.turn))),
    Language.SQL,
    share=1,
    topics=_all_topics,
    paths=("planner/frontend/sql",),
)
SQL_FILES = Generator(
    "sql-files",
    lambda aim: _file_cases(aim.turn),
    Language.SQL,
    share=0.6,
    paths=("planner/importers", "planner/data/tables", "planner/frontend/sql/script.py"),
)
