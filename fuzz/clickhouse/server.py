"""A database in chdb, and as much of ClickHouse's HTTP interface as `stats` and `--verify` use."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from threading import Thread
from urllib.parse import parse_qs, urlsplit

from planner.backends.clickhouse.server import Answer
from planner.checking.engines.clickhouse import connect
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.tokens import statements

_NUMBERS = count()


def statements_of(script: str) -> list[str]:
    """By its semicolons. The rows of an INSERT have no tokens, so they must be its last line."""
    found = [tokens for _, tokens in statements(script, Dialect.CLICKHOUSE)]
    ends = [script.find(";", tokens[-1].end) for tokens in found]
    return [
        script[t[0].start : end if end >= 0 else None] for t, end in zip(found, ends, strict=True)
    ]


class Session:
    """It raises `RuntimeError`, as chdb does."""

    def __init__(self, database: str) -> None:
        self.database, self._connection = database, connect()
        self.run(f"CREATE DATABASE IF NOT EXISTS {database}; USE {database}")
        self.run("SET max_threads = 1, output_format_parallel_formatting = 0")
        self.run("SET database_atomic_wait_for_drop_and_detach_synchronously = 1")

    def run(self, script: str) -> None:
        for statement in statements_of(script):
            self.send(statement)

    def send(self, statement: str) -> bytes:
        reply = bytes(self._connection.query(statement, "JSONCompact").bytes())
        # With TOTALS over no rows, ClickHouse 26.11 writes the totals before all else.
        totals, opening, rest = reply.partition(b'{\n\t"meta"')
        data = b'"data":\n\t[\n'
        return opening + rest.replace(data, data + totals, 1) if opening else reply

    def ask(self, query: str) -> Answer:
        found = json.loads(self.send(query), parse_float=Decimal)
        names, types = (tuple(column[key] for column in found["meta"]) for key in ("name", "type"))
        rows = found["data"] + ([found["totals"]] if "totals" in found else [])
        return Answer(names, types, rows, found["statistics"]["rows_read"])

    def close(self) -> None:
        self._connection.close()


@contextmanager
def new_database() -> Iterator[Session]:
    session = Session(f"exported_{next(_NUMBERS)}")
    try:
        yield session
    finally:
        session.run(f"DROP DATABASE {session.database} SYNC")
        session.close()


@contextmanager
def serving(database: str, authorization: str | None = None) -> Iterator[str]:
    """The URL of a server on loopback. As on a real one, a GET and `readonly=1` cannot write."""
    session = Session(database)
    session.run("SET readonly = 2")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self._answer(parse_qs(urlsplit(self.path).query)["query"][0])

        def do_POST(self) -> None:
            query = self.rfile.read(int(self.headers["Content-Length"])).decode()
            is_read_only = parse_qs(urlsplit(self.path).query).get("readonly") == ["1"]
            self._answer(query if is_read_only else "SELECT throwIf(1, 'this request could write')")

        def _answer(self, query: str) -> None:
            try:
                if self.headers["Authorization"] != authorization:
                    status, body = (
                        HTTPStatus.FORBIDDEN,
                        b"Code: 516. DB::Exception: Authentication failed",
                    )
                else:
                    status, body = HTTPStatus.OK, session.send(query)
            except RuntimeError as error:
                status, body = HTTPStatus.INTERNAL_SERVER_ERROR, str(error).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()
            session.close()
