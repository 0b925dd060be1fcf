"""One Prometheus and one VictoriaMetrics for all of a checker's cases.

Each data set has a prefix of its own on its metric names. It is put into the queries and taken out
of the replies, so nothing else shows that the server is shared.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from fuzz.engines import RealEngine
from planner.ir.selection import NAME_LABEL
from planner.runtime.frame import Frame
from planner.runtime.labels import updated, value_of
from planner.runtime.samples import Samples

if TYPE_CHECKING:
    from planner.checking.servers import Server

_MOST_DATA_SETS = 1_000
"""A server is then replaced, since it forgets no series."""
_UNITS = {"ms": 1, "s": 10**3, "m": 60_000, "h": 3_600_000, "d": 86_400_000, "w": 604_800_000}
_LEXEME = re.compile(
    r"""#.*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|\[[^\]]*\]|\d[\d.]*e-\d+|[\w:.]+|[=!]~|[=!<>]=|\S"""
)


def lexemes(text: str) -> list[str]:
    """Split with no help from the front end. A range with its brackets is one."""
    return [lexeme for lexeme in _LEXEME.findall(text) if lexeme[0] != "#"]


def joined(words: Iterable[str]) -> str:
    return " ".join(words)


def milliseconds(word: str) -> int | None:
    """Of a plain duration."""
    if not re.fullmatch(r"(\d+(ms|[smhdw]))+", word):
        return None
    return sum(int(count) * _UNITS[unit] for count, unit in re.findall(r"(\d+)(\D+)", word))


@dataclass(frozen=True, slots=True)
class DataSet:
    server: "Server"
    prefix: str
    metrics: frozenset[str]

    def evaluate(self, text: str, frame: Frame) -> Any:
        """The reply's `data`, or all of a reply that is an error."""
        from planner.checking.servers.replies import evaluate

        reply = evaluate(self.server, self._prefixed(text), frame)
        return json.loads(json.dumps(reply.get("data") or reply).replace(self.prefix, ""))

    def _prefixed(self, text: str) -> str:
        words, in_braces = ["", "", *lexemes(text)], False
        written = []
        for label, before, word in zip(words, words[1:], words[2:], strict=False):
            if word == "{" and before not in self.metrics:
                written.append(f'{{{NAME_LABEL}=~"{self.prefix}.*",')
            elif in_braces and label == NAME_LABEL:
                name = f"(?:{word[1:-1]})" if "~" in before else word[1:-1]
                written.append(word[0] + self.prefix + name + word[0])
            else:
                written.append(self.prefix * (word in self.metrics and not in_braces) + word)
            in_braces = word == "{" or (in_braces and word != "}")
        return joined(written)


class SharedServer:
    def __init__(self, start: Callable[[Path], AbstractContextManager["Server"]]) -> None:
        self._start, self._stack, self._loaded = start, ExitStack(), 0
        self._restart()

    def load(self, samples: Samples) -> DataSet:
        self._loaded += 1
        if self._loaded % _MOST_DATA_SETS == 0:
            self._restart()
        prefix = f"case{self._loaded}__"
        names = [value_of(labels, NAME_LABEL) for labels in samples.labels]
        renamed = zip(samples.labels, names, strict=True)
        labels = tuple(updated(own, {NAME_LABEL: prefix + name}) for own, name in renamed)
        self.server.push(replace(samples, labels=labels))
        return DataSet(self.server, prefix, frozenset(names))

    def close(self) -> None:
        self._stack.close()

    def _restart(self) -> None:
        self.close()
        folder = Path(self._stack.enter_context(TemporaryDirectory()))
        self.server = self._stack.enter_context(self._start(folder))


@contextmanager
def _shared(program: str, *flags: str) -> Iterator[SharedServer]:
    from planner.checking import servers  # It takes 0.1 s, which most checks do not need.

    shared = SharedServer(partial(getattr(servers, program), flags=flags))
    try:
        yield shared
    finally:
        shared.close()


# Version 2 looks back to the very edge, and version 3 does not.
PROMETHEUS = RealEngine(
    "Prometheus", partial(_shared, "prometheus", "--query.lookback-delta=4m59s999ms")
)
VICTORIA_METRICS = RealEngine("VictoriaMetrics", partial(_shared, "victoria_metrics"))
