"""The table's figures and explanations, in words."""

from collections.abc import Iterator, Sequence
from math import fsum, isinf

from planner.regression.difference import TOLERANCE, same
from planner.regression.explaining import Cheaper, Explanation
from planner.regression.problems import Quote
from planner.regression.queries import Split
from planner.report.plain import figure, some

ASSUMED = "≈"
_MOST_EDITS = 4


def arrow(before: str, after: str) -> str:
    return before if before == after else f"{before} → {after}"


def percent(rise: float | None) -> str:
    """
    >>> percent(4.98), percent(-0.052), percent(0.0003), percent(0.0)
    ('+498%', '-5.2%', '+0.03%', '0%')
    """
    if not rise:
        return "-" if rise is None else "0%"
    if isinf(rise):
        return "+∞"
    return f"{rise:+,.0%}" if abs(rise) >= 1 else f"{rise * 100:+.3g}%"


def signed(change: float) -> str:
    return f"{'+' * (change > 0)}{figure(change)}"


def split_cells(split: Split | None) -> tuple[str, str]:
    """How much of a change is CPU, and how much memory."""
    if split is None:
        return "", ""
    cpu, memory = _deltas(split)
    return signed(cpu), signed(memory)


def split_words(splits: Sequence[Split | None]) -> str:
    known = [_deltas(split) for split in splits if split]
    if len(known) < len(splits):
        return ""
    cpu, memory = (signed(fsum(parts)) for parts in zip(*known, strict=True))
    return f"CPU {cpu} and memory {memory}"


def _deltas(split: Split) -> tuple[float, float]:
    """CPU is a difference of rounded figures, so what is within their rounding is no change."""
    cpu, memory = split.cpu[1] - split.cpu[0], split.memory[1] - split.memory[0]
    rounding = TOLERANCE / 2 * max(split.memory)
    return (
        0.0 if same(*split.cpu) or abs(cpu) <= rounding else cpu,
        0.0 if same(*split.memory) else memory,
    )


def explanation_words(why: Explanation, quote: Quote) -> Iterator[str]:
    if edits := list(dict.fromkeys(edit.words(quote) for edit in why.edits)):
        yield some(edits, _MOST_EDITS)
    if why.rules_changed:
        yield f"the rule for {some([quote(metric) for metric in why.rules_changed])} changed"
    if why.facts_changed:
        yield f"facts: {some([quote(fact) for fact in why.facts_changed], 2)}"
    for verb, (before, after), unit in (
        ("reads", why.samples_per_second, "samples/s"),
        ("writes", why.series_written, "series"),
    ):
        if after and not same(before, after):
            amounts = figure(after) if before is None else arrow(figure(before), figure(after))
            yield f"{verb} {ASSUMED * why.assumed}{amounts} {unit}"
    if why.cheaper:
        yield f"cheaper: {cheaper_words(why.cheaper, quote)}"


def cheaper_words(cheaper: Cheaper, quote: Quote) -> str:
    rules = some([quote(rule) for rule in cheaper.rules])
    way = f"read {rules}, which is recorded already" if rules else "a rule from `planner export`"
    return way if cheaper.cost is None else f"{way} (about {figure(cheaper.cost)})"
