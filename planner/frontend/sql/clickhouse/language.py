"""ClickHouse's rules that belong to no one construct."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from planner.frontend.sql.binding.constructs import Construct, Role
from planner.frontend.sql.binding.language import Aliases, Language
from planner.frontend.sql.binding.types import BOOL, DOUBLE, Finite, Kind, Type, stored_type
from planner.frontend.sql.binding.values import (
    LIMIT,
    WHOLE_NOW,
    Refuse,
    Value,
    failing,
    fill,
    known,
    operand,
)
from planner.frontend.sql.clickhouse import (  # noqa: F401 (each adds to the table)
    aggregates,
    arithmetic,
    arrays,
    buckets,
    clauses,
    collecting,
    combinators,
    comparisons,
    conditionals,
    conversions,
    filling,
    formats,
    intervals,
    json,
    lambdas,
    maps,
    mathematics,
    parts,
    patterns,
    quantiles,
    strings,
    times,
    tuples,
    urls,
    windows,
)
from planner.frontend.sql.clickhouse.coercion import (
    STORED,
    as_number,
    as_test,
    either,
    or_default,
    whole,
    wrong_type,
)
from planner.frontend.sql.clickhouse.table import TABLE
from planner.frontend.sql.clickhouse.types import (
    DIGEST,
    FOREIGN_TIME,
    TEST,
    VARIANT,
    WILD,
    read_type,
    type_name,
)
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.grammars import as_written
from planner.frontend.sql.verbatim import SHOWN
from planner.ir.facts import Column

_ANY_CASE = frozenset(
    """
    abs acos adddate age any_value array_agg array_to_string ascii asin atan atan2 avg bit_and
    bit_or bit_xor bool_and bool_or cardinality ceil ceiling char_length character_length coalesce
    concat concat_ws corr cos count countsubstrings covar_pop covar_samp curdate current_date
    current_timestamp date date_add date_diff date_format date_sub date_trunc dateadd datediff
    datename datesub day dayofmonth dayofweek dayofyear degrees dense_rank exp extract first_value
    flatten floor from_unixtime greatest grouping group_concat hex hour hypot if ifnull initcap
    instr isnull
    lag last_day last_value lcase lead least left length ln locate log log10 log2 lower lpad ltrim
    makedate max max_by mid millisecond min min_by minute mod month monthname not now now64
    nth_value ntile nullif octet_length percent_rank pi pmod position positivemodulo pow power
    quarter radians rank regexp_extract regexp_replace repeat replace reverse right round
    row_number rpad rtrim second sign sin space sqrt std stddev stddev_pop stddev_samp subdate
    substr substring substring_index sum tan tanh timediff timestamp_add timestamp_diff
    timestamp_sub timestampadd timestampdiff timestampsub today trim trunc truncate ucase upper
    var_pop var_samp week width_bucket year yearweek
    """.split()  # noqa: SIM905
)
"""The functions whose names may be written in any case."""
_IDLE_SETTINGS = re.compile(
    r"max_(threads|execution_time|memory_usage\w*|block_size|(rows|bytes)_to_read|bytes_before_\w+)"
    r"|use_(query_cache|uncompressed_cache|skip_indexes)|query_cache_\w+|log_(comment|queries)"
    r"|optimize_(read_in_order|aggregation_in_order|move_to_prewhere)|priority|readonly"
    r"|skip_unavailable_shards|(allow_experimental|enable)_window_functions"
)
"""These change how a query runs, or whether it may, and never its rows."""


class ClickHouse(Language):
    dialect, constructs, aliases = Dialect.CLICKHOUSE, TABLE, Aliases.BEFORE_COLUMNS

    def number(self, written: str) -> Value:
        if re.fullmatch(r"-?\d{1,30}", written):
            return whole(int(written))
        return known(float(written), DOUBLE if math.isfinite(float(written)) else WILD)

    def text(self, constant: str) -> Value:
        return known(constant)

    def truth(self, constant: bool) -> Value:
        return known(constant, BOOL)

    def bare_name(self, name: str) -> Value | None:
        if name.lower() == "current_timestamp":
            return Value(WHOLE_NOW, read_type("DateTime"), fixed=True)
        return known(float(name), WILD) if name.lower() in ("inf", "nan") else None

    def condition(self, value: Value) -> str:
        if test := value if value.kind is Kind.UNKNOWN else as_test(value):
            return test.sql
        raise wrong_type(value)

    def unify(self, values: Sequence[Value]) -> list[Value]:
        return either(values)[0]

    def type_name(self, type_: Type) -> str:
        return type_name(type_)

    def column_name(self, node: exp.Expr) -> str:
        return as_written(self.dialect).generate(node, normalize_functions=False, comments=False)

    def stored(self, sql: str, column: Column) -> Value:
        type_ = stored_type(column.type)
        if column.declared and column.declared.dialect == self.dialect:
            try:
                type_ = read_type(column.declared.type)
            except Refuse:
                type_ = Type(Kind.OTHER, column.declared.type)
        elif type_.kind in (Kind.TIMESTAMP, Kind.INSTANT):
            type_ = FOREIGN_TIME
        elif type_.kind is Kind.JSON:
            return Value(f"CAST({sql} AS TEXT)", read_type("String").or_null(column.nullable))
        elif type_.kind in (Kind.TIME, Kind.INTERVAL, Kind.TUPLE) or type_.bits > 64:
            type_ = Type(Kind.OTHER, column.type)
        if type_.kind is Kind.TEXT and type_.precision:
            cause = f"{LIMIT}a FixedString that ClickHouse would pad"
            sql = failing(f"strlen({sql}) <> {type_.precision}", cause, sql)
        is_scalar = type_.kind not in (Kind.ARRAY, Kind.MAP)
        has_floats = Kind.FLOAT in (type_.kind, *(part.kind for part in type_.parts))
        finite = Finite.IF_STORED_SO if has_floats else Finite.ALWAYS
        return Value(
            sql, replace(type_, nullable=column.nullable and is_scalar, finite=finite), note=STORED
        )

    def folded(self, name: str, *, quoted: bool) -> str:
        return name

    def is_named(self, construct: Construct, written: str) -> bool:
        if construct.role in (Role.CLAUSE, Role.OPERATOR) or written in (
            *construct.names,
            "QUANTILE",
        ):
            return True
        return re.sub("(If|OrNull|OrDefault|Distinct)+$", "", written).lower() in _ANY_CASE

    def key(self, value: Value) -> Value:
        if value.type.name == VARIANT.name:
            raise wrong_type(value)
        return value

    def also_by(self, key: Value) -> list[str]:
        """-0 is a group of its own."""
        return [f"(signbit({key.sql})) IS TRUE"] * (key.kind is Kind.FLOAT)

    def matched(self, left: Value, right: Value) -> Value | None:
        """A hash table goes by a float's bits, so -0 is not 0 there, and NaN is NaN."""
        if Kind.FLOAT not in (left.kind, right.kind):
            return None
        try:
            sides = self.unify([left, right])
        except Refuse:
            return None
        if any(side.kind is not Kind.FLOAT for side in sides):
            return None
        nullable = left.type.nullable or right.type.nullable
        return Value(fill("{0:TEXT} = {1:TEXT}", *sides), TEST.or_null(nullable))

    def sorted_by(self, value: Value, *, descending: bool) -> tuple[str, bool]:
        return comparisons.sorted_by(value, descending=descending)

    def offset(self, key: Value, offset: Value) -> str:
        if type(offset.constant) is not int or key.type.nullable or key.type.name:
            raise wrong_type(key, offset)
        if key.kind is Kind.TIMESTAMP:
            return f"to_seconds({offset.sql})"
        if key.kind is Kind.DATE:
            return f"to_days({offset.sql})"
        if key.kind is Kind.INT and offset.constant <= key.type.limits[1]:
            return f"CAST({offset.sql} AS HUGEINT)"
        if key.kind is Kind.UNKNOWN:
            return operand(offset.sql)
        raise wrong_type(key, offset)

    def shown(self, value: Value) -> Value:
        match value.kind:
            case Kind.BOOL if value.type.name:
                return as_number(value) or value
            case Kind.FLOAT if value.type.bits == 32:
                return replace(value, sql=formats.shortest(value.sql))
            case Kind.TUPLE:
                cells = (self.shown(tuples.part(value, n)) for n in range(len(value.type.parts)))
                return replace(value, sql=fill("row({*})", *cells))
            case Kind.ARRAY:
                element = Value(name := f"{SHOWN}_{_depth(value.type)}", value.type.parts[0])
                if (body := self.shown(element).sql) == name:
                    return value
                return replace(value, sql=f"list_transform({value.sql}, lambda {name}: {body})")
            case Kind.OTHER if value.type.name == DIGEST.name:
                raise Refuse("a digest is bytes; put it in `hex`")
            case Kind.INTERVAL if value.items:
                raise wrong_type(value)
            case _:
                return value

    def absent(self, value: Value, settings: Mapping[str, object], *, in_join: bool) -> Value:
        if value.kind is Kind.UNKNOWN:
            return value
        is_scalar = value.kind not in (Kind.ARRAY, Kind.MAP, Kind.TUPLE)
        if settings.get("join_use_nulls" if in_join else "group_by_use_nulls") and is_scalar:
            return Value(value.sql, value.type.or_null())
        bounds = value.type.bounds and (min(value.type.bounds[0], 0), max(value.type.bounds[1], 0))
        return Value(or_default(value.sql, value.type), replace(value.type, bounds=bounds))

    def series(self, least: Value, greatest: Value, given: Mapping[str, Value]) -> str:
        return filling.series(least, greatest, given)

    def setting(self, name: str, constant: object) -> None:
        switch = name in ("join_use_nulls", "group_by_use_nulls") and constant in (0, 1)
        in_utc = name == "session_timezone" and constant == "UTC"
        if not (switch or in_utc or _IDLE_SETTINGS.fullmatch(name)):
            raise Refuse("the setting is not listed, and may change the answer")


def _depth(type_: Type) -> int:
    return 1 + max(map(_depth, type_.parts), default=0)
