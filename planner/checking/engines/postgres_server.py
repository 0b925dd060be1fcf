"""A private PostgreSQL server. It listens only on a Unix socket in its own temporary folder."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from planner.checking.engines.engine import EngineUnavailableError

ADMINISTRATOR = "administrator"
# `read` returns when this process closes the pipe or dies, however it dies.
_SUPERVISOR = """
"$1/initdb" --pgdata="$2/data" --username="$3" --auth=trust --encoding=UTF8 --locale=C.UTF-8 \
    --no-sync >&2 && {
    "$1/postgres" -D "$2/data" -k "$2" -p 5432 -c listen_addresses= -c fsync=off -c jit=off \
        -c timezone=UTC -c autovacuum=off -c shared_buffers=32MB -c log_min_messages=fatal \
        -c log_min_error_statement=panic -c max_parallel_workers_per_gather=0 >&2 &
    tries=0
    until "$1/pg_isready" --quiet --host="$2" --port=5432 --username="$3" --dbname=postgres; do
        tries=$((tries + 1))
        kill -0 $! && [ $tries -lt 3000 ] || break
        sleep 0.02
    done
    "$1/pg_isready" --quiet --host="$2" --port=5432 --username="$3" --dbname=postgres \
        && (echo ready) && read -r _
    kill -QUIT $!
    wait
}
rm -rf "$2"
"""


def programs() -> Path | None:
    """The folder of the server's programs. Debian keeps it off `PATH`."""
    if found := shutil.which("initdb"):
        return Path(found).resolve().parent
    folders = [path.parent for path in Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    return max(folders, key=lambda path: [*map(int, re.findall(r"\d+", str(path)))], default=None)


@contextmanager
def running_server(binaries: Path) -> Iterator[Path]:
    """Gives the folder of the socket, which no other user can enter."""
    folder = Path(tempfile.mkdtemp(prefix="planner-postgres-"))
    try:
        with tempfile.TemporaryFile() as log, _supervisor(binaries, folder, log) as process:
            assert process.stdin
            assert process.stdout
            if process.stdout.readline() != b"ready\n":
                process.wait()
                log.seek(0)
                said = " ".join(log.read().decode(errors="replace").split())[-400:]
                raise EngineUnavailableError(f"PostgreSQL did not start: {said}")
            try:
                yield folder
            finally:
                # To close the pipe is not enough where a forked process holds it too.
                process.communicate(b"\n")
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _supervisor(binaries: Path, folder: Path, log: Any) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        ["/bin/sh", "-c", _SUPERVISOR, "sh", str(binaries), str(folder), ADMINISTRATOR],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        cwd="/",
        env={"PATH": os.defpath},
        start_new_session=True,
        **_unprivileged(folder),
    )


def _unprivileged(folder: Path) -> dict[str, Any]:
    """PostgreSQL will not run as root, so root hands the folder and the server to `nobody`."""
    if os.geteuid() != 0:
        return {}
    import pwd

    nobody = pwd.getpwnam("nobody")
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
