"""Two databases stand in for shards, and `Merge` tables for `Distributed` ones."""

import re
from contextlib import ExitStack

import pytest

from fuzz.clickhouse.server import new_database, statements_of
from fuzz.clickhouse.shards import on_one_shard, passing_through
from planner.backends.clickhouse.report import left_alone
from tests.clickhouse.exporting import NOW, assert_same, chosen

COLUMNS = "(ts DateTime, city String, bytes UInt32)"
TABLES = f"""
CREATE TABLE hits_local ON CLUSTER main {COLUMNS}
ENGINE = ReplicatedMergeTree('/tables/{{shard}}/hits', '{{replica}}') ORDER BY ts;
CREATE TABLE hits ON CLUSTER main AS hits_local
ENGINE = Distributed(main, currentDatabase(), hits_local, rand());
"""
QUERY = """SELECT toStartOfHour(ts) AS t, city, avg(bytes), uniqExact(city) FROM {}
WHERE ts > now() - INTERVAL 1 DAY GROUP BY t, city"""


def test_two_shards_give_the_original_rows(session, write):
    choice = chosen(write("q.sql", TABLES + QUERY.format("hits")), cluster="main")
    scripts = {name: statements_of(text) for name, text in choice.scripts.files().items()}
    for statement in (statement for script in scripts.values() for statement in script):
        assert session.ask(f"SELECT formatQuery($q${statement}$q$)").rows
        assert "ON CLUSTER main" in statement or re.match("SELECT|INSERT", statement)
    assert "ReplicatedAggregatingMergeTree" in scripts["views.sql"][1]

    with ExitStack() as stack:
        shards = [stack.enter_context(new_database()) for _ in range(2)]
        for number, shard in enumerate(shards):
            shard.send(f"CREATE TABLE hits_local {COLUMNS} ENGINE = MergeTree ORDER BY ts")
            targets = {}
            for step, statement in enumerate(scripts["views.sql"] + scripts["backfill.sql"]):
                shard.send(
                    f"INSERT INTO hits_local SELECT {NOW} - cityHash64(number) % 90000, "
                    f"toString(number % 3), number FROM numbers({number * 9000 + step * 90}, 90)"
                )
                if own := on_one_shard(passing_through(statement, targets)):
                    shard.send(own.replace("sleep(3)", "0"))
        name, local = re.search(
            r"EXISTS (\w+) .*Distributed\('main', currentDatabase\(\), '(\w+)'",
            scripts["views.sql"][-1],
            re.DOTALL,
        ).groups()
        databases = f"REGEXP('^({'|'.join(shard.database for shard in shards)})$')"
        for front, back in ((name, local), ("hits", "hits_local")):
            like = f"{shards[0].database}.{back}"
            session.send(f"CREATE TABLE {front} AS {like} ENGINE = Merge({databases}, '^{back}$')")
        (query,) = choice.reads
        original, _ = assert_same(session, QUERY.format("hits"), choice.text(query))
        assert len(original.rows) == 25 * 3


def test_a_query_on_one_shard_reads_that_shard_alone(write):
    choice = chosen(write("q.sql", TABLES + QUERY.format("hits_local")), cluster="main")
    (query,), (view,) = choice.reads, choice.scripts.views
    assert f"FROM {view.name}_local\n" in choice.text(query)


@pytest.mark.parametrize(
    ("table", "cluster", "detail"),
    [
        ("hits", "", "is on main"),
        ("hits", "other", "is on main"),
        ("hits_local", "", "is replicated"),
    ],
)
def test_a_table_on_a_cluster_needs_its_name(write, table, cluster, detail):
    choice = chosen(write("q.sql", TABLES + QUERY.format(table)), cluster=cluster)
    ((cause, found),) = left_alone(choice, *choice.analyses)
    assert "--cluster" in cause
    assert detail in found
