"""The workload file."""

from dataclasses import dataclass
from typing import TypeAlias

from planner.frontend.sql.dialects import Dialect
from planner.importers.drafts import Draft, Language
from planner.importers.expectation import Expectation, read_expectation
from planner.importers.node import Node
from planner.importers.notes import Notes
from planner.importers.options import QueryOptions, read_dialect, read_options
from planner.importers.settings import SECTIONS, Setting, read_settings

KEYS = ("queries", "include", "defaults", "schema", *SECTIONS, "why", "expect", "snapshot")

Bindings: TypeAlias = tuple[tuple[str, tuple[str, ...]], ...]
"""The values that an `include` gives to dashboard variables."""


@dataclass(frozen=True, slots=True)
class Include:
    path: Node
    exclude: tuple[str, ...] = ()
    variables: Bindings = ()
    defaults: QueryOptions = QueryOptions()  # noqa: RUF009 (it is frozen)


@dataclass(frozen=True, slots=True)
class Schema:
    """Statements that create tables, types and views, as a `.sql` file has them."""

    sql: Node
    dialect: Dialect


@dataclass(frozen=True, slots=True)
class WorkloadFile:
    document: Node
    settings: list[Setting]
    defaults: QueryOptions
    includes: list[Include]
    queries: list[tuple[Node, QueryOptions]]
    why: str | None
    expect: Expectation
    snapshot: str
    schema: Schema | None


def read_workload_file(document: Node) -> WorkloadFile:
    document.fields(KEYS)
    snapshot = document["snapshot"]
    return WorkloadFile(
        document,
        read_settings(document),
        read_options(document["defaults"]),
        [_include(each) for each in document["include"].one_or_more()],
        [(each, _query_options(each)) for each in document["queries"].sequence()],
        document["why"].text("").strip() or None,
        read_expectation(document["expect"]),
        snapshot.choice(("stages", "summary")) if snapshot else "stages",
        _schema(document["schema"]) if document["schema"] else None,
    )


def _schema(node: Node) -> Schema:
    if node.fields(("dialect", "sql")).keys() != {"dialect", "sql"}:
        raise node.must_be("a mapping with `dialect` and `sql`")
    return Schema(node["sql"], read_dialect(node["dialect"]))


def _query_options(node: Node) -> QueryOptions:
    if not isinstance(node.value, dict):
        raise node.must_be("a mapping, such as `- promql: up`")
    return read_options(node, ("id",))


def _include(node: Node) -> Include:
    if isinstance(node.value, str):
        return Include(node)
    node.fields(("path", "exclude", "variables", "defaults"))
    return Include(
        node["path"],
        tuple(each.text() for each in node["exclude"].one_or_more()),
        tuple(
            (name, tuple(each.text() for each in values.one_or_more()) or ("",))
            for name, values in node["variables"].fields().items()
        ),
        read_options(node["defaults"]),
    )


def query_drafts(workload: WorkloadFile, inherited: QueryOptions, notes: Notes) -> list[Draft]:
    drafts = []
    defaults = workload.defaults.over(inherited)
    for position, (node, own) in enumerate(workload.queries, start=1):
        options = own.over(defaults)
        name = node["id"].text(f"q{position}")
        if not name.strip():
            raise node["id"].must_be("a name")
        if options.query is None:
            raise node.error(f"the query `{name}` needs `promql`, `metricsql` or `sql`")
        scheduled = "every" in options.given
        if options.every is None and options.phase is not None:
            if own.phase is not None or not scheduled:
                raise node.error(f"the query `{name}` has a `phase`, which needs `every: INTERVAL`")
        elif not scheduled:
            notes.assume("runs once, since it gives neither `every` nor `rate`", name)
        drafts.append(
            Draft(
                name,
                options.query.text().strip(),
                options.query.origin if own.query else node.origin,
                options.schedule,
                options.accuracy,
                options.datasource,
                named=bool(node["id"]),
                detail=options.datasource,
                span=options.query.span if own.query else None,
                language=_language(options.query.key, name, node, options),
            )
        )
    return drafts


def _language(key: str, name: str, node: Node, options: QueryOptions) -> Language | Dialect:
    if key != "sql":
        if "dialect" in node:
            raise node["dialect"].error(f"`dialect` is for `sql`, and `{name}` is `{key}`")
        return Language(key)
    if options.range:
        fix = "remove it" if "range" in node else "switch the default off with `range: null`"
        cause = f"the query `{name}` is SQL, which has no `range`; {fix}, and group by time instead"
        raise node["range"].error(cause)
    if options.dialect is None:
        raise node.error(f"the query `{name}` needs a `dialect`: one of {', '.join(Dialect)}")
    return options.dialect
