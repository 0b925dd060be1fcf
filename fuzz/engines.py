"""Real engines for relations. Each starts when it is first asked for, and lasts for the process.

A checker has a temporary folder and a process group of its own. Both go when it ends, however it
ends. So an engine keeps its files under `tempfile`, and its processes in that group.
"""

import atexit
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from planner.checking.engines import EngineUnavailableError, open_engine
from planner.frontend.sql.dialects import Dialect

Handle = TypeVar("Handle")


@dataclass(frozen=True, slots=True)
class RealEngine(Generic[Handle]):
    name: str
    open: Callable[[], AbstractContextManager[Handle]]
    """It raises `EngineUnavailableError`, with the cause, where the engine is absent."""


CLICKHOUSE = RealEngine("ClickHouse", lambda: open_engine(Dialect.CLICKHOUSE))
DUCKDB = RealEngine("DuckDB", lambda: open_engine(Dialect.DUCKDB))
POSTGRES = RealEngine("PostgreSQL", lambda: open_engine(Dialect.POSTGRES))

_started: dict[RealEngine[Any], object] = {}


def started(engine: RealEngine[Handle]) -> Handle | EngineUnavailableError:
    if engine not in _started:
        stack = ExitStack()
        try:
            _started[engine] = stack.enter_context(engine.open())
        except EngineUnavailableError as error:
            _started[engine] = error
        # Only now, so that it runs before any exit handler that the engine has registered.
        atexit.register(stack.close)
    return cast("Handle | EngineUnavailableError", _started[engine])
