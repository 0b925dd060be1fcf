"""No row is counted twice and none is lost, whatever happens between and during the statements."""

from contextlib import contextmanager
from itertools import count
from threading import Event, Thread

import pytest

from fuzz.clickhouse.server import Session, statements_of
from planner.backends.clickhouse.options import Backfill
from tests.clickhouse.exporting import NOW, assert_same, chosen

TABLE = "CREATE TABLE t (ts DateTime, k UInt8, id UInt64) ENGINE = MergeTree ORDER BY ts"
QUERY = "SELECT k, count(), sum(id) FROM t WHERE ts > now() - INTERVAL 1 DAY GROUP BY k"


class Loaded:
    """The table, with an export for it. Every insert has times from all over the window."""

    def __init__(self, session, write, method):
        self.session, self._batches = session, count()
        self.choice = chosen(write("q.sql", f"{TABLE};\n{QUERY}"), backfill=method)
        self.scripts = {
            name: statements_of(text) for name, text in self.choice.scripts.files().items()
        }
        session.send(TABLE)

    def insert(self, session=None):
        rows = f"{NOW} - cityHash64(number) % 80000, number % 3, number"
        first = next(self._batches) * 50
        (session or self.session).send(f"INSERT INTO t SELECT {rows} FROM numbers({first}, 50)")

    def run(self, script, between=lambda: None, stop=None):
        for statement in self.scripts[script][:stop]:
            # The inserts of a test that does not wait have all ended.
            self.session.send(statement.replace("sleep(3)", "0"))
            between()

    def insert_and_merge(self):
        self.insert()
        self.session.send("OPTIMIZE TABLE t FINAL")

    def check(self):
        (query,) = self.choice.reads
        assert_same(self.session, QUERY, self.choice.text(query))


@pytest.fixture(params=list(Backfill))
def loaded(session, write, request):
    return Loaded(session, write, request.param)


def test_on_an_empty_table_the_views_alone_are_enough(loaded):
    loaded.run("views.sql")
    loaded.insert()
    loaded.check()


def test_rows_are_missing_until_the_backfill(loaded):
    loaded.insert()
    loaded.run("views.sql")
    with pytest.raises(AssertionError):
        loaded.check()


def test_with_an_insert_and_a_merge_after_each_statement_and_repeated(loaded):
    loaded.insert()
    for script in ("views.sql", "backfill.sql"):
        loaded.run(script, loaded.insert_and_merge)
    loaded.check()
    # A reader sees whole rollups at every moment of a repeat.
    for script in ("views.sql", "backfill.sql"):
        loaded.run(script, lambda: (loaded.insert(), loaded.check()))


def test_after_an_interruption_anywhere_it_runs_again_from_the_top(loaded):
    loaded.insert()
    loaded.run("views.sql")
    for stop in range(1, len(loaded.scripts["backfill.sql"])):
        if loaded.scripts["backfill.sql"][stop - 1].startswith("SELECT"):
            continue
        loaded.run("backfill.sql", stop=stop)
        loaded.insert()
        loaded.run("backfill.sql")
        loaded.check()


def test_drop_leaves_the_table_as_it_was_even_after_an_interruption(loaded):
    definition = loaded.session.ask("SHOW CREATE TABLE t").rows
    loaded.insert()
    loaded.run("views.sql")
    loaded.run("backfill.sql", stop=len(loaded.scripts["backfill.sql"]) * 2 // 3)
    loaded.run("drop.sql")
    assert loaded.session.ask("SHOW TABLES").rows == [["t"]]
    assert loaded.session.ask("SHOW CREATE TABLE t").rows == definition
    assert int(loaded.session.ask("SELECT count() FROM t").rows[0][0]) == 50


@contextmanager
def beside(database, work, most):
    """Another client, which repeats the work until the block ends. It gives the rounds done."""
    stop, done, errors = Event(), [], []

    def repeat():
        other = Session(database)
        try:
            while len(done) < most and not stop.is_set():
                work(other)
                done.append(None)
        except RuntimeError as error:
            errors.append(error)
        finally:
            other.close()

    (thread := Thread(target=repeat)).start()
    try:
        yield done
    finally:
        stop.set()
        thread.join()
    assert not errors


def test_an_insert_that_is_under_way_through_the_backfill_is_counted_once(loaded):
    """It began before the views existed, and commits a block every 50 ms."""
    slow = (
        f"INSERT INTO t SELECT {NOW} - number - sleep(0.05), 7, number FROM numbers(30) "
        "SETTINGS max_block_size = 1, min_insert_block_size_rows = 1"
    )
    running = "SELECT count() FROM system.processes WHERE query_kind = 'Insert'"
    with beside(loaded.session.database, lambda other: other.send(slow), 1) as done:
        while not done and not int(loaded.session.ask(running).rows[0][0]):
            pass
        loaded.run("views.sql")
        for statement in loaded.scripts["backfill.sql"]:
            # As the script's message says, go on from the same statement when the insert has ended.
            while "still running" in statement and int(loaded.session.ask(running).rows[0][0]):
                loaded.session.send("SELECT sleep(0.1)")
            loaded.session.send(statement.replace("sleep(3)", "0"))
    loaded.check()


def test_with_inserts_and_merges_during_the_statements(session, write):
    loaded = Loaded(session, write, Backfill.SNAPSHOT)
    with (
        beside(session.database, loaded.insert, 150) as inserts,
        beside(session.database, lambda other: other.send("OPTIMIZE TABLE t"), 50),
    ):
        loaded.run("views.sql")
        for _ in range(4):
            loaded.run("backfill.sql")
    assert inserts
    loaded.check()


def test_the_marker_stops_for_an_insert_that_outlasts_its_wait(session, write):
    loaded = Loaded(session, write, Backfill.MARKER)
    check = next(text for text in loaded.scripts["backfill.sql"] if "still running" in text)
    slow = "INSERT INTO t SELECT sleep(0.1), 0, 0 FROM numbers(3) SETTINGS max_block_size = 1"
    with (
        beside(session.database, lambda other: other.send(slow), 100),
        pytest.raises(RuntimeError, match="still running"),
    ):
        [session.send(check.replace(">= 3", ">= 0.1")) for _ in range(2000)]


@pytest.mark.parametrize(
    "actual",
    [
        TABLE.replace("MergeTree", "ReplacingMergeTree"),
        TABLE + " TTL ts + INTERVAL 1 HOUR",
        TABLE.replace("DateTime", "DateTime('Asia/Tokyo')"),
        TABLE.replace(" t ", " other "),
    ],
)
def test_no_view_is_made_on_a_table_that_is_not_as_the_files_say(session, write, actual):
    session.send(actual)
    with pytest.raises(RuntimeError, match="not as the files say"):
        session.run(chosen(write("q.sql", f"{TABLE};\n{QUERY}")).scripts.files()["views.sql"])
    assert len(session.ask("SHOW TABLES").rows) == 1
