"""Where the server is, and the credentials for it, which no message may hold."""

import re
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field

import httpx

from planner.errors import InputError

TOKEN = "PROMETHEUS_TOKEN"
USERNAME = "PROMETHEUS_USERNAME"
PASSWORD = "PROMETHEUS_PASSWORD"
TENANT = "PROMETHEUS_TENANT"
TENANT_HEADER = "PROMETHEUS_TENANT_HEADER"
HOW_TO_SIGN_IN = f"{TOKEN}, or {USERNAME} and {PASSWORD}"
_OUR_HEADERS = ("accept", "authorization", "content-length", "content-type", "host", "user-agent")


@dataclass(frozen=True, slots=True)
class Access:
    url: httpx.URL
    """What comes before `/api/v1`. It holds no credentials."""
    headers: Mapping[str, str] = field(repr=False)
    secrets: frozenset[str] = field(repr=False)

    def redact(self, text: str) -> str:
        """A server or a proxy may repeat in its reply what it was sent."""
        pattern = "|".join(
            "".join(map(_any_spelling, secret))
            for secret in sorted(self.secrets, key=len, reverse=True)
        )
        return re.sub(pattern, "***", text) if pattern else text


def _any_spelling(char: str) -> str:
    """A pattern for the character, as it is or as JSON, a URL or HTML would escape it."""
    if char.isascii() and char.isalnum():
        return char
    escapes = rf"(?:\\u\w{{4}}){{1,2}}|(?:%\w\w){{{len(char.encode())}}}|&#?\w+;"
    return rf"(?:{escapes}|\\?{re.escape(char)})"


def access_to(
    address: str,
    environment: Mapping[str, str],
    tenant_header: str | None = None,
    flag: str = "--prometheus",
) -> Access:
    url = _url(address, flag)
    token, tenant = (_header_value(environment, name) for name in (TOKEN, TENANT))
    token = re.sub(r"(?i)^bearer +", "", token)
    # A secret that was read from a file often ends with a newline.
    username, password = (environment.get(name, "").strip("\r\n") for name in (USERNAME, PASSWORD))
    ways = {"the URL": url.userinfo, TOKEN: token, f"{USERNAME}/{PASSWORD}": username or password}
    if len(used := [way for way, given in ways.items() if given]) > 1:
        raise InputError(f"there are credentials in {' and in '.join(used)}; keep only one")
    username, password = username or url.username, password or url.password
    if not (username + password).isprintable():
        raise InputError("the user name or the password holds a character that is not text")

    headers = _tenant_headers(tenant, tenant_header or environment.get(TENANT_HEADER, "").strip())
    basic = b64encode(f"{username}:{password}".encode()).decode() if username or password else ""
    if token or basic:
        headers["Authorization"] = f"Bearer {token}" if token else f"Basic {basic}"
    secrets = frozenset(filter(None, (token, username, password, basic.rstrip("="))))
    path = url.raw_path.rstrip(b"/").removesuffix(b"/api/v1")
    return Access(url.copy_with(userinfo=b"", raw_path=path or b"/"), headers, secrets)


def _tenant_headers(tenant: str, name: str) -> dict[str, str]:
    given = f"--tenant-header (or {TENANT_HEADER})"
    if name and (not re.fullmatch(r"[A-Za-z0-9_-]+", name) or name.lower() in _OUR_HEADERS):
        raise InputError(f"{given} must be a header's name alone, such as THANOS-TENANT")
    if name and not tenant:
        raise InputError(f"{given} names a header, but {TENANT} has no tenant to put in it")
    return {name or "X-Scope-OrgID": tenant} if tenant else {}


def _url(address: str, flag: str) -> httpx.URL:
    """No message repeats the address: in a malformed one, any part may be a password."""
    try:
        url = httpx.URL(address.strip())
        valid = url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 2**16
    except (httpx.InvalidURL, ValueError):
        valid = False
    if not valid or b"@" in url.raw_path or "@" in url.fragment:
        raise InputError(
            f"{flag}: not a URL such as http://prometheus:9090 or https://host/prefix. "
            f"Credentials go in {HOW_TO_SIGN_IN}"
        )
    if "?" in address or "#" in address:
        raise InputError(f"{flag}: give the server's address alone, with no ? or # part")
    return url


def _header_value(environment: Mapping[str, str], name: str) -> str:
    value = environment.get(name, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"{name} must be one line of ASCII text")
    return value
