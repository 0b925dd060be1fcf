"""The queries, tables and views of `.sql` files."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from planner.errors import InputError
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.script import NewEnum, NewTable, NewView, Other, Question, read_script
from planner.importers.contents import SqlText
from planner.importers.drafts import Draft
from planner.importers.files import File
from planner.importers.gathering import Input
from planner.importers.notes import Notes, NotQuery
from planner.importers.options import QueryOptions
from planner.importers.problems import UnsupportedError
from planner.importers.workload_file import Schema, WorkloadFile
from planner.ir.facts import Column
from planner.ir.time import format_duration
from planner.ir.workload import UNNAMED, Origin

_Defined = TypeVar("_Defined")


@dataclass(frozen=True, slots=True)
class View:
    text: str
    dialect: Dialect


@dataclass(frozen=True, slots=True)
class Scripts:
    """What all the `.sql` files hold. A definition counts in every file, in any order."""

    drafts: list[tuple[File, Draft]] = field(default_factory=list)
    tables: dict[str, Mapping[str, Column]] = field(default_factory=dict)
    views: dict[str, View] = field(default_factory=dict)
    statements: list[tuple[NewTable, Origin]] = field(default_factory=list)
    """Those that create ClickHouse's tables."""


def full_name(name: str, known: Collection[str]) -> str:
    """The known name that `name` is short for, if there is just one. Otherwise `name` itself."""
    longer = [each for each in known if each.endswith(f".{name}")]
    return longer[0] if name not in known and len(longer) == 1 else name


def read_scripts(inputs: Sequence[Input], notes: Notes, every: int | None = None) -> Scripts:
    """`every` is how often a query runs if no file says."""
    reader = _Reader(notes, every)
    for each in inputs:
        if isinstance(each.content, SqlText):
            reader.read(each.file, each.content.text, each.inherited.defaults)
        elif isinstance(each.content, WorkloadFile) and each.content.schema:
            reader.read_schema(each.content.schema)
    return reader.finish()


class _Reader:
    def __init__(self, notes: Notes, every: int | None) -> None:
        self._notes, self._every = notes, every
        self._scripts = Scripts()
        self._origins: dict[str, Origin] = {}
        self._copies: dict[str, str] = {}
        self._enums: dict[str, str] = {}

    def read(self, file: File, text: str, options: QueryOptions) -> None:
        if (dialect := options.dialect) is None:
            fix = (
                f"pass --dialect ({', '.join(Dialect)}), or give `dialect` in an include's defaults"
            )
            problem = UnsupportedError(f"its SQL dialect is not known; {fix}", file.shown)
            if not file.searched:
                raise problem
            self._notes.skip_file(problem)
            return
        for statement in read_script(text, dialect):
            if isinstance(statement, Question):
                self._ask(statement, file, options, dialect)
            else:
                self._apply(statement, Origin(file.shown, statement.line), dialect)

    def read_schema(self, schema: Schema) -> None:
        for statement in read_script(schema.sql.text(), schema.dialect):
            if isinstance(statement, Question):
                raise schema.sql.error("`schema` has a query; move it to `queries`")
            self._apply(statement, schema.sql.origin, schema.dialect)

    def _apply(
        self, statement: NewTable | NewView | NewEnum | Other, origin: Origin, dialect: Dialect
    ) -> None:
        if isinstance(statement, NewTable) and dialect is Dialect.CLICKHOUSE:
            self._scripts.statements.append((statement, origin))
        match statement:
            case NewTable(name, _, _, like) if like:
                self._copies[name] = like
            case NewTable():
                self._create(statement, origin, dialect)
            case NewView(name, _, query):
                self._define(self._scripts.views, name, View(query, dialect), origin)
            case NewEnum(name, _, labels):
                self._define(self._enums, name, f"ENUM{labels}", origin)
            case Other(_, alters_columns):
                self._notes.not_queries[NotQuery.OTHER_STATEMENT] += 1
                if alters_columns:
                    cause = "ALTER TABLE is not applied; list the columns under `sources`"
                    self._notes.warn(InputError(cause, origin.file, origin.line))

    def _ask(self, question: Question, file: File, options: QueryOptions, dialect: Dialect) -> None:
        schedule = replace(options.schedule, range=None)
        if "every" not in options.given:
            schedule = replace(schedule, every=self._every)
        draft = Draft(
            question.name or UNNAMED,
            question.text,
            Origin(file.shown, question.line),
            schedule,
            options.accuracy,
            options.datasource,
            title=question.title or None,
            detail=" ".join(filter(None, (options.datasource, str(schedule)))),
            language=dialect,
            local=True,
            span=question.span,
            embedded=question.span is None,
        )
        self._scripts.drafts.append((file, draft))
        if "every" not in options.given:
            often = f"every {format_duration(self._every)}" if self._every else "once"
            facts = f"runs {often}, since no `defaults` give `every` or `rate`"
            self._notes.assume(facts, file.name)

    def _create(self, table: NewTable, origin: Origin, dialect: Dialect) -> None:
        from planner.frontend.sql.schema import read_columns

        try:
            columns = read_columns(table.columns, dialect)
        except InputError as error:
            cause = f"the table `{table.name}` cannot be read as {dialect}: {error.cause}"
            self._notes.skip_statement(InputError(cause, origin.file, origin.line))
        else:
            self._define(self._scripts.tables, table.name, columns, origin)

    def _define(
        self, defined: dict[str, _Defined], name: str, value: _Defined, origin: Origin
    ) -> None:
        first = self._origins.setdefault(name, origin)
        if first is not origin and defined.get(name) != value:
            cause = f"`{name}` is defined otherwise at {first.file}:{first.line}"
            raise InputError(
                f"{cause}; make them agree, or leave one out", origin.file, origin.line
            )
        defined[name] = value

    def finish(self) -> Scripts:
        tables = self._scripts.tables
        for name, columns in tables.items():
            tables[name] = {label: self._with_enum(column) for label, column in columns.items()}
        for name in sorted(self._copies):
            for original in self._originals(name):
                if original in tables:
                    tables.setdefault(name, tables[original])
        return self._scripts

    def _with_enum(self, column: Column) -> Column:
        """The column, with its type written out if that is an enum's name."""
        assert column.declared
        name = column.declared.type.lower().replace('"', "")
        enum = self._enums.get(full_name(name, self._enums)) or self._enums.get(name.split(".")[-1])
        if not enum:
            return column
        return replace(column, declared=replace(column.declared, type=enum, enum=name))

    def _originals(self, name: str) -> Iterator[str]:
        """The table that this one copies, the one that that copies, and so on."""
        seen = set()
        while name in self._copies and name not in seen:
            seen.add(name)
            name = full_name(self._copies[name], {*self._scripts.tables, *self._copies} - {name})
            yield name
