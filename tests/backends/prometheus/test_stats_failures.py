"""`planner stats` against a mock on loopback: metadata, credentials, load and bad replies."""

import json
import signal
import socket
import subprocess
import sys
import threading
from base64 import b64encode
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
import yaml

from planner.backends.prometheus.stats import client
from tests.backends.prometheus.stats_command import stats

SECRET = "hunter2/s3cret+&"
EARLIER = "why: Measured by planner stats, earlier.\nsources: {first: {series: 9}}\n"


@contextmanager
def mock(answer):
    """`answer` takes a request, and gives a status, a body and headers, or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            self.endpoint, self.asked = url.path.rsplit("/")[-1], dict(parse_qsl(url.query))
            server.requests.append(self)
            with suppress(ConnectionError):
                if reply := answer(self):
                    status, body, *headers = reply
                    self.send_response(status)
                    for header in headers:
                        self.send_header(*header)
                    self.end_headers()
                    self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", []
        server.closing = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


def success(data, **more):
    return 200, {"status": "success", "data": data, **more}


def error(status, kind, text):
    return status, {"status": "error", "errorType": kind, "error": text}


def healthy(request):
    """Every metric has one series, with no labels."""
    if request.endpoint != "query":
        return success(["__name__"] if request.endpoint == "labels" else {})
    series = {"metric": {}, "value": [0, "1"], "values": [[0, "1"], [15, "1"]]}
    return success({"result": [series]})


def hang(request):
    request.server.closing.wait()


def drip(request):
    request.send_response(200)
    request.end_headers()
    while not request.server.closing.wait(0.02):
        request.wfile.write(b" ")


def for_second(answer):
    return lambda request: (answer if "second" in request.path else healthy)(request)


def reading(folder, *metrics):
    (folder / "w.yaml").write_text(json.dumps({"queries": [{"promql": m} for m in metrics]}))
    return folder


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(client, "_PAUSES", (0, 0))


PAGE = "<html><head><title>502 Bad Gateway</title></head><body><script>x</script></body></html>"


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ((200, ""), "HTTP 200 OK with an empty reply"),
        ((204, ""), "HTTP 204 No Content with an empty reply"),
        ((200, "<!doctype html><title>Sign in</title>"), 'an HTML page ("Sign in"). Check'),
        ((502, PAGE), 'HTTP 502 Bad Gateway with an HTML page ("502 Bad Gateway")'),
        ((401, "no org id\n"), '"no org id". Check PROMETHEUS_TOKEN'),
        ((429, "slow down", ("Retry-After", "3600")), "Lower --concurrency"),
        ((200, '{"status": "success", "data": {"res'), "HTTP 200 OK with"),
        ((200, "[" * 100_000), "HTTP 200 OK with"),
        ((200, "junk", ("Content-Encoding", "gzip")), "no answer from http://127.0.0.1"),
        (error(422, "execution", "too many samples\x1b[2J"), "too many samples\\x1b[2J"),
        (error(200, "internal", "it broke"), "it broke"),
        (error(503, "timeout", "query timed out"), "Raise --timeout"),
        (success(None), "not a list of counts"),
        (success({"result": [{"metric": {}, "value": [0, "NaN"]}]}), "not a list of counts"),
        (success({"result": [0, "1"]}), "not a list of counts"),
        (None, "no answer from http://127.0.0.1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failure_names_the_metric_and_leaves_the_earlier_file(tmp_path, reply, said):
    (out := tmp_path / "facts.yaml").write_text(EARLIER)
    with mock(for_second(lambda request: reply)) as server:
        folder = reading(tmp_path, "first", "second", "third")
        done = stats(folder, "--prometheus", server.url, "--out", out, fails=True)
    assert done.stderr.startswith("cannot measure `second`: ")
    assert said in done.stderr
    assert len(done.stderr) < 500
    assert out.read_text() == EARLIER


@pytest.mark.parametrize("answer", [hang, drip])
def test_a_request_times_out_however_slowly_its_reply_comes(tmp_path, answer):
    with mock(answer) as server:
        flags = ("--prometheus", server.url, "--timeout", "200ms")
        done = stats(reading(tmp_path, "up"), *flags, fails=True)
    assert done.stderr.startswith("cannot measure `up`: timed out after 200ms")


def test_an_endless_reply_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "MAX_REPLY_BYTES", 2**20)
    with mock(lambda request: (200, " " * 2**21)) as server:
        done = stats(reading(tmp_path, "up"), "--prometheus", server.url, fails=True)
    assert "over the limit of 1 MiB" in done.stderr


def test_a_server_that_is_down_is_named(tmp_path):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        url = f"http://me:hunter2@{address}"
        done = stats(reading(tmp_path, "up"), "--prometheus", url, fails=True)
    assert (
        done.stderr == f"cannot measure `up`: no answer from http://{address}/: Connection refused"
    )


@pytest.mark.parametrize("result", [[], None])
def test_an_empty_result_is_no_series_and_the_servers_warnings_are_shown(tmp_path, result):
    note = 'PromQL info: metric might not be a counter: "fetch_errors"'
    with mock(lambda request: success({"result": result}, warnings=[note])) as server:
        done = stats(reading(tmp_path, "up"), "--prometheus", server.url)
    assert yaml.safe_load(done.stdout)["sources"] == {"up": {"series": 0}}
    assert f"the server warns: {note}" in done.stderr
    assert "Check --at" in done.stderr


@pytest.mark.parametrize("endpoint", ["query", "labels"])
@pytest.mark.parametrize(
    "sign",
    [
        {"isPartial": True},
        {"warnings": ["No StoreAPIs matched for this query"]},
        {"warnings": ["receive series from Addr: sidecar:10901: rpc error: code = Unavailable"]},
        {"warnings": ["remote_read: error sending request: connection refused"]},
        {"warnings": ["results truncated due to limit"]},
    ],
)
def test_a_partial_reply_is_refused(tmp_path, endpoint, sign):
    def answer(request):
        status, body = healthy(request)
        return status, body | (sign if request.endpoint == endpoint else {"isPartial": False})

    folder, out = reading(tmp_path, "up"), tmp_path / "facts.yaml"
    out.write_text(EARLIER)
    with mock(answer) as server:
        done = stats(folder, "--prometheus", server.url, "--out", out, fails=True)
    assert "cannot measure `up`: the server's reply is partial" in done.stderr
    assert out.read_text() == EARLIER


@pytest.mark.parametrize(
    ("flags", "environment"),
    [
        (("--tenant-header", "THANOS-TENANT"), {}),
        ((), {"PROMETHEUS_TENANT_HEADER": "THANOS-TENANT"}),
    ],
)
def test_the_tenant_may_go_under_another_header(tmp_path, flags, environment):
    with mock(healthy) as server:
        given = reading(tmp_path, "up"), "--prometheus", server.url, *flags
        assert "no tenant to put in it" in stats(*given, fails=True, **environment).stderr
        stats(*given, PROMETHEUS_TENANT="eu", **environment)
    sent = {(r.headers["THANOS-TENANT"], r.headers["X-Scope-OrgID"]) for r in server.requests}
    assert sent == {("eu", None)}


@pytest.mark.parametrize("name", ["THANOS-TENANT: eu", "Host", "a\nb"])
def test_a_tenant_header_must_be_a_name(tmp_path, name):
    with mock(healthy) as server:
        flags = "--prometheus", server.url, "--tenant-header", name
        done = stats(reading(tmp_path, "up"), *flags, fails=True, PROMETHEUS_TENANT="eu")
    assert "must be a header's name" in done.stderr
    assert not server.requests


def test_a_passing_failure_is_tried_again(tmp_path):
    replies = [(503, "starting"), None]
    with mock(lambda request: replies.pop() if replies else healthy(request)) as server:
        done = stats(reading(tmp_path, "up"), "--prometheus", server.url)
    assert yaml.safe_load(done.stdout)["sources"]["up"]["series"] == 1


def test_metadata_gives_the_type(tmp_path):
    families = {
        "odd_total": ["gauge"],
        "plain": ["counter", "unknown"],
        "opened": ["counter"],
        "latency": ["histogram"],
        "pause": ["summary"],
        "disputed_total": ["counter", "gauge"],
        "untyped": ["unknown"],
    }
    counters = ["plain", "opened_total", "latency", "latency_bucket", "pause_count"]
    types = dict.fromkeys(counters, "counter") | {"odd_total": "gauge", "pause": "gauge"}
    inferred = {"disputed_total": "counter", "untyped": "gauge"}

    def answer(request):
        if (name := request.asked.get("metric")) in families:
            return success({name: [{"type": each} for each in families[name]]})
        return healthy(request)

    with mock(answer) as server:
        text = stats(reading(tmp_path, *types, *inferred), "--prometheus", server.url).stdout
    sources = yaml.safe_load(text)["sources"]
    assert {name: source["type"] for name, source in sources.items()} == types | inferred
    assert text.count("# inferred") == len(inferred)


def test_a_server_without_metadata_is_asked_for_it_once(tmp_path):
    with mock(lambda r: (404, "not found") if r.endpoint == "metadata" else healthy(r)) as server:
        done = stats(reading(tmp_path, "a_total", "b", "c"), "--prometheus", server.url)
    assert yaml.safe_load(done.stdout)["sources"]["a_total"]["type"] == "counter"
    assert [each.endpoint for each in server.requests].count("metadata") == 1


def test_requests_overlap_up_to_the_limit_and_no_further(tmp_path):
    three, slots, over = threading.Barrier(3), threading.Semaphore(3), []

    def answer(request):
        if not slots.acquire(blocking=False):
            over.append(request)
        if request.endpoint == "labels" and "alone" not in request.path:
            three.wait(20)
        slots.release()
        return healthy(request)

    with mock(answer) as server:
        folder = reading(tmp_path, "alone", *(f"m{n}" for n in range(9)))
        stats(folder, "--prometheus", server.url, "--concurrency", 3)
    assert not over


BASIC = f"Basic {b64encode(f'someone:{SECRET}'.encode()).decode()}"


@pytest.mark.parametrize(
    ("userinfo", "environment", "sent"),
    [
        ("", {"PROMETHEUS_TOKEN": f"{SECRET}\n"}, f"Bearer {SECRET}"),
        ("", {"PROMETHEUS_USERNAME": "someone", "PROMETHEUS_PASSWORD": SECRET}, BASIC),
        ("someone:hunter2%2Fs3cret+&@", {}, BASIC),
    ],
)
@pytest.mark.parametrize(
    "echo",
    [
        lambda text: error(401, "denied", text),
        lambda text: (403, "x" * 120 + text + "x" * 50),
        lambda text: (401, {"message": text}),
        lambda text: (
            401,
            json.dumps({"message": text}).replace("&", r"\u0026").replace("/", r"\/"),
        ),
        lambda text: (500, f"<title>{text.replace('&', '&amp;')}</title>"),
    ],
)
def test_credentials_are_sent_once_and_never_printed(tmp_path, userinfo, environment, sent, echo):
    with mock(lambda request: echo(f"{request.headers['Authorization']} {SECRET}")) as server:
        url, folder = server.url.replace("//", f"//{userinfo}"), reading(tmp_path, "a", "b")
        done = stats(folder, "--prometheus", url, fails=True, PROMETHEUS_TENANT="t", **environment)
    (request,) = server.requests
    assert (request.headers["Authorization"], request.headers["X-Scope-OrgID"]) == (sent, "t")
    assert "***" in done.stderr
    assert not any(part in done.stderr for part in ("hunter", "s3cret", BASIC[6:16]))


def test_a_redirect_is_not_followed(tmp_path):
    with mock(healthy) as other:
        place = other.url.replace("//", "//x:hidden@") + "/login?session=hidden"
        with mock(lambda request: (302, "", ("Location", place))) as server:
            flags = ("--prometheus", server.url)
            done = stats(reading(tmp_path, "up"), *flags, fails=True, PROMETHEUS_TOKEN=SECRET)
    assert f"redirects to {other.url}/login. Redirects are not followed" in done.stderr
    assert not other.requests


def test_loopback_bypasses_a_proxy_and_the_api_path_is_not_doubled(tmp_path):
    with mock(healthy) as proxy, mock(healthy) as server:
        url = f"{server.url}/prom/api/v1/"
        stats(reading(tmp_path, "up"), "--prometheus", url, http_proxy=proxy.url, no_proxy="")
    assert not proxy.requests
    assert server.requests[0].path.startswith("/prom/api/v1/query?")


@pytest.mark.parametrize(
    ("url", "flags", "environment", "said"),
    [
        ("{}", (), {}, "not a URL"),
        ("ftp://me:hunter2@{}", (), {}, "not a URL"),
        ("http://{}/hunter2@rest", (), {}, "not a URL"),
        ("http://{}?token=hunter2", (), {}, "no ? or # part"),
        ("http://me:hunter2@{}", (), {"PROMETHEUS_TOKEN": "t"}, "keep only one"),
        ("http://{}", (), {"PROMETHEUS_TOKEN": "hunter2\nX: y"}, "one line of ASCII"),
        ("http://{}", (), {"SSL_CERT_FILE": "no-such.pem"}, "SSL_CERT_FILE"),
        ("http://{}", ("--window", "0"), {}, "--window must be longer"),
        ("http://{}", ("--at", "yesterday"), {}, "--at: cannot read"),
        ("http://{}", ("--at", "1700000000000"), {}, "--at"),
        ("http://{}", ("--out", "no/such/facts.yaml"), {}, "a folder that exists"),
    ],
)
def test_bad_arguments_are_refused_before_any_request(tmp_path, url, flags, environment, said):
    with mock(healthy) as server:
        flags = ("--prometheus", url.format(server.url.removeprefix("http://")), *flags)
        done = stats(reading(tmp_path, "up"), *flags, fails=True, **environment)
    assert said in done.stderr
    assert "hunter2" not in done.stderr
    assert not server.requests


def test_an_interrupt_stops_at_once_and_leaves_the_earlier_file(tmp_path):
    (out := tmp_path / "facts.yaml").write_text(EARLIER)
    asked = threading.Event()
    with mock(for_second(lambda request: asked.set() or hang(request))) as server:
        flags = ["--prometheus", server.url, "--timeout", "1h", "--out", out]
        # A shell starts its background jobs with the interrupt ignored.
        code = "import signal as s; s.signal(s.SIGINT, s.default_int_handler); import planner.cli"
        words = [f"{code}; planner.cli.main()", "stats", reading(tmp_path, "first", "second")]
        with subprocess.Popen(
            [sys.executable, "-c", *words, *flags], stderr=subprocess.PIPE
        ) as run:
            try:
                assert asked.wait(60)
                run.send_signal(signal.SIGINT)
                said = run.communicate(timeout=60)[1]
            finally:
                run.kill()
    assert (run.returncode, said.strip()) == (130, b"")
    assert out.read_text() == EARLIER
