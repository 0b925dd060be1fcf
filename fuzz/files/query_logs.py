"""Prometheus's query log, of ten minutes in which a rule group and some clients ran."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from fuzz.files.dice import Dice
from fuzz.files.meant import Meant
from fuzz.files.queries import Queries
from planner.ir.time import HOUR, MINUTE, SECOND

_START, _LENGTH = 1_700_000_000 * SECOND, 10 * MINUTE
_HASH = "/[0-9a-f]{8}(~.*)?"


def query_log(dice: Dice, queries: Queries, common: Meant) -> tuple[list[str], list[Meant]]:
    """Its lines in order of time, and its queries."""
    stamp = dice.pick("ts", "time")  # Prometheus 2's, and 3's
    entries: list[tuple[int, dict[str, Any]]] = []

    def log(query: Meant, times: Sequence[int], **keys: Any) -> Meant:
        for time in times:
            start, end = _spelled(time - query.span), _spelled(time)
            params = {"end": end, "query": query.text, "start": start, "step": query.step // SECOND}
            entries.append((time, {"params": params, stamp: end, **keys}))
        return query

    every = dice.pick(MINUTE, 30 * SECOND)
    evaluations = [time for time in range(0, _LENGTH + 1, every) if time != 3 * MINUTE]
    rule = replace(common, id=f"log/rules/logged{_HASH}", role="alert", context="log", every=every)
    group = {"file": "/etc/rules.yml", "name": "logged"}
    meant = [log(replace(rule, text=queries.rule()), evaluations, ruleGroup=group)]
    for number in dice.times(1, 3):
        text = f"({queries.rule()}) + {number}"
        query = replace(common, id=f"log/api(~.*)?{_HASH}", text=text, every=None, phase=None)
        query = replace(query, span=HOUR, step=15 * SECOND) if dice.one_in(2) else query
        regular = replace(query, every=30 * SECOND, phase=common.phase)
        times: Sequence[int]
        match dice.pick("regular", "for a while", "irregular", "once"):
            case "regular":
                times = [time + 40 * (time % 7) for time in range(number, _LENGTH, 30 * SECOND)]
                query = regular
            case "for a while":
                times, query = (
                    range(number, 5 * MINUTE, 30 * SECOND),
                    replace(regular, activity=0.5),
                )
            case "irregular":
                times = [number + seconds * SECOND for seconds in (1, 5, 60, 200, 230, 500)]
                query = replace(query, rate=0.01)
            case _:
                times = [number * MINUTE]
        meant.append(log(query, times))
    return [json.dumps(entry) for _, entry in sorted(entries, key=lambda pair: pair[0])], meant


def _spelled(time: int) -> str:
    moment = datetime.fromtimestamp((_START + time) / SECOND, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
