"""Why a query is left as it is."""

from enum import StrEnum


class Cause(StrEnum):
    """Each completes "Left alone, because"."""

    OTHER_LANGUAGE = "it is not ClickHouse's SQL"
    EMBEDDED = "it is part of another statement"
    SYNTAX = "it has syntax that export does not edit"
    NO_GROUPS = "it reads rows, and makes no groups of a table's"
    UNDECLARED = "no file declares its table; `planner stats --clickhouse URL` fetches the DDL"
    COLLAPSING = "its table's engine replaces or collapses rows, which a view would not follow"
    ENGINE = "a view would not see the rows of its table"
    CLUSTER = "its table is on a cluster, which --cluster must name"
    FINAL = "it reads with FINAL or SAMPLE, and a view sees every row as it was inserted"
    TTL = "a TTL removes rows that it reads, which a view would not follow"
    JOIN = "it joins before it aggregates, and a view would not follow the other side"
    SETTING = "a setting could change its meaning"
    AD_HOC = "its dashboard has an ad hoc variable, whose filters would not reach a rollup"
    VARIABLE = "a variable could change what a rollup must hold"
    AGGREGATE = "an aggregate has no small state that merges to the same value"
    SAMPLED = "its estimate depends on the order of the rows, and it has no `accuracy`"
    UNSTORABLE = "a view cannot compute what it aggregates"
    FUNCTION = "a function may depend on more than its arguments"
    TIME = "it tells single times apart, which a pane does not"
    NAME = "a column's name could change; give it an alias"


class Declined(Exception):
    def __init__(self, cause: Cause, detail: str = "") -> None:
        super().__init__(cause, detail)
        self.cause, self.detail = cause, detail
