"""PostgreSQL's table of constructs, for a session in UTC and a database in the locale C.UTF-8.

`table` says what the words of a signature mean, `types` how a value is held, and `coercion` which
conversions need no CAST. `language` gathers the modules that list constructs.
"""
