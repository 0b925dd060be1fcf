"""`planner serve`: a proxy that answers a workload's queries from its plan, and forwards the rest.

`server` speaks HTTP, and `proxy` decides who answers, by the `routes` that `planning` makes. A
range query is put together by `steps`, and an instant query by `instants`, from `panes` and
`streams`. `dialect` finds out how the upstream evaluates, and `victoria` has one server's own ways.
"""
