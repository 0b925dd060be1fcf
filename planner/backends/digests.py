"""How an export knows its own files again, and whether they were edited.

The list is in one of them, as comments, so that no other file is needed.
"""

import re
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

_HEADING = b"\n# Digests of this export's files. A later export replaces none that has changed.\n"
_SQL_HEADING = b"-- Digests of the files here. A later export replaces none that has changed.\n"


def with_digests(contents: Mapping[Path, bytes], holder: Path) -> dict[Path, bytes]:
    """They end a rule file. They start a script, which some clients want to end in a statement."""
    is_script, body = holder.suffix == ".sql", contents[holder]
    form = b"--   %s\n" if is_script else b"#   %s\n"
    lines = b"".join(form % _entry(path, data) for path, data in sorted(contents.items()))
    return {
        **contents,
        holder: _SQL_HEADING + lines + body if is_script else body + _HEADING + lines,
    }


def unedited(contents: Mapping[Path, bytes]) -> set[Path]:
    """The files that are as an export wrote them."""
    listed: set[bytes] = set()
    bodies = dict(contents)
    for path, data in contents.items():
        body, heading, rest = data.rpartition(_SQL_HEADING if path.suffix == ".sql" else _HEADING)
        if heading:
            listed.update(re.findall(rb"(?m)^(?:#|--)   (\S+ \S+)$", rest))
            # Whatever was added below the list is an edit too.
            bodies[path] = body + re.sub(rb"(?m)^(?:#|--)   [0-9a-f]{16} \S+\n", b"", rest)
    return {path for path, body in bodies.items() if _entry(path, body) in listed}


def _entry(path: Path, data: bytes) -> bytes:
    name = quote(path.as_posix(), errors="surrogateescape")
    return f"{sha256(data).hexdigest()[:16]} {name}".encode()
