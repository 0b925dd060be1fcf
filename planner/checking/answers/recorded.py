"""What a plan's recording rules wrote, for its baseline and its checkers to read too.

Each query is then judged on the input that the plan gave it. Otherwise a rule's rounding, or its
sketch's error, would be laid at the door of every query that reads it.
"""

from collections.abc import Iterator

from planner.ir.selection import Selection
from planner.runtime.answer import Answer
from planner.runtime.history import History
from planner.runtime.recording.order import RuleOrder
from planner.runtime.recording.writer import RuleWriter
from planner.runtime.samples import Samples


class Recorded:
    def __init__(self, order: RuleOrder, answers: Iterator[Answer]) -> None:
        self._order, self._answers, self._next = order, answers, next(answers, None)
        self._writers = {rule: RuleWriter(recording) for rule, recording in order.rules.items()}
        self._written = {rule: History(Selection(None)) for rule in order.rules}

    def written(self, rule: str, time: int) -> Samples:
        """By the rule's evaluation at `time`."""
        self.catch_up(time)
        stamp = time - self._order.rules[rule].offset
        return self._written[rule].read(stamp - 1, stamp)

    def seen(
        self, query: str, time: int, selection: Selection, after: int, until: int
    ) -> list[Samples]:
        """What each rule had written in (after, until] when the query was evaluated at `time`."""
        order, parts = self._order, []
        for rule in order.writers(selection):
            newest = time - order.rules[rule].offset - (order.ranks[rule] >= order.ranks[query])
            parts.append(self._written[rule].read(after, min(until, newest)).selected(selection))
        return parts

    def catch_up(self, time: int) -> None:
        while (answer := self._next) and answer.time <= time:
            if writer := self._writers.get(answer.query):
                self._written[answer.query].take(writer.write(answer)[1])
            self._next = next(self._answers, None)
