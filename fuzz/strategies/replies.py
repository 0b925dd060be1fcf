"""Addresses, and replies from a server in trouble, with what docs/stats.md makes of each."""

from base64 import b64encode
from typing import Any

from hypothesis import strategies as st

from fuzz.case import Case
from fuzz.files.dice import Dice
from fuzz.strategies.generator import Generator

PASSWORD = "made-up-password"

_BASIC = {"Authorization": f"Basic {b64encode(f'ann:{PASSWORD}'.encode()).decode()}"}
_BEARER = {"Authorization": f"Bearer {PASSWORD}"}
_TOKEN, _TENANT = {"PROMETHEUS_TOKEN": PASSWORD}, {"PROMETHEUS_TENANT": "a"}
_SIGNED_IN: tuple[tuple[str, dict[str, str], dict[str, str]], ...] = (
    (f"http://ann:{PASSWORD}@HOST", {}, _BASIC),
    (
        "http://HOST/",
        {"PROMETHEUS_USERNAME": "ann", "PROMETHEUS_PASSWORD": f"{PASSWORD}\n"},
        _BASIC,
    ),
    ("http://HOST/api/v1", {"PROMETHEUS_TOKEN": f"Bearer {PASSWORD}"}, _BEARER),
    (" http://HOST/prefix/", _TOKEN | _TENANT, _BEARER | {"X-Scope-OrgID": "a"}),
    ("http://HOST", _TOKEN | _TENANT | {"PROMETHEUS_TENANT_HEADER": "Tenant"}, {"Tenant": "a"}),
)
"""An address, an environment, and the headers that they mean."""
_MISTYPED: tuple[tuple[str, dict[str, str]], ...] = (
    (f"http://ann:{PASSWORD}@HOST", _TOKEN),
    (f"ann:{PASSWORD}@HOST", {}),
    (f"http://HOST/?token={PASSWORD}", {}),
    (f"http://HOST/{PASSWORD}@", {}),
    ("http://HOST", {"PROMETHEUS_TOKEN": f"{PASSWORD}\nmore"}),
    ("http://HOST", {"PROMETHEUS_PASSWORD": f"{PASSWORD}\x07"}),
    ("http://HOST", {"PROMETHEUS_TENANT_HEADER": "Tenant"}),
    ("http://HOST", _TENANT | {"PROMETHEUS_TENANT_HEADER": "Tenant: a"}),
    ("http://HOST", _TENANT | {"PROMETHEUS_TENANT_HEADER": "Authorization"}),
)


def _success(**keys: Any) -> dict[str, Any]:
    data = {"resultType": "vector", "result": []}
    return {"status": 200, "body": {"status": "success", "data": data, **keys}}


def _error(status: int, kind: str) -> dict[str, Any]:
    body = {"status": "error", "errorType": kind, "error": f"{kind} for {PASSWORD}"}
    return {"status": status, "body": body}


_LAST_REPLIES = (
    (_success(), False, ""),
    (_success(warnings=["PromQL info: the store is fine"]), False, "PromQL info"),
    (_success(warnings=[f"slow, {PASSWORD}"]), False, "slow"),
    (_success(warnings=["a store is unavailable"]), True, "partial"),
    (_success(isPartial=True), True, "partial"),
    (_success(data={"result": [{"value": "many"}]}), True, "is not"),
    (_error(200, "internal"), True, "internal"),
    (_error(422, "execution"), True, "--window"),
    (_error(503, "timeout"), True, "--timeout"),
    ({"status": 401, "body": f"who is {PASSWORD}?"}, True, "PROMETHEUS_TOKEN"),
    ({"status": 302, "body": ""}, True, "redirects to /sign-in"),
    ({"status": 404, "body": ""}, True, "an empty reply"),
    ({"status": 200, "body": "<html><title>Sign in</title>"}, True, "Sign in"),
    ({"status": 200, "body": "[]"}, True, "URL"),
    ({"status": 429, "body": "", "wait": "61"}, True, "429"),
)
"""Each with whether it is a failure, and words that must then be said. None is asked for again."""


def _attempt(dice: Dice, number: int) -> dict[str, Any]:
    url, environment, headers = dice.among(_SIGNED_IN)
    hiccups = [{"status": dice.pick(429, 502, 503, 504), "body": ""} for _ in dice.times(0, 3)]
    reply, fails, says = _LAST_REPLIES[number % len(_LAST_REPLIES)]
    if len(hiccups) == 3:
        fails, says = True, str(hiccups[-1]["status"])
    return {
        "url": url,
        "environment": environment,
        "headers": headers,
        "path": "/prefix" * ("prefix" in url) + "/api/v1/query?",
        "replies": [*hiccups, reply],
        "requests": min(3, len(hiccups) + 1),
        "fails": fails,
        "says": says,
    }


@st.composite
def _cases(draw: st.DrawFn, turn: int) -> Case:
    refused = {"replies": [], "requests": 0, "fails": True, "says": ""}
    attempts = [_attempt(Dice(draw), 5 * turn + number) for number in range(5)]
    attempts += [{"url": url, "environment": given, **refused} for url, given in _MISTYPED]
    return Case({"queries": []}, extra={"attempts": attempts})


FAILING_SERVERS = Generator(
    "failing-servers",
    lambda aim: _cases(aim.turn),
    share=0.2,
    paths=("planner/backends/prometheus/stats",),
)
