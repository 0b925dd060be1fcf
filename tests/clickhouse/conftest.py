import pytest

from fuzz.clickhouse.server import new_database
from planner.checking.engines import missing
from planner.frontend.sql.dialects import Dialect
from tests.clickhouse.exporting import CASES
from tests.conftest import unavailable
from tests.importers.conftest import write

__all__ = ["write"]


def _database():
    if lacking := missing(Dialect.CLICKHOUSE):
        unavailable(f"{lacking} is not installed")
    return new_database()


@pytest.fixture
def session():
    with _database() as empty:
        yield empty


@pytest.fixture(scope="module")
def filled():
    """The tables of `cases/`, with their rows."""
    with _database() as database:
        database.run("CREATE DATABASE shop")
        database.run((CASES / "tables.sql").read_text() + (CASES / "rows.sql").read_text())
        yield database
        database.run("DROP DATABASE shop SYNC")
