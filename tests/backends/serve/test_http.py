"""Credentials, faults, limits, and what is passed on unchanged."""

import asyncio
import gzip

import pytest
from aiohttp import web
from yarl import URL

from planner.backends.serve import proxy as proxy_module
from planner.backends.serve.errors import Reason
from tests.backends.serve.stand import NOW, asynchronous, instant, ranged, serving

QUERY = "rate(x[1h])"
SETTLED = [instant(QUERY, -1800), ranged(QUERY, -3600, -1800)]
BOTH = pytest.mark.parametrize("request_", SETTLED, ids=["instant", "range"])


async def warm(stand, request, **headers):
    await stand.ask(request, **headers)
    reply = await stand.ask(request, **headers)
    assert reply.source == "plan"
    return reply


@BOTH
@pytest.mark.parametrize("header", ["Authorization", "X-Scope-OrgID", "Cookie", "X-Never-Seen"])
@asynchronous
async def test_no_client_reads_what_another_fetched(victoria, request_, header):
    async def gate(request, parameters):
        parameters["extra_label"] = f"job={request.headers[header]}"

    async with serving(victoria, QUERY) as stand:
        stand.gate = gate
        for job in "abab":
            reply = await warm(stand, request_, **{header: job})
            assert [row["metric"] for row in reply.result] == [{"job": job}]


@asynchronous
async def test_headers_that_say_nothing_of_the_client_share_state(prometheus):
    async with serving(prometheus, QUERY, shared_headers={"x-grafana-user"}) as stand:
        await stand.ask(SETTLED[1])
        headers = {"X-Grafana-User": "b", "X-Panel-Id": "7", "traceparent": "00-1"}
        assert (await stand.ask(SETTLED[1], **headers)).source == "plan"


@asynchronous
async def test_clients_that_never_return_get_no_state(prometheus):
    async with serving(prometheus, QUERY) as stand:
        for number in range(20):
            size, stand.seen = stand.proxy.cache.size, []
            await stand.ask(SETTLED[1], Authorization=f"signature {number}")
        assert (len(stand.seen), stand.proxy.cache.size) == (1, size)
        await stand.ask(SETTLED[1], Authorization="steady")
        await warm(stand, SETTLED[1], Authorization="steady")


@BOTH
@asynchronous
async def test_a_revoked_credential_reads_nothing_more(prometheus, request_):
    async def refuse(*_):
        return web.Response(status=401, text="who?", headers={"WWW-Authenticate": "Basic"})

    async with serving(prometheus, QUERY) as stand:
        await warm(stand, request_, Authorization="Bearer old")
        stand.gate = refuse
        reply = await stand.ask(request_, Authorization="Bearer old")
        assert (reply.status, reply.body, reply.headers["WWW-Authenticate"]) == (
            401,
            b"who?",
            "Basic",
        )


@BOTH
@asynchronous
async def test_an_upstream_that_is_down_gives_an_error(prometheus, request_):
    async with serving(prometheus, QUERY) as stand:
        await warm(stand, request_)
        await stand.gateway.cleanup()
        for reply in (await stand.ask(request_), await stand.send("GET", "/api/v1/labels")):
            assert (reply.status, reply.source) == (502, "upstream")
            assert b'"errorType":"unavailable"' in reply.body
        assert stand.proxy.cache.size == 0
        assert (await stand.send("GET", "/-/healthy")).status == 200


@BOTH
@pytest.mark.parametrize("note", [{"warnings": ["a store"]}, {"infos": ["i"]}, {"isPartial": True}])
@asynchronous
async def test_nothing_is_kept_from_a_partial_reply(prometheus, request_, note):
    def halve(parameters, reply):
        if "x[" not in parameters["query"]:
            return reply
        return {**reply, **note, "data": {**reply["data"], "result": reply["data"]["result"][:1]}}

    async with serving(prometheus, QUERY) as stand:
        stand.edit = halve
        reply = await stand.ask(request_)
        assert reply.source == "upstream"
        assert next(iter(note)).encode() in reply.body
        stand.edit = None
        assert (await stand.sources(request_, request_))[1] == "plan"


@BOTH
@asynchronous
async def test_native_histograms_are_forwarded(prometheus, request_):
    def add(parameters, reply):
        if "x[" in parameters["query"]:
            reply["data"]["result"].append({"metric": {}, "histograms": [[NOW, {"count": "1"}]]})
        return reply

    async with serving(prometheus, QUERY) as stand:
        stand.edit = add
        for _ in range(5):
            stand.seen = []
            assert b"histograms" in (await stand.ask(request_)).body
        assert (stand.proxy.counters.forwarded, len(stand.seen)) == ({Reason.HISTOGRAMS: 5}, 1)


@asynchronous
async def test_text_that_the_server_cannot_read_gets_its_error(prometheus):
    async with serving(prometheus, QUERY) as stand:
        for request in SETTLED:
            await warm(stand, request)
            for wrong in ({"query": 'rate({"x"}[1h])'}, {"timeout": "soon"}):
                assert (await stand.ask(request | wrong)).status == 400


@pytest.mark.parametrize("end", [-1800, 0], ids=["settled", "fresh"])
@asynchronous
async def test_many_clients_cause_one_fetch(prometheus, end):
    """Those who come while the newest steps are being fetched share the next fetch."""
    opened, arrived = asyncio.Event(), asyncio.Event()

    async def hold(*_):
        arrived.set()
        await opened.wait()

    async with serving(prometheus, QUERY) as stand:
        stand.gate, request, count = hold, ranged(QUERY, end=end), 0
        answer = stand.proxy.answer

        async def counting(asked):
            nonlocal count
            if (count := count + 1) == 30:
                opened.set()
            return await answer(asked)

        stand.proxy.answer = counting
        first = asyncio.create_task(stand.ask(request))
        await arrived.wait()
        replies = await asyncio.gather(first, *(stand.ask(request) for _ in range(29)))
        assert all(reply.points == replies[0].points for reply in replies)
        assert sum(p["query"] == QUERY for _, p in stand.seen) == (2 if end == 0 else 1)


@asynchronous
async def test_slow_panes_fill_while_requests_are_forwarded(prometheus):
    opened = asyncio.Event()

    async def hold(_, parameters):
        if parameters["query"].startswith("x["):
            await opened.wait()

    async with serving(prometheus, QUERY, patience=0.05) as stand:
        stand.gate = hold
        assert await stand.sources(SETTLED[0], SETTLED[0]) == ["upstream"] * 2
        opened.set()
        await asyncio.gather(*stand.proxy.warming.values())
        assert stand.proxy.counters.checks == 1


@BOTH
@pytest.mark.parametrize("limit", [{"state_bytes": 4000}, {"largest": 300}])
@asynchronous
async def test_what_does_not_fit_is_forwarded(prometheus, request_, limit):
    async with serving(prometheus, QUERY, **limit) as stand:
        await stand.sources(request_, request_)
        assert stand.proxy.counters.forwarded == {Reason.MEMORY: 2}
        assert stand.proxy.cache.size <= stand.proxy.cache.budget


@asynchronous
async def test_an_internal_error_is_forwarded_and_its_words_are_not_logged(
    prometheus, monkeypatch, caplog
):
    async def broken(visit, _):
        raise KeyError(visit.request.headers)

    monkeypatch.setattr(proxy_module, "answer_range", broken)
    async with serving(prometheus, QUERY) as stand:
        reply = await stand.ask(SETTLED[1], Authorization="Bearer hunter2")
        assert (reply.source, bool(reply.points)) == ("upstream", True)
        assert "KeyError" in caplog.text
        assert "hunter2" not in caplog.text


@pytest.mark.parametrize(
    "rest",
    [
        *("&stats=all", "&limit=1", "&mine=1", "&step=30", "&query=y", "&a=%zz", "&a;b", "&a=%ff"),
        *("&end=1", "&dedup=true&end=1"),
    ],
)
@asynchronous
async def test_parameters_that_are_not_matched_are_passed_on_as_they_came(prometheus, rest):
    text = f"query=rate%28x[1h]%29&start={NOW - 3600}&end={NOW - 1800}&step=60"
    async with serving(prometheus, QUERY) as stand:
        await warm(stand, SETTLED[1])
        stand.seen = []
        url = URL(f"{stand.url}/api/v1/query_range?{text}{rest}", encoded=True)
        async with stand.client.get(url) as reply:
            assert reply.headers["X-Planner-Source"] == "upstream"
        assert [r.raw_path for r, _ in stand.seen] == [f"/prefix/api/v1/query_range?{text}{rest}"]


@asynchronous
async def test_the_limit_on_points_is_the_servers(prometheus):
    async with serving(prometheus, "y") as stand:
        await warm(stand, ranged("y", -7200, -600, 1))
        assert b"11,000 points" in (await stand.ask(ranged("y", -11_601, -600, 1))).body


@asynchronous
async def test_other_replies_pass_through_and_no_redirect_is_followed(prometheus):
    packed = gzip.compress(b"as it was")

    async def gate(request, _):
        if request.path == "/prefix/packed":
            headers = {"Content-Encoding": "gzip", "Set-Cookie": "session=a"}
            return web.Response(body=packed, headers=headers)
        return web.Response(status=307, headers={"Location": "/prefix/packed"})

    async with serving(prometheus, QUERY) as stand:
        stand.gate = gate
        assert (await stand.send("PUT", "/packed", auto_decompress=False)).body == packed
        reply = await stand.send("GET", "/api/v1/query", params=SETTLED[0], allow_redirects=False)
        assert (reply.status, reply.headers["Location"]) == (307, "/packed")
        assert {r.path for r, _ in stand.seen[1:]} == {"/prefix/api/v1/query"}
        assert not any("Cookie" in request.headers for request, _ in stand.seen)


@pytest.mark.parametrize(
    ("head", "status"),
    [
        ("POST /api/v1/query HTTP/1.1\r\nContent-Length: 99999999", b"413"),
        ("POST /api/v1/write HTTP/1.1\r\nContent-Length: 99999999", b"413"),
        (f"GET /api/v1/query?query={'x' * 70_000} HTTP/1.1", b"400"),
        ("GET /%2e%2e/other HTTP/1.1", b"400"),
        ("GET / HTTP/1.1\r\nAuthorization: hunter2\x00", b"400"),
    ],
    ids=["query", "write", "line", "outside", "malformed"],
)
@asynchronous
async def test_a_request_is_refused_before_its_body_comes(prometheus, head, status, caplog):
    async with serving(prometheus, QUERY) as stand:
        reader, writer = await asyncio.open_connection("127.0.0.1", URL(stand.url).port)
        writer.write(f"{head}\r\nHost: x\r\n\r\n".encode())
        assert (await reader.readline()).split()[1] == status
        writer.close()
        assert (stand.seen, caplog.text) == ([], "")
