"""Rewritten queries beside their originals, on ClickHouse."""

import json

import pytest

from planner.backends.clickhouse.files import export_of
from planner.backends.clickhouse.report import left_alone
from tests.clickhouse.exporting import (
    CASES,
    NOW,
    as_grafana_sends,
    assert_same,
    chosen,
    dashboard,
    named,
    variable,
)

TABLES = CASES / "tables.sql", CASES / "facts.yaml"
QUERIES, PANELS = named(CASES / "rewritten.sql"), named(CASES / "panels.sql")
VARIABLES = [
    variable("city", ["Oslo", "Lima"], multi=True, includeAll=True),
    variable("method", "GET"),
    variable("floor", "2"),
    variable("env", "prod", "textbox"),
    variable("level", "0.9"),
    variable("minutes", "10"),
    variable("column", "city"),
]
SAVED = {
    "city": "'Oslo','Lima'",
    "method": "GET",
    "floor": 2,
    "env": "prod",
    "level": 0.9,
    "minutes": 10,
}
OTHERS = {"city": None, "method": "PUT", "floor": 404, "env": "d", "level": 0.25, "minutes": 7}


def installed(database, choice):
    scripts = choice.scripts.files()
    database.run(scripts["views.sql"] + scripts["backfill.sql"])
    return export_of(choice).contents


@pytest.fixture(scope="module")
def copies(filled, tmp_path_factory):
    (data,) = (
        data
        for path, data in installed(filled, chosen(*TABLES, CASES / "rewritten.sql")).items()
        if path.name == "rewritten.sql"
    )
    (copy := tmp_path_factory.mktemp("copy") / "copy.sql").write_bytes(data)
    return named(copy)


@pytest.mark.parametrize("name", QUERIES)
def test_a_query_reads_a_view_and_gives_its_rows(filled, copies, name):
    assert copies[name] != QUERIES[name]
    for now in (NOW, NOW - NOW % 86400):
        original, _ = assert_same(filled, QUERIES[name], copies[name], now)
    assert original.rows or name in ("no_groups", "failing_key_is_computed_late")


@pytest.fixture(scope="module")
def panels(filled, tmp_path_factory):
    (board := tmp_path_factory.mktemp("board") / "board.json").write_text(
        dashboard(PANELS, VARIABLES)
    )
    copy = next(
        d for p, d in installed(filled, chosen(*TABLES, board)).items() if p.name == board.name
    )
    return {panel["title"]: panel["targets"][0]["rawSql"] for panel in json.loads(copy)["panels"]}


@pytest.mark.parametrize("name", PANELS)
def test_a_panel_gives_its_rows_at_any_zoom_and_for_any_value(filled, panels, name):
    assert (panels[name] == PANELS[name]) == name.startswith("left.")
    end = NOW * 1000 + 456
    for hours, step, values in (
        []
        if name.startswith("left.")
        else [
            (24, 60_000, SAVED),
            (200, 7_200_000, OTHERS),
            (5, 7_000, SAVED),
            (3, 200, OTHERS),
        ]
    ):
        sent = end - hours * 3_600_000, end, step, values
        assert_same(
            filled, *(as_grafana_sends(text, *sent) for text in (PANELS[name], panels[name]))
        )


def test_each_query_that_is_left_alone_has_its_reason():
    choice = chosen(*TABLES, CASES / "left_alone.sql")
    assert not choice.reads
    assert len(choice.analyses) == len(named(CASES / "left_alone.sql"))
    for query in choice.analyses:
        words = query.rpartition(".")[2]
        reason = ": ".join(left_alone(choice, query)[0])
        assert words in reason or words.replace("_", " ") in reason, query
