"""How a workflow gets the planner that is running here, which is on no package index."""

import base64
import hashlib
import io
import json
import re
import zipfile
from importlib.metadata import Distribution, PackageNotFoundError, distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

import planner
from planner.errors import InputError

NAME = "workload-planner"
_PACKAGES = ("planner", "fuzz")
_WHEEL = "Wheel-Version: 1.0\nGenerator: planner init\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def git_requirement(installed: Distribution) -> str | None:
    """The commit that it was installed from, if a runner could fetch it with no credentials."""
    source = json.loads(installed.read_text("direct_url.json") or "{}")
    vcs = source.get("vcs_info", {})
    if vcs.get("vcs") != "git" or not re.fullmatch(r"https://[\w.~%/:-]+", source["url"]):
        return None
    if "subdirectory" in source:
        return None
    return f"{NAME} @ git+{source['url']}@{vcs['commit_id']}"


def pins_of(installed: Distribution) -> list[str]:
    """Each package that it needs, however indirectly, at the version that is installed here."""
    versions: dict[str, str] = {}
    waiting, seen = [(installed, "")], set()
    while waiting:
        package, extra = waiting.pop()
        for requirement in map(Requirement, package.requires or ()):
            if requirement.marker and not requirement.marker.evaluate({"extra": extra}):
                continue
            name = canonicalize_name(requirement.name)
            try:
                needed = distribution(name)
            except PackageNotFoundError:
                cause = f"{name} is not installed, so the workflow cannot pin it"
                raise InputError(f"{cause}. Install the planner with its dependencies") from None
            # A local build's suffix, as in 2.0+mkl, is on no package index.
            versions[name] = Version(needed.version).public
            for wanted in {"", *requirement.extras}:
                if (name, wanted) not in seen:
                    seen.add((name, wanted))
                    waiting.append((needed, wanted))
    return [f"{name}=={version}" for name, version in sorted(versions.items())]


def wheel_of(installed: Distribution) -> tuple[str, bytes]:
    """The name and bytes of a wheel of the running code. The same code gives the same bytes."""
    root = Path(planner.__file__).parent.parent
    stem = f"{NAME.replace('-', '_')}-{installed.version}"
    files = {
        path.relative_to(root).as_posix(): path.read_bytes()
        for package in _PACKAGES
        for path in sorted((root / package).rglob("*"))
        if path.is_file() and path.suffix != ".pyc" and not path.name.startswith(".")
    }
    for name in ("METADATA", "entry_points.txt"):
        files[f"{stem}.dist-info/{name}"] = (installed.read_text(name) or "").encode()
    files[f"{stem}.dist-info/WHEEL"] = _WHEEL.encode()
    record = f"{stem}.dist-info/RECORD"
    lines = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[record] = "".join([*lines, f"{record},,\n"]).encode()

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as wheel:
        for name, data in files.items():
            wheel.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return f"{stem}-py3-none-any.whl", packed.getvalue()


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
