"""A cluster's scripts, for a server that is alone. chdb takes no shard for its own."""

import re


def on_one_shard(statement: str) -> str | None:
    """What the statement has each shard do. It is None for what only ties shards together.

    >>> on_one_shard("DROP VIEW v ON CLUSTER main")
    'DROP VIEW v'
    """
    if "ENGINE = Distributed" in statement or statement.startswith("SYSTEM SYNC REPLICA"):
        return None
    for pattern, replacement in {
        r" ON CLUSTER \S+": "",
        r"clusterAllReplicas\('\S+', (\S+)\)": r"\1",
        "Replicated(?=Aggregating)": "",
    }.items():
        statement = re.sub(pattern, replacement, statement)
    return statement


def passing_through(statement: str, targets: dict[str, str]) -> str:
    """An INSERT between two `Distributed` tables, as `parallel_distributed_insert_select` runs it.
    `targets` gathers what each such table stands for, from the statements before."""
    created = re.match(
        r"CREATE TABLE (\S+) ON CLUSTER \S+ AS (\S+)\nENGINE = Distributed", statement
    )
    targets |= {created[1]: created[2]} if created else {}
    if not statement.startswith("INSERT"):
        return statement
    return re.sub(r"(?<=INTO |FROM )\S+", lambda name: targets.get(name[0], name[0]), statement)
