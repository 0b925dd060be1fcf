import pytest

from planner.frontend.promql import lower
from planner.importers import load_workload, parse_duration
from planner.ir.expr import walk
from planner.ir.schedule import RangeEvaluation, Schedule
from planner.ir.selection import Parameter
from planner.ir.time import HOUR, MINUTE, SECOND


def panel(expr="x", id=1, target=None, **options):
    return {"id": id, "targets": [{"refId": "A", "expr": expr, **(target or {})}], **options}


def dashboard(*panels, variables=(), span="1h", **options):
    return {
        "uid": "d",
        "refresh": "30s",
        "time": {"from": f"now-{span}", "to": "now"},
        "templating": {"list": list(variables)},
        "panels": list(panels),
        **options,
    }


def variable(name, value=None, type="query", **options):
    current = {} if value is None else {"value": value}
    return {"name": name, "type": type, "current": current, **options}


def selection(query):
    return next(each.operator.selection for each in walk(query.expr) if not each.inputs)


@pytest.fixture
def read(write):
    """Load a dashboard, through an `include` with the keys given."""

    def read(content, **include):
        write("d.json", content)
        return load_workload([write("w.json", {"include": [{"path": "d.json", **include}]})])

    return read


@pytest.fixture
def only(read):
    def only(content, **include):
        workload = read(content, **include)
        assert workload.provenance.skipped == ()
        (query,) = workload.queries
        return query

    return only


def test_a_panel_is_a_range_evaluation_in_its_dashboards_context(only):
    query = only(dashboard(panel(id=7.0, title="Load")))
    assert (query.id, query.title, query.origin.file) == ("d/7/A", "Load", "d.json")
    evaluation = RangeEvaluation(HOUR, 15 * SECOND)
    assert query.schedule == Schedule(30 * SECOND, range=evaluation, group="d", activity=0.33)


@pytest.mark.parametrize(
    ("span", "options", "target", "step", "rate_interval"),
    [
        ("1h", {}, {"step": 240}, "15s", "1m"),
        ("6h", {}, {}, "20s", "1m"),  # 21.6 s rounds down
        ("24h", {}, {}, "1m", "75s"),  # 86.4 s rounds down
        ("30d", {}, {}, "30m", "30m15s"),  # 43.2 min rounds down
        ("24h", {"maxDataPoints": 100}, {}, "15m", "15m15s"),
        ("1h", {}, {"intervalFactor": 2}, "30s", "1m"),
        ("1h", {}, {"interval": "2m"}, "2m", "8m"),
        ("1h", {}, {"interval": "1s"}, "5s", "16s"),  # 3.6 s rounds up
        ("1h", {}, {"interval": "$resolution"}, "30s", "2m"),
        ("1h", {}, {"interval": "$__rate_interval"}, "1m", "1m"),
        ("1h", {"interval": ">2m"}, {}, "2m", "135s"),
        ("1h", {"interval": "${resolution}"}, {}, "30s", "1m"),
        ("7d", {"maxDataPoints": 100_000}, {}, "1m", "1m"),  # 7 d over 11,000 is 55 s
    ],
)
def test_steps_follow_grafana(only, span, options, target, step, rate_interval):
    expr = "rate(x[$__rate_interval]) + rate(x[${__interval}]) + rate(x[$__range])"
    variables = [variable("resolution", "30s", "custom")]
    query = only(dashboard(panel(expr, target=target, **options), span=span, variables=variables))
    assert query.schedule.range == RangeEvaluation(parse_duration(span), parse_duration(step))
    assert query.expr == lower(f"rate(x[{rate_interval}]) + rate(x[{step}]) + rate(x[{span}])")


def test_time_overrides(only):
    query = only(dashboard(panel(timeFrom="24h", timeShift="1w")))
    assert (query.schedule.range.span, query.expr) == (24 * HOUR, lower("x offset 1w"))
    query = only(dashboard(panel(), time={"from": "now-1h", "to": " now - 1m "}))
    assert (query.schedule.range.span, query.expr) == (59 * MINUTE, lower("x offset 1m"))
    fixed = {"from": "2024-05-01T00:00:00.000Z", "to": "2024-05-01T02:00:00.000Z"}
    assert only(dashboard(panel(timeFrom="24h"), time=fixed)).schedule.range.span == 2 * HOUR


@pytest.mark.parametrize("start", ["yesterday", "now+1h", "2024-05-01T00:00:00Z"])
def test_an_unusable_time_range_is_reported(read, start):
    workload = read(dashboard(panel(), time={"from": start, "to": "now"}))
    assert workload.queries[0].schedule.range.span == 6 * HOUR
    assert start in workload.provenance.warnings[0]


def test_instant_targets(read):
    both = panel(id=2, target={"instant": True, "range": True})
    workload = read(dashboard(panel(target={"instant": True}), both))
    ranged = {query.id: query.schedule.range is not None for query in workload.queries}
    assert ranged == {"d/1/A": False, "d/2/A": True, "d/2/A-instant": False}


@pytest.mark.parametrize(
    ("refresh", "runs_per_hour"), [("1m", 60 * 4 * 0.5), ("", 4), (False, 4), (None, 4)]
)
@pytest.mark.parametrize(
    "layout",
    [
        {"panels": [panel(), {"type": "row", "collapsed": True, "panels": [panel(id=2)]}]},
        {"rows": [{"panels": [panel()]}, {"collapse": True, "panels": [panel(id=2)]}]},
    ],
)
def test_use_scales_how_often_a_panel_runs(write, layout, refresh, runs_per_hour):
    use = write("use.yaml", "dashboards: {viewers: 4, open_share: 0.5, collapsed_share: 0.25}")
    workload = load_workload([write("d.json", dashboard(refresh=refresh) | layout), use])
    runs = [query.schedule.runs_per_second * 3600 for query in workload.queries]
    assert runs == pytest.approx([runs_per_hour, runs_per_hour / 4])


def test_what_is_not_a_query_is_counted(read):
    workload = read(
        dashboard(
            panel(target={"hide": True}),
            panel(" "),
            panel('{a="b"} |= "c"', datasource={"type": "loki", "uid": "logs"}),
            panel('{a="b"} |= "c"', datasource="$logs"),
            panel(target={"datasource": {"type": "__expr__", "uid": "__expr__"}}),
            panel(datasource="-- Dashboard --"),
            {"targets": [{"rawSql": "select 1"}]},
            {"type": "row", "targets": [{"refId": "A"}]},
            variables=[variable("logs", type="datasource", query="loki")],
        )
    )
    assert (workload.queries, workload.provenance.skipped) == ((), ())
    assert workload.provenance.not_queries == {"empty": 1, "hidden": 1, "other_language": 5}


@pytest.mark.parametrize(
    ("datasource", "include", "name"),
    [
        (None, {}, ""),
        (None, {"defaults": {"datasource": "eu"}}, "eu"),
        ("Thanos", {"defaults": {"datasource": "eu"}}, "Thanos"),
        ({"type": "prometheus", "uid": "abc"}, {}, "abc"),
        ("${DS_INPUT}", {}, ""),
        ({"uid": "$main"}, {}, "saved"),
        ({"uid": "$main"}, {"defaults": {"datasource": "eu"}}, "eu"),
        ({"uid": "$main"}, {"variables": {"main": "us"}}, "us"),
        ({"uid": "$second"}, {"defaults": {"datasource": "eu"}}, "$second"),
    ],
)
def test_datasources(only, datasource, include, name):
    variables = [
        variable("main", "saved", "datasource", query="prometheus"),
        variable("second", None, "datasource", query="prometheus"),
    ]
    inputs = [{"name": "DS_INPUT", "type": "datasource", "pluginId": "prometheus"}]
    content = dashboard(panel(datasource=datasource), variables=variables, __inputs=inputs)
    assert selection(only(content, **include)).datasource == name


@pytest.mark.parametrize("spelling", ["$job", "${job}", "[[job]]"])
@pytest.mark.parametrize(
    ("declared", "selects_all"),
    [
        (variable("job", "node"), False),
        (variable("job"), False),
        (variable("job", ["$__all"], includeAll=True), True),
        (variable("job", includeAll=True), True),
    ],
)
def test_a_variable_in_a_matcher_is_a_parameter(only, spelling, declared, selects_all):
    query = only(dashboard(panel(f'x{{job=~"{spelling}"}}'), variables=[declared]))
    parameters = {"job": Parameter("d", "job", selects_all)}
    assert query.expr == lower('x{job=~"${job}"}', parameters=parameters)


def test_two_dashboards_never_share_a_parameter_even_under_one_uid(write):
    content = dashboard(panel('x{job="$job"}'), variables=[variable("job")])
    one, other = load_workload([write("a.json", content), write("b.json", content)]).queries
    assert (one.id, other.id) == ("a.json#d/1/A", "b.json#d/1/A")
    assert one.expr != other.expr


@pytest.mark.parametrize("mark", ['"', "'", "`"])
@pytest.mark.parametrize("value", ["node", 'a"} or y{b="', "it's `\\d`\n", "${other} $other"])
def test_a_bound_value_stays_text(only, mark, value):
    variables = [variable("job"), variable("other")]
    content = dashboard(panel(f"x{{job={mark}$job{mark},z='$other'}}"), variables=variables)
    matcher, _ = selection(only(content, variables={"job": value})).matchers
    assert (matcher.value, matcher.parameters) == (value, ())


def test_several_bound_values_match_only_themselves(only):
    content = dashboard(panel('x{a=~"$v"}'), variables=[variable("v", multi=True)])
    (matcher,) = selection(only(content, variables={"v": ["a.b", "c|d"]})).matchers
    candidates = ["a.b", "c|d", "axb", "c"]
    assert [each for each in candidates if matcher.matches(each)] == ["a.b", "c|d"]


def test_a_misspelt_binding_is_pointed_out(read):
    workload = read(dashboard(panel(), variables=[variable("job")]), variables={"jobs": "a"})
    assert workload.provenance.warnings[0].endswith("`jobs`; did you mean `job`?")


@pytest.mark.parametrize(
    ("expr", "declared", "expected"),
    [
        ("rate(x[$v])", variable("v", "10m"), "rate(x[10m])"),
        ("rate(x[[[v]]])", variable("v", "10m"), "rate(x[10m])"),
        ("rate(x[$v])", variable("v", "$__rate_interval"), "rate(x[1m])"),
        ("rate(x[$v])", variable("v", "$__auto_interval_v", "interval"), "rate(x[2m])"),
        ("rate(x[$v])", variable("v", None, "interval", query="2h,1d"), "rate(x[2h])"),
        ("topk($v, x)", variable("v", 5), "topk(5, x)"),
        ("topk($v, x)", variable("v", None, "custom", query="few : 3, many : 9"), "topk(3, x)"),
        ("sum by (${v:csv}) (x)", variable("v", ["a", "b"], multi=True), "sum by (a, b) (x)"),
        ('x{$v="a"}', variable("v", "job"), 'x{job="a"}'),
        ('x{a="$v"}', variable("v", None, "constant", query="b"), 'x{a="b"}'),
        ("${v}_total", variable("v", "http"), "http_total"),
        ("x / $__range_s # $nothing", variable("v"), "x / 3600"),
        ('label_replace(x,"a","$1${n}$v","b","(.)")', variable("v", "!"), None),
        # With no value at all, a stand-in of the right kind.
        ("rate(x[$v])", variable("v"), "rate(x[5m])"),
        ("x offset ${v}d", variable("v"), "x offset 1d"),
        ("x > $v", variable("v"), "x > 1"),
        ("sum by ($v) (x)", variable("v"), "sum by (v) (x)"),
        ('x{a="b", $v}', variable("v"), 'x{a="b"}'),
    ],
)
def test_elsewhere_a_variable_takes_its_value(only, expr, declared, expected):
    query = only(dashboard(panel(expr), variables=[declared]))
    assert query.expr == lower(expected or expr.replace("$v", "!"))


def test_a_stand_in_is_reported(read):
    workload = read(dashboard(panel("rate(x[$v])"), variables=[variable("v")]))
    facts = [each.facts for each in workload.provenance.assumptions]
    assert "$v has no saved value, and is taken as `5m`" in facts


def test_a_bad_panel_does_not_lose_the_others(read):
    long = variable("long", "x" * 30_000)
    bad = [panel("x > $nothing", 1), panel(id=2, interval="often"), panel("$long + $long", 3)]
    workload = read(dashboard(*bad, panel(id=4), variables=[long]))
    assert [query.id for query in workload.queries] == ["d/4/A"]
    codes = [each.reason_code for each in workload.provenance.skipped]
    assert codes == ["unresolved_variable", "invalid_setting", "over_limit"]


def test_library_panels_are_read_if_exported_and_reported_if_not(read):
    panels = [{"id": n, "libraryPanel": {"uid": uid}} for n, uid in enumerate(["here", "away"])]
    workload = read(dashboard(*panels, __elements={"here": {"uid": "here", "model": panel()}}))
    assert [query.id for query in workload.queries] == ["d/0/A"]
    assert len(workload.provenance.warnings) == 1


def test_a_dashboard_from_the_api_with_no_uid(only):
    assert only({"dashboard": dashboard(panel(), uid=None)}).id == "d.json/1/A"


def test_a_dashboard_sees_what_rules_record(write):
    rules = write("r.yml", "groups: [{name: g, rules: [{record: r, expr: sum(x)}]}]")
    board = write("d.json", dashboard(panel("r", datasource="Prometheus")))
    (source,) = load_workload([rules, board]).facts.metrics["Prometheus", "r"]
    assert (source.series, source.sample_interval) == (1, MINUTE)


def kind(name, /, **spec):
    return {"kind": name, "spec": spec}


def test_the_v2_schema(read):
    def element(number, group="prometheus", hidden=False):
        query = kind("DataQuery", expr='x{a="$v"}') | {"group": group}
        target = kind("PanelQuery", refId="A", hidden=hidden, query=query)
        data = kind("QueryGroup", queries=[target], queryOptions={"interval": "1m"})
        return kind("Panel", id=number, data=data)

    def grid(*numbers):
        items = [kind("GridLayoutItem", element={"name": f"p{n}"}) for n in numbers]
        return kind("GridLayout", items=items)

    rows = [kind("RowsLayoutRow", collapse=n == 2, layout=grid(n)) for n in (1, 2)]
    local = [kind("QueryVariable", name="v")]
    tabs = [
        kind("TabsLayoutTab", title="First", layout=kind("RowsLayout", rows=rows)),
        kind("TabsLayoutTab", title="Second", layout=grid(3, 4, 5), variables=local),
    ]
    elements = [element(1), element(2), element(3), element(4, "loki"), element(5, hidden=True)]
    content = kind(
        "Dashboard",
        elements={f"p{n}": each for n, each in enumerate(elements, start=1)},
        layout=kind("TabsLayout", tabs=tabs),
        timeSettings={"from": "now-3h", "to": "now", "autoRefresh": "1m"},
        variables=[kind("QueryVariable", name="v")],
    )
    workload = read(content | {"metadata": {"name": "new"}})
    first, second, third = workload.queries
    assert [query.id for query in workload.queries] == ["new/1/A", "new/2/A", "new/3/A"]
    assert (first.schedule.every, first.schedule.range) == (
        MINUTE,
        RangeEvaluation(3 * HOUR, MINUTE),
    )
    activities = [query.schedule.activity for query in workload.queries]
    assert activities == pytest.approx([0.33, 0.033, 0.033])
    assert first.expr == second.expr != third.expr
    assert workload.provenance.not_queries == {"hidden": 1, "other_language": 1}
