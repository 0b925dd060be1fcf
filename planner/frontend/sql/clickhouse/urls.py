"""The parts of a URL, and IPv4 addresses."""

import re
from functools import partial
from ipaddress import IPv4Network

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import TEXT
from planner.frontend.sql.binding.values import Refuse, Value, fill, literal, once
from planner.frontend.sql.clickhouse.coercion import ordinal
from planner.frontend.sql.clickhouse.conversions import IPV4_PATTERN, converted
from planner.frontend.sql.clickhouse.table import function, rule
from planner.frontend.sql.clickhouse.types import IPV4, TEST, UINT32

_SCHEME = "(?:.[A-Za-z0-9+.-]{0,12}:)?//"
_HOST_CHARACTER = r"[^][ \t<>%{}|\\^~;=&:/?#@]"
_HOST = (
    rf"^(?:{_SCHEME})?(?:{_HOST_CHARACTER}*@)?({_HOST_CHARACTER}+\.{_HOST_CHARACTER}*[^][ "
    rf"\t<>%{{}}|\\^~;=&:/?#@.])(?:[:/?#]|$)"
)
_PARTS = {
    "protocol": "^([A-Za-z][A-Za-z0-9+.-]+):",
    "domain": _HOST,
    "path": "^(?:[^/]*//[^/]*|[^/]*)(/[^?#]*|)",
    "pathFull": "^(?:[^/]*//[^/]*|[^/]*)(/.*|)",
    "queryString": r"^[^?]*\?([^#]*)",
    "fragment": "#(.*)",
}
_CUTS = {"cutQueryString": r"\?[^#]*", "cutFragment": "#.*", "cutQueryStringAndFragment": "[?#].*"}


def _part(pattern: str, call: Call) -> Value:
    return call.gives(TEXT, "regexp_extract({0}, {pattern}, 1)", pattern=literal(f"(?s){pattern}"))


def _without(pattern: str, call: Call) -> Value:
    return call.gives(TEXT, "regexp_replace({0}, {pattern}, '')", pattern=literal(f"(?s){pattern}"))


for _name, _pattern in _PARTS.items():
    function(_name, {"text": partial(_part, _pattern)}, "$(url), $(path)")
for _name, _pattern in _CUTS.items():
    function(_name, {"text": partial(_without, _pattern)}, "$(url)")
function(
    "domainWithoutWWW",
    {"text": lambda call: _without(r"^www\.", call.on(_part(_HOST, call)))},
    "$(url)",
)
function(
    "topLevelDomain",
    {"text": lambda call: _part(r"\.([^.0-9-][^.]*)$", call.on(_part(_HOST, call)))},
    "$(url)",
)


@rule("extractURLParameter", "text, word", "$(url, 'q'), $(url, 'a')")
def _parameter(call: Call) -> Value:
    if not re.fullmatch(r"[\w-]+", name := call.constant(1)):
        raise Refuse("its name may have only letters, digits, `_` and `-`")
    return _part(f"[?#](?:.*?[?#&])??{name}=([^&#]*)", call)


function("decodeURLComponent", {"text -> String": "url_decode({0})"}, "$(url)")
function(
    "isIPv4String",
    {
        "text": lambda call: call.gives(
            TEST, "regexp_full_match({0}, {pattern})", pattern=literal(IPV4_PATTERN)
        )
    },
    "$(ip), $(city)",
)
function(
    "IPv4StringToNum",
    {"text": lambda call: ordinal(converted(call[0], IPV4))},
    "$(ip)",
    drawn=("IPv4StringToNum(ip)",),
    repeatable=False,
)


def _dotted(call: Call) -> Value:
    if call[0].type.or_null(False) == IPV4:
        return Value(call[0].sql, TEXT)
    if call[0].type.or_null(False) != UINT32:
        raise Refuse("it takes a UInt32 or an IPv4")
    octets = (f"CAST({{0}} // {256**n} % 256 AS TEXT)" for n in (3, 2, 1, 0))
    return Value(once(" || '.' || ".join(octets), call[0]), TEXT)


function("IPv4NumToString", {"scalar": _dotted}, "$(toUInt32(epoch)), $(toIPv4(ip))")


@rule(
    "isIPAddressInRange",
    "text, word",
    "$(ip, '10.0.0.0/8')",
    drawn=("isIPAddressInRange(ip, '10.0.0.0/{k}')",),
    repeatable=False,
)
def _in_range(call: Call) -> Value:
    try:
        network = IPv4Network(call.constant(1) if "/" in call.constant(1) else "", strict=False)
    except ValueError:
        raise Refuse("its range must be IPv4, as in '10.0.0.0/8'") from None
    # An IPv6 address is in no such range.
    address = Value(call.fill("CASE WHEN NOT contains({0}, ':') THEN {0} END"), TEXT)
    ends = f"{int(network.network_address)} AND {int(network.broadcast_address)}"
    number = once(ordinal(Value("{0}", IPV4)).sql, converted(address, IPV4))
    return Value(fill(f"NOT contains({{0}}, ':') AND {{1}} BETWEEN {ends}", call[0], number), TEST)
