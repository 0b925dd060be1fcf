"""Through the proxy, real servers give the answers that they give alone."""

import json
import time
from random import Random

import pytest
from aiohttp import web

from planner.backends.serve.dialect import Rates, probe
from planner.backends.serve.errors import Reason
from planner.backends.serve.planning import plan_routes
from planner.backends.serve.routes import Router
from planner.backends.serve.upstream import Reply
from planner.importers import load_workload
from planner.ir.deployment import UnitCosts
from planner.optimizer.pipeline import Planner
from tests.backends.serve.stand import NOW, asynchronous, instant, ranged, series, serving

PLAN, UPSTREAM = "plan", "upstream"
WINDOWS = [
    *(f"{name}(x[1h])" for name in ("rate", "increase", "delta", "changes", "resets")),
    *(f"{name}_over_time(y[47m] offset 3m)" for name in ("sum", "count", "avg", "max", "stddev")),
    'sum(rate(x{job="a"}[1h])) / sum(rate(x[1h]))',
    "predict_linear(y[1h], 600) * on (job) y",
    "sort_desc(avg_over_time(y[1h]))",
    "min_over_time(y[1h]) * 1e-9",
]


@asynchronous
async def test_a_long_window_is_merged_from_panes_at_any_time(server):
    async with serving(server, *WINDOWS) as stand:
        for query in WINDOWS:
            for stand.now in (NOW, NOW + 0.001, NOW + 437.25):
                assert (await stand.agreed(instant(query, stand.now - NOW))).source == PLAN, query


@asynchronous
async def test_order_and_numbers_are_written_as_the_server_writes_them(server):
    queries = "sort_desc(max_over_time(y[1h]))", "min_over_time(y[1h]) * 1e-9", "y * 1e25"
    async with serving(server, *queries) as stand:
        await stand.ask(ranged(queries[2], end=-600))
        for request in (instant(queries[0], -0.25), instant(queries[1]), ranged(queries[2])):
            ours = await stand.ask(request)
            assert (ours.source, ours.result) == (
                PLAN,
                (await stand.ask(request, server.url)).result,
            )


@asynchronous
async def test_a_range_fetches_only_the_steps_that_it_lacks(prometheus):
    query = "sum by (job) (rate(x[5m]))"
    async with serving(prometheus, query) as stand:
        assert await stand.sources(ranged(query)) == [UPSTREAM]
        stand.now, stand.seen = NOW + 120, []
        assert await stand.sources(ranged("sum(rate(x[300s]))by(job)", -4200, 120)) == [PLAN]
        fetched = [(int(p["start"]) - NOW, int(p["end"]) - NOW) for _, p in stand.seen]
        assert fetched == [(-4200, -3600), (-300, 120)]


@pytest.mark.parametrize("request_of", [instant, ranged])
@asynchronous
async def test_a_late_sample_shows_at_once(server, request_of):
    name = f"late_{request_of.__name__}"
    request = request_of(f"sum_over_time({name}[1h])")
    server.push(series(name, range(-7200, -280, 15)))
    async with serving(server, request["query"]) as stand:
        await stand.ask(request)
        before = await stand.agreed(request)
        server.push(series(name, [-279], [10**6]))
        after = await stand.agreed(request)
        assert (before.source, after.source) == (PLAN, PLAN)
        assert max(after.points.values()) > 10**6 > max(before.points.values())


@pytest.mark.parametrize("query", ["sum(rate({}[1h]))", "sum(count_over_time({}[1h]))"])
@asynchronous
async def test_a_backfill_shows_by_the_expiry(server, query):
    name = f"filled_{len(query)}"
    requests = instant(query.format(name)), ranged(query.format(name), -7200, -600)
    server.push(series(name, range(-7200, 0, 15), job="a"))
    async with serving(server, query.format(name), expiry=600_000) as stand:
        await stand.sources(*requests)
        server.push(series(name, range(-2000, -1500, 15), job="b"))
        stand.now += 300
        await stand.ask(requests[0])  # It stays in use.
        stand.now += 301
        assert await stand.sources(*requests) == [PLAN, UPSTREAM]


@asynchronous
async def test_expired_panes_that_have_not_changed_are_not_fetched_again(server):
    async with serving(server, "rate(x[2h])", expiry=600_000) as stand:
        await stand.agreed(instant("rate(x[2h])"))
        cold, stand.now = stand.proxy.counters.samples, NOW + 400
        await stand.agreed(instant("rate(x[2h])"))
        before, stand.now = stand.proxy.counters.samples, NOW + 601
        await stand.agreed(instant("rate(x[2h])"))
        assert 0 < stand.proxy.counters.samples - before < cold / 2
        assert not stand.proxy.counters.revisions


@asynchronous
async def test_a_deletion_through_the_proxy_shows_at_once(prometheus):
    for job in "ab":
        prometheus.push(series("deleted", range(-7200, 0, 15), job=job))
    request = instant("count_over_time(deleted[1h])", -600)
    async with serving(prometheus, request["query"]) as stand:
        await stand.agreed(request)
        data = {"match[]": 'deleted{job="a"}'}
        assert (
            await stand.send("POST", "/api/v1/admin/tsdb/delete_series", data=data)
        ).status == 204
        assert len((await stand.agreed(request)).result) == 1


@asynchronous
async def test_a_mismatch_is_counted_and_sends_the_query_upstream(prometheus, caplog):
    request = ranged("sum(changed)", -3600, -600)
    prometheus.push(series("changed", range(-7200, 0, 15), job="a"))
    async with serving(prometheus, request["query"], check_share=1) as stand:
        assert await stand.sources(request, request) == [UPSTREAM, PLAN]
        prometheus.push(series("changed", [-2000], [5], job="b"))
        right = (await stand.ask(request, prometheus.url)).points
        for _ in range(3):
            reply = await stand.ask(request)
            assert (reply.source, reply.points) == (UPSTREAM, right)
        assert b"\nplanner_mismatches_total 1\n" in (await stand.send("GET", "/metrics")).body
        assert "mismatch in q1: 1 of 1 series differ" in caplog.text


@asynchronous
async def test_a_tie_in_topk_is_no_mismatch(prometheus):
    for job in "abcdefgh":
        prometheus.push(series("tied", range(-7200, 0, 60), job=job))
    request = ranged("topk(3, sum by (job) (tied))")
    async with serving(prometheus, request["query"], check_share=1) as stand:
        assert [(await stand.ask(request)).source for _ in range(5)] == [UPSTREAM] + [PLAN] * 4


@asynchronous
async def test_a_value_on_its_threshold_is_left_to_the_server(prometheus):
    prometheus.push(series("steady", range(-7200, 1, 10)))  # It rises by 0.1 a second.
    async with serving(prometheus, "rate(steady[1h]) > 0.1", "rate(steady[1h]) > 0.09") as stand:
        assert (await stand.ask(instant("rate(steady[1h]) > 0.1"))).source == UPSTREAM
        assert stand.proxy.counters.forwarded == {Reason.CLOSE_CALL: 1}
        assert await stand.sources(instant("rate(steady[1h]) > 0.09")) == [PLAN]


@asynchronous
async def test_a_counter_that_begins_near_zero_in_the_window(server):
    server.push(series("born", range(-1800, 0, 60), range(45, 1845, 60)))
    server.push(series("born", range(-1800, 0, 60), [900, 910, 905, *range(27)], job="dips"))
    queries = "rate(born[1h])", "increase(born[1h])"
    async with serving(server, *queries) as stand:
        assert await stand.sources(*map(instant, queries)) == [PLAN, PLAN]


@pytest.mark.parametrize(("rise", "steps", "rates"), [(270, 1, Rates.PROMETHEUS), (280, 3, None)])
@asynchronous
async def test_other_versions_are_told_by_their_answers(rise, steps, rates):
    """Prometheus 3 stretches a rise of 240 by half of its 60 s interval, and has open windows."""

    async def ask(_, parameters):
        value = {"time": NOW, "coun": steps, "incr": rise}[parameters["query"][:4]]
        data = {"resultType": "scalar", "result": [NOW, str(value)]}
        return Reply(200, (), json.dumps({"status": "success", "data": data}).encode())

    dialect = await probe(ask, lambda: (NOW + 7) * 1000)
    assert (dialect.rates, dialect.closed, dialect.behind) == (rates, rates and False, 7000)


@asynchronous
async def test_a_server_with_no_subqueries_still_has_its_steps_kept(prometheus):
    async def gate(_, parameters):
        return web.Response(status=400) if ":1m]" in parameters["query"] else None

    async with serving(prometheus, "rate(x[1h])") as stand:
        stand.gate = gate
        requests = instant("rate(x[1h])"), ranged("rate(x[1h])"), ranged("rate(x[1h])")
        assert await stand.sources(*requests) == [UPSTREAM, UPSTREAM, PLAN]


@asynchronous
async def test_victoria_metrics_moves_steps_unless_told_not_to_cache(cached_victoria):
    async with serving(cached_victoria, "y") as stand:
        for more in ({}, {"nocache": 1}, {"extra_label": "job=a"}, {"round_digits": 0}):
            request = ranged("y", -3593, 7, **more)
            assert await stand.sources(request, request) == [UPSTREAM, PLAN]
            assert (min(t for _, t in (await stand.ask(request)).points) == -3593) == (
                "nocache" in more
            )


@asynchronous
async def test_victoria_metrics_answers_for_now_from_older_data(cached_victoria):
    now = int(time.time()) - NOW
    cached_victoria.push(series("live", [*range(now - 7200, now - 45, 15), now - 1]))
    async with serving(cached_victoria, "max_over_time(live[1h])", lateness=0) as stand:
        stand.now = time.time()
        await stand.ask(ranged("max_over_time(live[1h])", now - 600, now - 40, 20))
        held_back = await stand.agreed(instant("max_over_time(live[1h])", now))
        exact = await stand.agreed(instant("max_over_time(live[1h])", now, nocache=1))
        assert (held_back.source, exact.source) == (PLAN, PLAN)
        if time.time() < NOW + now + 25:
            assert held_back.points != exact.points


@asynchronous
async def test_victoria_metrics_steps_that_depend_on_the_range(victoria):
    """A series is away for half an hour. Its `increase` on return depends on whether the range
    holds its last sample before, and its `rate` on leaving on whether it holds the return."""
    times = [*range(-7200, -2999, 15), *range(-1200, 0, 15)]
    victoria.push(series("away", times, [1000 + time + 7200 for time in times]))
    async with serving(victoria, "increase(away[2m])", "rate(away[2m])") as stand:
        ranges = (-3600, 0), (-1800, 0), (-3600, -1800), (-3600, 0), (-3500, -100)
        await stand.sources(*(ranged("increase(away[2m])", *ends, 20) for ends in ranges))
        ranges = (-3600, -1800), (-3600, -1500), (-3600, 0), (-3600, 0)
        sources = await stand.sources(*(ranged("rate(away[2m])", *ends, 20) for ends in ranges))
        assert sources == [UPSTREAM, PLAN, UPSTREAM, PLAN]
        stand.seen = []
        assert await stand.sources(ranged("rate(away[2m])", -3600, -1800, 20)) == [UPSTREAM]
        assert not any(asked["query"].startswith("away") for _, asked in stand.seen)


@asynchronous
async def test_victoria_metrics_looks_back_by_an_interval_that_varies(victoria):
    """From the first start it takes the interval for 14 s, and from the second for 15.5 s."""
    times = [*range(-7200, -3000, 14), *(-3000 + n * 15.5 for n in range(100)), -1451, -1437]
    times += [-1422]
    victoria.push(series("uneven", times, job="a"))
    victoria.push(series("uneven", [t * 14.75 + t % 2 * 0.75 for t in range(-488, 0)], job="b"))
    async with serving(victoria, "uneven") as stand:
        early, late = ranged("uneven", -3600, 0, 10), ranged("uneven", -2400, 0, 10)
        seen = [(await stand.agreed(request)).points for request in (early, late)]
        vanishing = (("__name__", "uneven"), ("job", "a")), -1400
        assert [vanishing in points for points in seen] == [False, True]


@pytest.mark.parametrize(
    "query", ["{}", "rate({}[1m])", "increase({}[2m])", "deriv({}[2m])", "irate({}[5m] offset 1m)"]
)
@asynchronous
async def test_victoria_metrics_series_whose_intervals_change_at_any_time(victoria, query):
    """They are steady for the last half hour, so that tells nothing of their past."""
    random, name = Random(query), f"changing_{len(query)}"
    victoria.push(series(name, range(-7200, 600, 15), job="steady"))
    for job in "ab":
        times, interval = [-7200], 15
        while times[-1] < 600:
            if random.random() < 0.04:
                interval = random.choice([10, 15, 30, 200])
            pause = random.choice([2, 10, 40]) if random.random() < 0.02 else 1
            times.append(times[-1] + (interval * pause if times[-1] < -2400 else 15))
        victoria.push(series(name, times, [n * n % 7 + 9 * n for n in range(len(times))], job=job))
    async with serving(victoria, query := query.format(name)) as stand:
        sources = await stand.sources(ranged(query, -6600, 0, 20))
        for stand.now in range(NOW, NOW + 600, 40):
            start = random.randrange(-6600, -600, 20)
            sources += await stand.sources(ranged(query, start, stand.now - NOW, 20))
        assert PLAN in sources


@asynchronous
async def test_victoria_metrics_judges_a_lone_sample_by_the_step(victoria):
    """A step of an hour allows 67.5 minutes, and one of 10 s allows 15 s."""
    victoria.push(series("lone", range(-9000, -3899, 60), job="ends"))
    victoria.push(series("lone", range(-1200, 1, 60), job="begins"))
    victoria.push(series("lone", range(-9000, 4000, 60), job="stays"))
    async with serving(victoria, "lone") as stand:
        stand.now = NOW + 7200
        await stand.sources(ranged("lone", -7200, 3600, 3600), ranged("lone", -1800, 0, 10))
        assert len((await stand.agreed(ranged("lone", 0, 3600, 3600))).result) == 3
        assert len((await stand.agreed(ranged("lone", -1800, -1150, 10))).points) == 66 + 2


@asynchronous
async def test_victoria_metrics_series_that_is_back_with_another_interval(victoria):
    """No one fetch sees both its lives. The first decides how long it shows after the second."""
    times = [*range(-7200, -3000, 60), *range(-1200, -600, 10)]
    victoria.push(series("reborn", times, job="a"))
    victoria.push(series("reborn", range(-7200, 0, 15), job="b"))
    async with serving(victoria, "reborn", lateness=0) as stand:
        for end in range(-3600, 1, 300):
            await stand.agreed(ranged("reborn", -6000, end, 10))
        await stand.agreed(ranged("reborn", -2000, 0, 10))


@asynchronous
async def test_histograms_of_both_kinds_on_victoria_metrics(victoria):
    times = range(-7200, 0, 15)
    buckets = {
        "0.1": "1.000e-02...1.000e-01",
        "1": "1.000e-01...1.000e+00",
        "+Inf": "5e+00...9e+00",
    }
    for rise, (bound, between) in enumerate(buckets.items(), 1):
        values = [rise * n for n in range(len(times))]
        victoria.push(series("classic", times, values, le=bound))
        victoria.push(series("ranged", times, values, vmrange=between))
    queries = [
        *(f"histogram_share({at}, sum by (vmrange) (rate(ranged[1h])))" for at in (0.2, 3)),
        *(f"histogram_{name}(0.5, rate(classic[1h]))" for name in ("quantile", "share")),
        "histogram_share(20, rate(classic[1h]))",
        "histogram_quantile(0.5, rate(ranged[1h]))",
    ]
    async with serving(victoria, *queries) as stand:
        assert await stand.sources(*map(instant, queries)) == [PLAN] * 5 + [UPSTREAM]


def test_a_panel_is_known_by_any_values_of_its_variables(tmp_path):
    panels = ['sum(rate(x{job=~"$job",code="500"}[$__rate_interval]))', "max(max_over_time(y[1d]))"]
    model = {
        "templating": {"list": [{"name": "job", "type": "query"}]},
        "panels": [{"id": n, "targets": [{"expr": text}]} for n, text in enumerate(panels, 1)],
    }
    (tmp_path / "d.json").write_text(json.dumps(model))
    workload = load_workload([tmp_path / "d.json"])
    router = Router(plan_routes(workload, Planner()))
    assert router.match('sum (rate(x{code="500", job=~"a|b"}[1h15s]))').route.keeps_steps
    assert router.match('sum(rate(x{code="500",job=~".*"}[7d]))').widths
    assert router.match("max(max_over_time(y[24h]))").widths
    others = 'sum(rate(x{job=~"a",code="200"}[1m]))', "max(max_over_time(y[2d]))", "y", "sum("
    assert [router.match(text) for text in others] == [None] * 4


@asynchronous
async def test_a_server_that_reads_faster_needs_a_longer_window_for_panes(server):
    """Each run fetches 30 samples, which cost as much as 560 that Prometheus reads, or 4,500."""
    queries = "rate(x[30m])", "rate(x[1d])"
    async with serving(server, *queries, read_sample=UnitCosts().read_sample) as stand:
        sources = await stand.sources(*map(instant, queries * 2))
        assert sources == [UPSTREAM if server.buffers else PLAN, PLAN] * 2


def test_the_price_of_fetching_decides_what_is_kept(tmp_path):
    def paned(**deployment):
        queries = [{"promql": f"rate(x[{length}])", "every": "1m"} for length in ("5m", "1d")]
        (tmp_path / "w.json").write_text(json.dumps({"queries": queries, "deployment": deployment}))
        workload = load_workload([tmp_path / "w.json"])
        return [bool(r.widths) for r in plan_routes(workload, Planner())]

    assert paned() == [False, True]
    assert paned(unit_costs={"fetch_sample": 1}) == [False, False]
    assert paned(lateness="12h") == [False, False]
