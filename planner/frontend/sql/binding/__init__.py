"""The binder: a query in its own dialect, checked and written out as DuckDB's SQL.

It accepts only what the dialect's table of `constructs` lists. `queries` binds clauses, `sources`
what FROM names, and `expressions` the rest, in `scopes`. A `language` is a dialect's table with
the few rules that belong to no one construct.

The planner sees through these spellings, so a translation uses them wherever they are exact:

| Meaning | Spelling |
|---|---|
| The evaluation's time | `now()`, a TIMESTAMP in UTC as every time is |
| A fixed time | `epoch_ms(1700000000000)`, or a cast of text |
| A fixed length | `to_milliseconds(300000)` |
| A time bucket | `time_bucket(to_milliseconds(width), time, epoch_ms(origin % width))` |
| A time rounded down | that, `CAST(time AS DATE)` or `date_trunc('month', time)` |
| An aggregate | a key of `statistics.STATISTICS`, or `count(DISTINCT x)`, perhaps with FILTER |
| Its value over no rows | `coalesce(aggregate, constant)` |
"""
