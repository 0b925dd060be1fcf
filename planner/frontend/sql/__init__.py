"""The SQL front end. `lowering.lower` is its entry; importing this package loads no parser.

A query goes through these steps:

1. `parsing` gives its tree as it was written, by `grammars`.
2. `translation` has `binding` check it against its dialect's table in `clickhouse`, `duckdb` or
   `postgres`, and write it as DuckDB's SQL. The later steps know no dialect.
3. `idioms` and `blocks` turn each SELECT that aggregates one table into expressions, with `counts`,
   `rows`, `filters` and `aggregates`. Any other SELECT raises `OtherShape`, and is left as it is.
4. `plain_rows` makes an input of each table that is left.
5. What remains of the tree is the residual query. `verbatim` says which inputs may be estimates.

`script`, `tokens` and `schema` split a `.sql` file and read its tables.
"""
