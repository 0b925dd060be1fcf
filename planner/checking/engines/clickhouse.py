"""ClickHouse in this process, through chdb."""

import atexit
import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from importlib.util import find_spec
from itertools import count, pairwise
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from planner.checking.engines.engine import (
    Engine,
    EngineError,
    EngineUnavailableError,
    Result,
    cell_text,
)
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.tokens import TokenKind, tokens, unquoted
from planner.runtime.tables.limits import SqlLimits

# Without a grant on a source, ClickHouse opens no file, URL, program or other server.
_CONFIGURATION = """\
<clickhouse>
  <timezone>UTC</timezone>
  <users_config>{path}</users_config>
  <profiles><default/></profiles>
  <quotas><default/></quotas>
  <users><default>
    <password/><profile>default</profile><quota>default</quota>
    <grants>
      <query>GRANT SELECT, INSERT, SHOW, DROP, TRUNCATE, ALTER, OPTIMIZE,
        CREATE DATABASE, CREATE TABLE,
        CREATE VIEW, CREATE TEMPORARY TABLE ON *.*</query>
      {engines}
    </grants>
  </default></users>
</clickhouse>
"""
_TABLE_ENGINES = (
    "Memory",
    "MergeTree",
    "AggregatingMergeTree",
    "SummingMergeTree",
    "Null",
    "ReplacingMergeTree",
    "Merge",
)
_SETTINGS = {
    "session_timezone": "'UTC'",
    # With more, the order of rows and of additions would differ from run to run.
    "max_threads": 1,
    "date_time_input_format": "'best_effort'",
    "date_time_output_format": "'iso'",
    "input_format_null_as_default": 0,
    "output_format_json_quote_denormals": 1,
    "output_format_json_quote_64bit_integers": 0,
    "output_format_json_named_tuples_as_objects": 0,
    "output_format_json_map_as_array_of_tuples": 1,
}
_NUMBERS = count()


def missing() -> str | None:
    return None if find_spec("chdb") else "chdb"


@contextmanager
def open_clickhouse() -> Iterator[Engine]:
    engine = _ClickHouse(connect())
    try:
        yield engine
    finally:
        engine.close()


def connect() -> Any:
    import chdb

    try:
        return chdb.connect(_server())
    except RuntimeError as error:
        raise EngineUnavailableError(f"ClickHouse did not start: {error}") from None


@cache
def _server() -> str:
    """A process can hold one server, so it lasts, and each engine is a database in it."""
    import chdb

    folder = Path(tempfile.mkdtemp(prefix="planner-clickhouse-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = folder / "configuration.xml"
    grants = "".join(f"<query>GRANT TABLE ENGINE ON {name}</query>" for name in _TABLE_ENGINES)
    path.write_text(_CONFIGURATION.format(path=escape(str(path)), engines=grants), "utf-8")
    address = f"{folder / 'data'}?config-file={path}"
    atexit.register(chdb.connect(address).close)
    return address


class _ClickHouse(Engine):
    dialect = Dialect.CLICKHOUSE

    def __init__(self, connection: Any) -> None:
        self._connection, self._database = connection, f"engine_{next(_NUMBERS)}"
        self._run("SET " + ", ".join(f"{name} = {value}" for name, value in _SETTINGS.items()))
        self.clear()
        self.version = f"ClickHouse {self._ask('SELECT version()').rows[0][0]}"

    def create(self, ddl: str) -> None:
        self._run(_without_files(ddl))

    def load(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        lines = "\n".join(json.dumps(list(row), default=cell_text) for row in rows)
        if lines:
            name = re.sub(r"[\\`]", r"\\\g<0>", table)
            self._run(f"INSERT INTO `{name}` FORMAT JSONCompactEachRow\n{lines}")

    def limit(self, limits: SqlLimits) -> None:
        seconds = limits.milliseconds / 1000
        self._run(f"SET max_execution_time = {seconds}, max_memory_usage = {limits.memory}")

    def clear(self) -> None:
        self._run(f"DROP DATABASE IF EXISTS {self._database} SYNC")
        self._run(f"CREATE DATABASE {self._database} ENGINE = Memory; USE {self._database}")

    def close(self) -> None:
        try:
            self._run(f"DROP DATABASE {self._database} SYNC")
        finally:
            self._connection.close()

    def _ask(self, sql: str) -> Result:
        lines = self._run(_without_files(sql)).split("\n")
        try:
            names, types, *rows = (json.loads(line, parse_float=Decimal) for line in lines if line)
            cells = [tuple(map(_typed, row, types)) for row in rows]
        except ValueError as error:
            raise EngineError(f"its answer cannot be read: {error}") from None
        return Result(tuple(names), tuple(types), cells)

    def _run(self, sql: str) -> str:
        try:
            answer = self._connection.query(sql, "JSONCompactEachRowWithNamesAndTypes").bytes()
        except RuntimeError as error:
            raise EngineError(" ".join(str(error).split())[:400]) from None
        except UnicodeError:
            raise EngineError("it failed, with a message that is not UTF-8") from None
        # ClickHouse's strings are bytes, and `substring` may cut a character in two.
        return str(answer.decode(errors="surrogateescape"))


def _without_files(sql: str) -> str:
    """chdb asks for no grant before `file(…)`, `INTO OUTFILE` and `FROM INFILE`."""
    words = [
        unquoted(token.text).lower()
        for token in tokens(sql, Dialect.CLICKHOUSE)
        if token.kind not in (TokenKind.SPACE, TokenKind.COMMENT)
    ]
    pairs = set(pairwise(words))
    if pairs & {("file", "("), ("into", "outfile"), ("from", "infile")}:
        raise EngineError("files are out of reach")
    return sql


def _typed(cell: Any, type_name: str) -> Any:
    name, inner = _parts(type_name)
    match name:
        case _ if cell is None:
            return None
        case "Nullable" | "LowCardinality" | "SimpleAggregateFunction":
            return _typed(cell, inner[-1])
        case "Array":
            return [_typed(element, inner[0]) for element in cell]
        case "Tuple":
            return tuple(map(_typed, cell, (re.sub(r"^(\w+|`.*`) ", "", part) for part in inner)))
        case "Map":
            pairs = (pair.values() if isinstance(pair, dict) else pair for pair in cell)
            return {_typed(key, inner[0]): _typed(value, inner[1]) for key, value in pairs}
        case "Float32" | "Float64":
            return float(cell)
        case "Decimal":
            return Decimal(cell)
        case "Date" | "Date32":
            return date.fromisoformat(cell)
        case "DateTime" | "DateTime64":
            return datetime.fromisoformat(cell)
        case _:
            return cell


@cache
def _parts(type_name: str) -> tuple[str, list[str]]:
    """
    >>> _parts("Map(String, Decimal(9, 2))")
    ('Map', ['String', 'Decimal(9, 2)'])
    """
    name, _, rest = type_name.partition("(")
    parts, depth = [""], 0
    for token in tokens(rest[:-1], Dialect.CLICKHOUSE):
        depth += (token.text == "(") - (token.text == ")")
        if token.text == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token.text
    return name, [part.strip() for part in parts]
