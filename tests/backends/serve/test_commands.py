"""`planner serve` and `planner run --prometheus` from outside, with real clients."""

import asyncio
import json
import shutil
import socket
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web

from fuzz.campaign.drawing import draw
from fuzz.relations import RELATIONS, Trial, Verdict
from fuzz.strategies.requests import served_cases
from planner.backends.serve import steps
from scripts.benchmarks.serving.cpu import dashboard
from scripts.benchmarks.serving.memory import memory
from scripts.benchmarks.serving.ruler import ruler
from scripts.benchmarks.serving.soak import soak
from scripts.benchmarks.serving.stand import ask, counters, start_proxy
from tests.backends.serve.stand import NOW, asynchronous, series
from tests.building import command
from tests.cli.calling import call
from tests.conftest import unavailable
from tests.prometheus.server import promtool

PLANNED = 'planner_answers_total{source="plan"}'


@pytest.fixture
def workload(tmp_path):
    queries = [{"promql": text, "every": "1m"} for text in ("max_over_time(y[3h])", "marked")]
    (tmp_path / "w.json").write_text(json.dumps({"queries": queries}))
    return tmp_path / "w.json"


@asynchronous
async def test_promtool_gets_the_same_through_the_proxy(prometheus, workload):
    commands = [
        ("instant", f"--time={NOW}", "max_over_time(y[3h])"),
        *[("range", f"--start={NOW - 3600}", f"--end={NOW}", "max_over_time(y[3h])")] * 2,
        ("series", "--match=y", "--start=0"),
        ("labels", "--start=0", "job"),
    ]
    with start_proxy([workload], prometheus.url) as proxy:
        for name, *rest in commands:
            assert promtool("query", name, proxy.url, *rest) == promtool(
                "query", name, prometheus.url, *rest
            )
        async with aiohttp.ClientSession() as client:
            assert (await counters(client, proxy))[
                'planner_forwarded_total{reason="not_a_query"}'
            ] == 2
            assert (await counters(client, proxy))[PLANNED] >= 1


@asynchronous
async def test_sigterm_lets_a_request_finish(workload):
    arrived, opened = asyncio.Event(), asyncio.Event()

    async def slow(request):
        arrived.set()
        await opened.wait()
        return web.Response(text=request.headers["Authorization"])

    runner = web.ServerRunner(web.Server(slow))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    with start_proxy([workload], f"http://me:hunter2@127.0.0.1:{runner.addresses[0][1]}") as proxy:
        async with aiohttp.ClientSession() as client:
            reply = asyncio.create_task(ask(client, proxy.url, {"query": "1"}))
            await arrived.wait()
            proxy.process.terminate()
            await asyncio.sleep(0.3)
            opened.set()
            assert (await reply).body == b"Basic bWU6aHVudGVyMg=="
        assert proxy.process.wait(60) == 0
        assert "hunter2" not in proxy.log.read_text()
    await runner.cleanup()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--listen=here"], "--listen: write HOST:PORT"),
        (["--max-memory=lots"], "--max-memory: write a size"),
        (["--lateness=soon"], "--lateness:"),
        (["--expiry=0s"], "--expiry must be longer than zero"),
        (["--shared-header=Authorization"], "another's data"),
        (["--upstream=ftp://me:hunter2@x"], "--upstream: not a URL"),
    ],
)
def test_a_bad_flag_is_named(workload, flags, message):
    done = call("serve", workload, "--upstream=http://127.0.0.1:1", *flags)
    assert (done.returncode, message in done.stderr, "hunter2" in done.stderr) == (2, True, False)


def test_a_port_in_use_and_a_missing_file_are_named(workload):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        for file, message in ((workload, "Address already in use"), ("gone.yml", "gone.yml")):
            done = command("serve", file, f"--upstream=http://{address}", f"--listen={address}")
            assert (done.returncode, message in done.stderr.splitlines()[-1]) == (2, True)


def test_run_reads_a_server_with_its_staleness_markers(server, workload):
    times = [*range(-900, -200, 15), -119.999, *range(-30, 60, 15)]
    server.push(series("marked", times, [None if time == -119.999 else 1 for time in times]))
    period = f"--prometheus={server.url}", f"--start={NOW - 180}", f"--end={NOW}"
    answers = [json.loads(line) for line in call("run", workload, *period).stdout.splitlines()]
    assert [len(a["result"]) for a in answers if a["query"] == "q2"] == [1, 1, 0, 1]
    assert [row["value"][1] for row in answers[0]["result"]] == ["1.6", "2.6"]
    assert call("run", workload, *period, "--check").returncode == 0
    assert call("run", workload, *period, "--data=x.om").returncode == 2


@pytest.mark.parametrize("name", ["prometheus", "victoria-metrics"])
@pytest.mark.usefixtures("prometheus", "victoria")
def test_drawn_requests_get_the_servers_replies(name):
    outcomes = [RELATIONS["served"].check(Trial(draw(served_cases(name), 1, n))) for n in range(6)]
    assert [outcome.detail for outcome in outcomes if outcome.verdict is not Verdict.HOLDS] == []
    assert sum(outcome.nonempty for outcome in outcomes) > 20


@pytest.mark.usefixtures("prometheus")
def test_the_relation_sees_steps_that_are_kept_too_soon(monkeypatch):
    keep = steps._RangeQuery._keep

    def hasty(query, run):
        query.visit.settled = query.visit.now + 600_000
        keep(query, run)

    monkeypatch.setattr(steps._RangeQuery, "_keep", hasty)
    monkeypatch.setattr(steps, "_agree", lambda *_: True)
    cases = (draw(served_cases("prometheus"), 1, number) for number in range(10))
    assert any(RELATIONS["served"].check(Trial(c)).verdict is Verdict.VIOLATED for c in cases)


@pytest.mark.usefixtures("prometheus")
@pytest.mark.skipif(not Path("/proc").is_dir(), reason="the benchmarks need Linux")
class TestSmallBenchmarks:
    @asynchronous
    async def test_restarts_give_errors_or_right_answers(self):
        figures = await soak("prometheus", requests=150, clients=3, restarts=1)
        assert (figures["wrong"], figures["errors"] > 0) == ([], True)

    @asynchronous
    async def test_vmalert_records_and_fires_the_same(self):
        if not shutil.which("vmalert"):
            unavailable("vmalert is not on PATH; install Debian's `victoria-metrics` package")
        figures = await ruler("prometheus", evaluations=2)
        assert (figures["wrong"], figures["alerts firing"]) == (0, 3)
        assert figures["recorded values"] > 20
        assert figures["counters"][PLANNED] > 0

    @asynchronous
    async def test_a_dashboard(self):
        figures = await dashboard("prometheus", series=20, hours=1, viewers=2, minutes=2)
        assert (figures["wrong"], figures["from the plan"]) == (0, 1)

    @asynchronous
    async def test_memory(self):
        figures = await memory("prometheus", series=5, tenants=2)
        assert (figures["wrong"], figures["peak MB at 50"] < 150) == (0, True)
