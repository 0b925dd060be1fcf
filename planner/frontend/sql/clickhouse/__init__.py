"""ClickHouse's table of constructs, with its default settings, on a server in UTC.

`table` has what the words of a signature mean, and each other module adds to it when `language`
imports it. A test such as `a < b` is a UInt8 there. Here it stays a BOOLEAN until it is used as a
number, so that the planner sees the condition.
"""
