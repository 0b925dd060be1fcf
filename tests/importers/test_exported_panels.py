"""An export rewrites a target's text in place, so that text must serve all that uses it."""

import json
from pathlib import Path

import pytest

from planner.optimizer.prometheus.holds import Cause
from tests.importers.test_dashboards import dashboard, panel, variable
from tests.importers.test_grafana_meaning import EXPRESSION, jobs
from tests.importers.test_scope import planner

COSTLY = 'sum(rate(hits_total{job=~"$job"}[1h]))'
CALCULATION = [{"id": "calculateField", "options": {"mode": "binary"}}]
SERVERS = variable("ds", ["eu", "us"], "datasource", query="prometheus", multi=True)


def targets(*names, **keys):
    return [{"refId": name, "expr": COSTLY, **keys} for name in names]


def math(expression):
    return {"refId": "E", "datasource": EXPRESSION, "type": "math", "expression": expression}


def borrower(**keys):
    return {"id": 2, "datasource": "-- Dashboard --", "targets": [{"panelId": 1}], **keys}


@pytest.fixture
def export(write):
    def export(*panels, job=None, bound=None, **options):
        variables = [job or jobs(["a", "b"]), SERVERS]
        write("d.json", dashboard(*panels, variables=variables, span="6h", **options))
        include = {"path": "d.json", "variables": bound or {}}
        write("w.json", {"include": [include], "dashboards": {"viewers": 100}})
        report = planner("export", "w.json", "--out", "out")
        copy = Path("out/d.json") if Path("out/d.json").exists() else Path("d.json")
        return json.loads(copy.read_text())["panels"][0]["targets"][0]["expr"], report

    return export


@pytest.mark.parametrize(
    ("first", "options"),
    [
        (panel(COSTLY, repeat="job"), {}),
        (panel(COSTLY, repeat="job"), {"bound": {"job": ["a", "c"]}}),
        (panel(COSTLY, repeat="job"), {"job": jobs("$__all")}),
        (panel(COSTLY), {"job": jobs("$__all")}),
        (panel(COSTLY), {"job": jobs("$__all", allValue="a|b")}),
        (panel(COSTLY), {"timepicker": {"nowDelay": "1m"}}),
        (panel(targets=[*targets("A", hide=True), math("$A * 100")]), {}),
    ],
)
def test_it_is_rewritten_and_keeps_its_variable(export, first, options):
    text, _ = export(first, **options)
    assert "hits_total" not in text
    assert 'job=~"${job}"' in text


def test_a_format_is_kept(export):
    text, _ = export(panel(COSTLY.replace("$job", "${job:text}")), job=jobs("$__all"))
    assert "hits_total" not in text
    assert 'job=~"${job:text}"' in text


@pytest.mark.parametrize(
    ("panels", "options", "cause"),
    [
        ([panel(targets=[*targets("A", "B", hide=True), math("$A / $B")])], {}, Cause.COMBINED),
        ([panel(targets=targets("A", "B"), transformations=CALCULATION)], {}, Cause.COMBINED),
        (
            [panel(targets=targets("A", "B")), borrower(transformations=CALCULATION)],
            {},
            Cause.COMBINED,
        ),
        ([panel(COSTLY), borrower(aliasColors={COSTLY: "red"})], {}, Cause.SERIES_NAME),
        ([panel(targets=targets("A", exemplar=True))], {}, Cause.EXEMPLARS),
        ([panel(COSTLY, timeCompare="1w")], {}, Cause.COMPARISON),
        ([panel(COSTLY, repeat="ds", datasource="$ds")], {}, Cause.REPEAT),
        ([panel(COSTLY)], {"job": jobs("a", allValue='.*",zone="eu')}, Cause.VARIABLE),
        ([panel(COSTLY.replace("$job", "${job:json}"))], {}, Cause.VARIABLE),
        (
            [panel(COSTLY + " > $job", repeat="job")],
            {"job": jobs("$__all", query="1,2")},
            Cause.VARIABLE,
        ),
    ],
)
def test_it_is_left_alone_with_the_reason(export, panels, options, cause):
    text, report = export(*panels, **options)
    assert text == panels[0]["targets"][0]["expr"]
    assert cause.value in " ".join(report.split())
