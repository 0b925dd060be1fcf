"""A query lowers to itself when it is printed, and when its literals are typed another way."""

import json
import re
from random import Random

from fuzz.case import text_of
from fuzz.relations.comparison import refuted
from fuzz.relations.editing import with_queries
from fuzz.relations.relation import HOLDS, Outcome, Relation
from fuzz.relations.servers import lexemes, milliseconds
from fuzz.relations.trial import Trial
from planner.frontend.promql.grammar import outline
from planner.frontend.promql.printing import promql
from planner.ir.workload import Query

_SPACES = (" ", " ", " ", "\n", "\t", ' # a comment, with ) and " in it\n', "\r\n  ")
_KEYWORDS = ("by", "without", "on", "ignoring", "bool", "and", "or", "unless", "group_left")


def _check(trial: Trial) -> Outcome | None:
    document, chance = trial.case.workload, trial.chance()
    pairs = [
        (entry, query, written)
        for entry, query in zip(document["queries"], trial.workload.queries, strict=True)
        if "sql" not in entry
        for written in (promql(query.expr, [query.text]), _retyped(query, chance))
    ]
    entries = [
        {**entry, "id": f"q{n}", "metricsql" if "metricsql" in entry else "promql": written}
        for n, (entry, _, written) in enumerate(pairs)
    ]
    others = trial.load(with_queries(document, entries)).queries if entries else ()
    for (entry, query, written), other in zip(pairs, others, strict=True):
        if other.expr != query.expr:
            detail = f"`{text_of(entry)}` and `{written}` do not lower alike."
            return refuted(trial, "a query is not what it is written as", detail)
        if outline(written) is None:
            return refuted(trial, "a valid query is not recognised", f"It is `{written}`.")
    return HOLDS if pairs else None


def _retyped(query: Query, chance: Random) -> str:
    words, written, braces = ["", *lexemes(query.text), ""], [], False
    step = query.schedule.range.step if query.schedule.range else 0
    for before, word, after in zip(words, words[1:], words[2:], strict=False):
        braces = word == "{" or (braces and word != "}")
        ways = [word]
        if word[0] == "[" and all(milliseconds(part) or not part for part in word[1:-1].split(":")):
            parts = (
                _duration(part, step, chance) if part else "" for part in word[1:-1].split(":")
            )
            ways = [f"[{':'.join(parts)}]"]
        elif before == "offset" and milliseconds(word):
            ways += [f"-(0 - ({_duration(word, step, chance)}))", f"{word}"]
        elif re.fullmatch("0|[1-9][0-9]*", word) and not braces:
            number = int(word)
            ways += [f"{number:#x}", f"0{number:o}", f"{number:_}.0", f"{number}0e-1"]
            ways += [f"{number}s"] * (before != "@" and number > 0 and after != "offset")
        elif re.fullmatch(r'"[ -\[\]-~]*"', word):
            ways += _strings(word[1:-1])
        elif braces and after in ("=", "!=", "=~", "!~") and word.isidentifier():
            ways.append(json.dumps(word))
        elif word in _KEYWORDS and not braces and after not in (",", ")"):
            ways.append(word.upper())
        written += [chance.choice(ways), chance.choice(_SPACES)]
    return "".join(written)


def _duration(text: str, step: int, chance: Random) -> str:
    length = milliseconds(text)
    assert length
    ways = (
        *(text, f"{length}ms", f"{length / 1000}", f"{length * 3}ms / 3", f"{length}ms % 9y"),
        *(f"2 * {length + 5}ms - {length + 10}ms", f"-(1h - {length + 3_600_000}ms)"),
        *(f"min_of({text}, 9y)", f"max_of(1ms, {text})", f"{length}ms + 2 ^ 3 - 8s"),
        f"{length + step}ms - step()",
    )
    return chance.choice(ways)


def _strings(value: str) -> list[str]:
    escapes = ("\\x{:02x}", "\\{:03o}", "\\u{:04x}", "\\U{:08x}")
    escaped = "".join(escapes[n % 4].format(ord(letter)) for n, letter in enumerate(value))
    return [f'"{escaped}"', *(f"{mark}{value}{mark}" for mark in "'`" if mark not in value)]


PRINTED_ALIKE = Relation(
    "printed-alike",
    "A PromQL query lowers to itself once printed, or with its literals typed another way.",
    _check,
    searches=False,
)
