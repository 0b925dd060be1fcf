"""How an export knows its own files again, and whether they were edited.

The list ends its first rule file, as comments, so that no other file is needed.
"""

import re
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

_HEADING = b"\n# Digests of this export's files. A later export replaces none that has changed.\n"


def with_digests(contents: Mapping[Path, bytes], holder: Path) -> dict[Path, bytes]:
    lines = (b"#   %s\n" % _entry(path, data) for path, data in sorted(contents.items()))
    return {**contents, holder: contents[holder] + _HEADING + b"".join(lines)}


def unedited(contents: Mapping[Path, bytes]) -> set[Path]:
    """The files that are as an export wrote them."""
    listed: set[bytes] = set()
    bodies = dict(contents)
    for path, data in contents.items():
        body, heading, rest = data.rpartition(_HEADING)
        if heading:
            listed.update(re.findall(rb"(?m)^#   (\S+ \S+)$", rest))
            # Whatever was added below the list is an edit too.
            bodies[path] = body + re.sub(rb"(?m)^#   [0-9a-f]{16} \S+\n", b"", rest)
    return {path for path, body in bodies.items() if _entry(path, body) in listed}


def _entry(path: Path, data: bytes) -> bytes:
    name = quote(path.as_posix(), errors="surrogateescape")
    return f"{sha256(data).hexdigest()[:16]} {name}".encode()
