"""What Grafana would send. The expected values follow its source, worked out by hand."""

import json

import pytest

from planner.frontend.promql import lower
from planner.importers import load_workload, parse_duration
from planner.ir.schedule import RangeEvaluation
from planner.ir.time import HOUR, MINUTE, SECOND
from tests.importers.test_dashboards import dashboard, kind, only, panel, read, selection, variable

__all__ = ["only", "read"]

EXPRESSION = {"type": "__expr__", "uid": "__expr__"}
BY_JOB = 'sum(x{job=~"$job"})'


def jobs(value, **options):
    options = {"query": "a,b,c", "multi": True, "includeAll": True, **options}
    return variable("job", value, "custom", **options)


def texts(workload):
    return {query.id.removeprefix("d/"): query.text for query in workload.queries}


def runs(workload):
    """In panels' worth."""
    return {
        query.id.removeprefix("d/"): round(query.schedule.activity / 0.33, 6)
        for query in workload.queries
    }


def hidden(*ref_ids):
    return [{"refId": name, "expr": "x", "hide": True} for name in ref_ids]


def v2(layout, *targets, options=None, variables=(), **time):
    queries = [
        kind(
            "PanelQuery",
            refId=ref_id,
            hidden=hide,
            query=kind("DataQuery", **spec) | {"group": group},
        )
        for ref_id, hide, group, spec in targets or [("A", False, "prometheus", {"expr": BY_JOB})]
    ]
    data = kind("QueryGroup", queries=queries, queryOptions=options or {})
    return {"metadata": {"name": "d"}} | kind(
        "Dashboard",
        elements={"p": kind("Panel", id=1, data=data)},
        layout=layout,
        timeSettings={"from": "now-1h", "to": "now", "autoRefresh": "30s", **time},
        variables=[kind("CustomVariable", **spec) for spec in variables],
    )


def grid(**item):
    return kind("GridLayout", items=[kind("GridLayoutItem", element={"name": "p"}, **item)])


@pytest.mark.parametrize(
    ("expression", "running"),
    [
        ({"type": "math", "expression": "$A / ${B b}"}, ["A", "B b"]),
        ({"type": "math", "expression": "$AB * 2", "hide": True}, ["AB"]),
        (
            {"type": "reduce", "expression": "A", "conditions": [{"query": {"params": ["AB"]}}]},
            ["A"],
        ),
        ({"type": "threshold", "expression": "$B b"}, ["B b"]),
        ({"type": "classic_conditions", "conditions": [{"query": {"params": ["AB"]}}]}, ["AB"]),
        ({"type": "sql", "expression": "SELECT * FROM A JOIN `B b`"}, ["A", "B b"]),
    ],
)
def test_a_hidden_target_runs_if_an_expression_reads_it(read, expression, running):
    targets = [*hidden("A", "AB", "B b"), {"refId": "E", "datasource": EXPRESSION, **expression}]
    workload = read(dashboard(panel(targets=targets, datasource={"uid": "eu"})))
    assert list(texts(workload)) == [f"1/{name}" for name in running]


def test_a_hidden_target_runs_in_the_v2_schema_or_for_an_alert(read):
    source, math = {"expr": "x"}, {"type": "math", "expression": "-$A"}
    content = v2(grid(), ("A", True, "prometheus", source), ("B", False, "__expr__", math))
    assert texts(read(content)) == {"1/A": "x"}
    alert = {"conditions": [{"query": {"params": ["B", "5m", "now"]}}]}
    (query,) = read(dashboard(panel(targets=hidden("A", "B"), alert=alert))).queries
    assert (query.id, query.usage.alerts) == ("d/1/B", True)


def row(y=0, **options):
    return {"type": "row", "gridPos": {"y": y}, **options}


def placed(y, *arguments, **options):
    return panel(*arguments, gridPos={"y": y}, **options)


COPY = panel(BY_JOB, 9)
REPEAT = {"mode": "variable", "value": "job"}
REPEATED = [
    {"panels": [panel(BY_JOB, repeat="job"), COPY | {"repeatPanelId": 1}]},
    {"panels": [row(repeat="job"), placed(1, BY_JOB)]},
    {"panels": [placed(1, BY_JOB), row(repeat="job")]},
    {"panels": [row(repeat="job"), placed(1, BY_JOB, repeat="job")]},
    {"panels": [row(repeat="job", panels=[panel(BY_JOB)]), row(repeatPanelId=5, panels=[COPY])]},
    {
        "rows": [
            {"repeat": "job", "panels": [panel(BY_JOB)]},
            {"repeatIteration": 7, "panels": [COPY]},
        ]
    },
    grid(repeat=REPEAT),
    kind("RowsLayout", rows=[kind("RowsLayoutRow", repeat=REPEAT, layout=grid())]),
]


@pytest.mark.parametrize("layout", REPEATED)
def test_what_is_repeated_runs_once_for_each_value(read, layout):
    def content(value):
        if "kind" in layout:
            return v2(layout, variables=[jobs(value)])
        return dashboard(variables=[jobs(value)]) | layout

    def each_of(values):
        return {f'1/A{{job="{job}"}}': BY_JOB.replace("$job", job) for job in values}

    assert texts(read(content("a"), variables={"job": ["b", "c"]})) == each_of("bc")
    assert texts(read(content("$__all"))) == each_of("abc")
    assert runs(read(content(["a", "b"]))) == {"1/A": 2}
    assert runs(read(content(["a"]))) == {"1/A": 1}


def test_a_row_repeats_only_its_own_panels(read):
    panels = [placed(0, id=1), row(1, repeat="job"), placed(2, id=2), row(3), placed(4, id=3)]
    workload = read(dashboard(*panels, variables=[jobs("$__all")]))
    assert runs(workload) == {"1/A": 1, "2/A": 3, "3/A": 1}


def test_repeats_multiply_and_later_tabs_are_seen_less(read):
    zones = variable("zone", ["x", "y"], multi=True)
    panels = row(repeat="zone"), placed(1, 'x{a="$job",b="$zone"}', repeat="job")
    workload = read(dashboard(*panels, variables=[jobs("a"), zones]), variables={"job": ["a", "b"]})
    assert runs(workload) == {'1/A{job="a"}': 2, '1/A{job="b"}': 2}
    tabs = kind("TabsLayout", tabs=[kind("TabsLayoutTab", repeat=REPEAT, layout=grid())])
    assert runs(read(v2(tabs, variables=[jobs(["a", "b", "c"])]))) == {"1/A": 1.2}


def test_a_repeat_over_a_window_or_a_datasource_gives_different_queries(read):
    windows = variable("w", ["5m", "1h"], "custom", multi=True)
    workload = read(dashboard(panel("rate(x[$w])", repeat="w"), variables=[windows]))
    assert list(texts(workload).values()) == ["rate(x[5m])", "rate(x[1h])"]
    servers = variable("ds", ["eu", "us"], "datasource", query="prometheus", multi=True)
    content = dashboard(panel(repeat="ds", datasource="$ds"), variables=[servers])
    queries = read(content, defaults={"datasource": "main"}).queries
    assert [selection(query).datasource for query in queries] == ["eu", "us"]


@pytest.mark.parametrize(("facts", "copies"), [({}, 10), ({"x": {"labels": {"job": 4}}}, 4)])
def test_a_repeat_over_all_of_a_servers_values_counts_the_labels(write, facts, copies):
    content = dashboard(panel(BY_JOB, repeat="job"), variables=[variable("job", includeAll=True)])
    workload = load_workload([write("d.json", content), write("f.json", {"sources": facts})])
    assert runs(workload) == {"1/A": copies}
    assert not selection(workload.queries[0]).matchers[0].parameters[0].selects_all
    assumed = [assumption.facts for assumption in workload.provenance.assumptions]
    assert f"$job repeats a panel {copies} times" in assumed


def test_too_many_copies_are_one_query_or_are_refused(read):
    many = jobs("$__all", query=",".join(map(str, range(201))))
    panels = panel(BY_JOB, repeat="job"), panel("x > $job", 2, repeat="job")
    workload = read(dashboard(*panels, variables=[many]))
    assert runs(workload) == {"1/A": 201}
    assert [skipped.reason_code for skipped in workload.provenance.skipped] == ["over_limit"]


LISTED = [{"value": value} for value in ("$__all", "a", "b")]


@pytest.mark.parametrize(
    ("declared", "written", "sent"),
    [
        (jobs("$__all"), '=~"$job"', '=~"(a|b|c)"'),
        (jobs("All"), '=~"${job:pipe}"', '=~"a|b|c"'),
        (jobs(None, options=LISTED), '=~"$job"', '=~"(a|b|c)"'),
        (jobs("$__all", allValue="a|b"), '=~"$job"', '=~"a|b"'),
        (jobs("$__all", allValue=".+"), '=~"${job:csv}"', '=~".+"'),
        (jobs("$__all", allValue=".*"), '="$job"', '=".*"'),
        (jobs("$__all", allValue=r"a\\.b"), '=~"$job"', r'=~"a\\.b"'),
        (jobs("$__all", allValue=r"a\.b"), "=~`$job`", r'=~"a\\.b"'),
        (jobs("$__all", allValue="$prefix-.*"), '=~"$job"', '=~"eu-.*"'),
        (jobs("$__all", allValue="a|$job"), '=~"$job"', '=~"a|$job"'),
        (jobs("$__all", allValue=".*"), '=~"${job:text}"', '=~"All"'),
        (variable("job", "$__all", includeAll=True, options=LISTED), '=~"$job"', '=~"(a|b)"'),
    ],
)
def test_all_is_its_custom_value_or_the_listed_options(only, declared, written, sent):
    variables = [declared, variable("prefix", None, "constant", query="eu")]
    query = only(dashboard(panel(f"x{{job{written}}}"), variables=variables))
    assert query.expr == lower(f"x{{job{sent}}}")


@pytest.mark.parametrize(
    "declared",
    [
        jobs("$__all", allValue=".*"),
        variable("job", "$__all", includeAll=True, options=[], refresh=1),
    ],
)
def test_all_stays_a_parameter_where_it_is_every_value(only, declared):
    (matcher,) = selection(only(dashboard(panel(BY_JOB), variables=[declared]))).matchers
    assert matcher.parameters[0].selects_all


@pytest.mark.parametrize(
    ("spelling", "sent"),
    [
        ("text", "First + Second"),
        ("csv", "a.1,b 2"),
        ("join:;", "a.1;b 2"),
        ("pipe", "a.1|b 2"),
        ("regex", r"(a\.1|b 2)"),
        ("glob", "{a.1,b 2}"),
        ("unheard", "{a.1,b 2}"),
        ("json", '["a.1","b 2"]'),
        ("lucene", r'("a.1" OR "b\ 2")'),
        ("sqlstring", "'a.1','b 2'"),
        ("doublequote", '"a.1","b 2"'),
        ("distributed", "a.1,job=b 2"),
        ("percentencode", "%7Ba.1%2Cb%202%7D"),
        ("uriencode", "%7Ba.1,b%202%7D"),
        ("queryparam", "var-job=a.1&var-job=b%202"),
        ("html", "a.1, b 2"),
    ],
)
def test_formats(only, spelling, sent):
    declared = jobs(None, query="First : a.1, Second : b 2")
    content = dashboard(panel(f'x{{job="${{job:{spelling}}}"}}'), variables=[declared])
    (matcher,) = selection(only(content, variables={"job": ["a.1", "b 2"]})).matchers
    assert matcher.value == sent


OBJECTS = json.dumps([{"value": "a", "text": "A", "size": 3}, {"value": "b", "size": 4}])


@pytest.mark.parametrize(
    ("declared", "written", "sent"),
    [
        ({"current": {"value": "5", "text": "7"}}, "${v:text}", "7"),
        ({"current": {"value": {"text": "five", "value": 5}}}, "$v", "5"),
        ({"current": {"value": [{"value": 5}]}}, "$v", "5"),
        ({"type": "custom", "query": "2,3", "current": {"value": {}}}, "$v", "2"),
        (
            {"type": "custom", "query": "2,3", "current": {"value": {"a": 1}, "text": "3"}},
            "$v",
            "3",
        ),
        ({"type": "custom", "query": "2,3", "current": {"value": "9"}}, "$v", "2"),
        ({"type": "custom", "query": "2", "current": "$__all", "includeAll": False}, "$v", "2"),
        (
            {"type": "custom", "query": OBJECTS, "valuesFormat": "json", "current": "b"},
            "${v.size}",
            "4",
        ),
    ],
)
def test_a_saved_value(only, declared, written, sent):
    content = dashboard(panel(f"x > {written}"), variables=[{"name": "v", **declared}])
    assert only(content).text == f"x > {sent}"


def test_two_properties_of_a_variable_are_not_one_parameter(read):
    panels = panel('x{a="${v.b}"}'), panel('x{a="${v.c}"}', 2)
    first, second = read(dashboard(*panels, variables=[variable("v")])).queries
    assert first.expr != second.expr


def prometheus(uid):
    return {"type": "prometheus", "uid": uid}


@pytest.mark.parametrize(
    ("own", "targets", "asked"),
    [
        (prometheus("eu"), [prometheus("us"), {"type": "loki", "uid": "logs"}], ["eu", "eu"]),
        ("$ds", [prometheus("us")], ["saved"]),
        ("-- Mixed --", [prometheus("us"), None], ["us", ""]),
        (None, [None, prometheus("us"), prometheus("eu")], ["us", "us", "us"]),
        (None, [EXPRESSION, prometheus("us")], ["us"]),
        ({"type": "loki", "uid": "logs"}, [prometheus("us")], []),
    ],
)
def test_a_panels_datasource_wins_unless_it_is_mixed(read, own, targets, asked):
    listed = [{"refId": str(n), "expr": "x", "datasource": ds} for n, ds in enumerate(targets)]
    saved = variable("ds", prometheus("saved"), "datasource", query="prometheus")
    workload = read(dashboard(panel(targets=listed, datasource=own), variables=[saved]))
    assert [selection(query).datasource for query in workload.queries] == asked


@pytest.mark.parametrize(
    ("span", "points", "min_step", "step"),
    [
        ("1h", 40, "", "2m"),  # The browser rounds 90 s up, and the server takes that as its least.
        ("1h", 40, "10s", "1m"),  # With a smaller least, the server rounds 90 s down.
        ("1h", 80, "", "1m"),
        ("30d", 30, "", "12h"),  # A day is not under the browser's day, and the server rounds it.
        ("24h", 1000, "80s", "1m"),  # 86.4 s is not under 80 s, so it is rounded.
    ],
)
def test_steps_on_a_limit(only, span, points, min_step, step):
    content = dashboard(panel(target={"interval": min_step}, maxDataPoints=points), span=span)
    assert only(content).schedule.range.step == parse_duration(step)


@pytest.mark.parametrize(
    ("span", "least", "window"), [("30d", "10s", "1d"), ("45m", "10s", "2m"), ("5m", "90s", "1m")]
)
def test_the_automatic_interval_is_the_browsers(only, span, least, window):
    automatic = variable("w", "$__auto", "interval", auto_count=30, auto_min=least)
    query = only(dashboard(panel("rate(x[$w])"), variables=[automatic], span=span))
    assert query.text == f"rate(x[{window}])"


def test_now_delay_moves_only_the_end_of_a_range_that_ends_now(only):
    delayed = {"timepicker": {"nowDelay": "1m"}}
    for content in (
        dashboard(panel(), **delayed),
        v2(grid(), ("A", False, "prometheus", {"expr": "x"}), nowDelay="1m"),
    ):
        query = only(content)
        assert query.schedule.range == RangeEvaluation(59 * MINUTE, 15 * SECOND)
        assert query.expr == lower("x offset 1m")
    assert only(dashboard(panel(timeFrom="2h"), **delayed)).expr == lower("x")
    earlier = dashboard(panel(), time={"from": "now-2h", "to": "now-1h"}, **delayed)
    assert only(earlier).schedule.range.span == HOUR


@pytest.mark.parametrize(("back", "offset"), [("1w", "1w"), ("__previousPeriod", "1h")])
def test_a_time_comparison_asks_again_further_back(read, back, offset):
    targets = [{"refId": "A", "expr": "x"}, {"refId": "B", "expr": "y", "timeRangeCompare": False}]
    specs = [(target["refId"], False, "prometheus", target) for target in targets]
    for content in (
        dashboard(panel(targets=targets, timeCompare=back)),
        v2(grid(), *specs, options={"timeCompare": back}),
    ):
        assert {query.id: query.expr for query in read(content).queries} == {
            "d/1/A": lower("x"),
            "d/1/A-compare": lower(f"x offset {offset}"),
            "d/1/B": lower("y"),
        }


def test_saved_ad_hoc_filters_narrow_the_queries_on_their_datasource(read):
    def content(*filters):
        adhoc = variable("f", type="adhoc", datasource=prometheus("eu"), filters=filters)
        panels = panel("x / y", datasource="eu"), panel("x", 2, datasource="us")
        return dashboard(*panels, variables=[adhoc])

    one_of = {"key": "b", "operator": "!=|", "value": "c.d", "values": ["c.d", "e"]}
    filtered, other = read(content({"key": "a", "operator": "=", "value": "1"}, one_of)).queries
    matchers = r'{a="1",b!~`(c\.d|e)`}'
    assert filtered.expr == lower(f"x{matchers} / y{matchers}", datasource="eu")
    assert other.expr == lower("x", datasource="us")
    (skipped,) = read(content({"key": "a", "operator": "<", "value": "1"})).provenance.skipped
    assert skipped.reason_code == "unsupported"


def test_a_text_panel_does_not_run_the_targets_left_in_it(read):
    assert list(texts(read(dashboard(panel(type="text"), panel(id=2, type="stat"))))) == ["2/A"]


def test_a_refresh_that_cannot_be_read_loses_no_panel(read):
    workload = read(dashboard(panel(), refresh="often"))
    assert workload.queries[0].schedule.every is None
    assert "`refresh`" in workload.provenance.warnings[0]
