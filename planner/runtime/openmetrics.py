"""OpenMetrics text with timestamps, as `promtool tsdb create-blocks-from openmetrics` takes it."""

import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import TextIO

import numpy as np

from planner.errors import InputError
from planner.ir.selection import NAME_LABEL, quote
from planner.ir.time import SECOND
from planner.runtime.labels import (
    NUMBER,
    Labels,
    format_float,
    format_labels,
    format_time,
    label_set,
    value_of,
    without,
)
from planner.runtime.samples import Samples

_METRIC = r"[a-zA-Z_:][a-zA-Z0-9_:]*"
_NAME = r"[a-zA-Z_][a-zA-Z0-9_]*"
_STRING = r'"(?:[^"\\]|\\.)*+"'
_SERIES = re.compile(rf'({_METRIC})?(?:\{{((?:[^"}}]|{_STRING})*+)\}})?')
_LABEL = re.compile(rf"\s*(?:({_NAME}|{_STRING})\s*=\s*)?({_STRING})\s*(?:,\s*|$)")
_ESCAPE = re.compile(r'\\([\\"n])')
_NATIVE = re.compile(r"\{.*\b(?:count|sum|schema)\s*:")

_LAST_SECOND = 253_402_300_800
"""The year 10000. A time in milliseconds, read as seconds, lies beyond it."""


def read_openmetrics(path: Path) -> Samples:
    """Read a file line by line. Series may come in any order, and may be interleaved."""
    try:
        with path.open("rb") as lines:
            return _read(lines, str(path))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", str(path)) from None


def read_files(paths: Sequence[Path]) -> Samples:
    """Several files as one data set. They may come in any order, and may share series."""
    parts = [read_openmetrics(path) for path in paths]
    if len(parts) == 1:
        return parts[0]
    joined = Samples.join(parts)
    series = np.repeat(np.arange(len(joined.labels)), np.diff(joined.offsets))
    order = np.lexsort((joined.times, series))
    times = joined.times[order]
    if len(repeats := np.flatnonzero((np.diff(times) == 0) & (np.diff(series) == 0))):
        labels, time = joined.labels[series[repeats[0]]], int(times[repeats[0]])
        first, second, *_ = (
            str(path)
            for path, part in zip(paths, parts, strict=True)
            if labels in part.between(time - 1, time).labels
        )
        raise InputError(_duplicate(labels, time, f"in {first}"), second)
    return replace(joined, times=times, values=joined.values[order])


def _read(lines: Iterable[bytes], file: str) -> Samples:
    reader, number, ended = _Reader(), 0, False
    for number, raw in enumerate(lines, 1):
        try:
            line = raw.decode().removeprefix("\ufeff").strip()
            if number == 1 and "\r" in line and not raw.endswith(b"\n"):
                raise InputError("lines end in a bare carriage return; save it with LF or CRLF")
            if line and ended:
                raise InputError("there is more after # EOF; keep only the last # EOF")
            if line.startswith("#"):
                ended = line.split() == ["#", "EOF"]
            elif line:
                reader.add(line, number)
        except UnicodeDecodeError:
            raise InputError("this is not UTF-8 text; save it as UTF-8", file, number) from None
        except InputError as error:
            raise InputError(error.cause, file, number) from None
    if not ended:
        cause = "the last line is not # EOF, so the file may be cut short; if it is whole, add it"
        raise InputError(cause, file, number or None)
    return reader.samples()


class _Reader:
    def __init__(self) -> None:
        self.rows: dict[Labels, int] = {}
        self.spellings: dict[str, int] = {}
        self.newest: dict[int, tuple[int, int]] = {}
        """The time and the line of each series' last sample."""
        self.series, self.times, self.values = array("q"), array("q"), array("d")

    def add(self, line: str, number: int) -> None:
        # Most lines are a series that has been seen before, a value and a time.
        spelling, *fields = line.rsplit(None, 2)
        row = self.spellings.get(spelling)
        if row is None or len(fields) != 2 or fields[0].startswith("{"):
            row, fields = self._split(line)
        value, time = _value(fields[0]), read_time(fields[1])
        if (newest := self.newest.get(row)) and time <= newest[0]:
            raise InputError(_out_of_order(list(self.rows)[row], time, *newest))
        self.newest[row] = time, number
        self.series.append(row)
        self.times.append(time)
        self.values.append(value)

    def _split(self, line: str) -> tuple[int, list[str]]:
        found = _SERIES.match(line)
        assert found, "every part of the pattern is optional"
        spelling, rest = found[0], line[found.end() :]
        if _NATIVE.match(rest.lstrip()):
            raise InputError("native histograms are not supported; use classic _bucket series")
        if not spelling or rest[:1].strip() or rest.lstrip().startswith("{"):
            raise _malformed(line)
        if spelling not in self.spellings:
            labels = _labels(found[1], found[2] or "")
            self.spellings[spelling] = self.rows.setdefault(labels, len(self.rows))
        sample, has_exemplar, exemplar = rest.partition("#")
        fields = sample.split()
        if len(fields) == 1:
            raise InputError("the sample has no timestamp; add Unix seconds after its value")
        if len(fields) != 2 or (has_exemplar and not exemplar.lstrip().startswith("{")):
            raise _malformed(line)
        return self.spellings[spelling], fields

    def samples(self) -> Samples:
        columns = np.asarray(self.series), np.asarray(self.times), np.asarray(self.values)
        return Samples.gather(tuple(self.rows), *columns)


def _labels(metric: str | None, inside: str) -> Labels:
    labels, position = {NAME_LABEL: metric} if metric else {}, 0
    inside = inside.strip()
    while position < len(inside):
        if not (found := _LABEL.match(inside, position)):
            raise InputError(
                f'cannot read a label at {_shown(inside[position:])}; write name="value"'
            )
        name = _unquote(found[1]) if found[1] else NAME_LABEL
        if not name or name in labels:
            raise InputError(f"the label {quote(name)} is empty or given twice; name each once")
        labels[name], position = _unquote(found[2]), found.end()
    if not labels.get(NAME_LABEL):
        raise InputError("the sample has no metric name; put one before its labels")
    return label_set(labels)


def _unquote(text: str) -> str:
    if not text.startswith('"'):
        return text
    return _ESCAPE.sub(lambda escape: "\n" if escape[1] == "n" else escape[1], text[1:-1])


def _value(text: str) -> float:
    if not NUMBER.fullmatch(text):
        raise InputError(f"the value {_shown(text)} is not a number; write 1.5, 2e3, NaN or +Inf")
    return float(text)


def read_time(text: str) -> int:
    """Unix seconds, as milliseconds."""
    if not NUMBER.fullmatch(text):
        raise InputError(f"the timestamp {_shown(text)} is not a number; write Unix seconds")
    if not abs(seconds := float(text)) < _LAST_SECOND:
        cause = f"the timestamp {_shown(text)} is out of range; write seconds, not milliseconds"
        raise InputError(cause)
    return int(Decimal(text) * SECOND) if seconds else 0


def _out_of_order(labels: Labels, time: int, newest: int, line: int) -> str:
    if time == newest:
        return _duplicate(labels, time, f"on line {line}")
    sample = _sample(labels, time)
    return f"out-of-order sample: {sample} is older than line {line}; sort each series by time"


def _duplicate(labels: Labels, time: int, where: str) -> str:
    sample = _sample(labels, time)
    return f"duplicate sample: {sample} is also {where}; keep one for each millisecond"


def _sample(labels: Labels, time: int) -> str:
    return f"{format_labels(labels)} at {format_time(time)}"


def _malformed(line: str) -> InputError:
    return InputError(f'cannot read {_shown(line)}; write name{{label="value"}} value timestamp')


def _shown(text: str) -> str:
    return repr(text if len(text) <= 80 else f"{text[:80]}…")


def write_openmetrics(samples: Samples, file: TextIO) -> None:
    """Write series by series. The file must be UTF-8, and must not translate newlines."""
    if samples.stale.any():
        raise ValueError("OpenMetrics cannot hold a staleness marker")
    names = [value_of(labels, NAME_LABEL) for labels in samples.labels]
    if not all(names):
        raise ValueError("OpenMetrics cannot hold a series with no name")
    for row in sorted(range(len(names)), key=names.__getitem__):
        series = _spell_series(names[row], without(samples.labels[row], (NAME_LABEL,)))
        own = slice(samples.offsets[row], samples.offsets[row + 1])
        file.writelines(
            f"{series} {format_float(value)} {_spell_time(time)}\n"
            for time, value in zip(
                samples.times[own].tolist(), samples.values[own].tolist(), strict=True
            )
        )
    file.write("# EOF\n")


def _spell_series(metric: str, labels: Labels) -> str:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n") + '"'

    parts = [
        f"{name if re.fullmatch(_NAME, name) else quoted(name)}={quoted(value)}"
        for name, value in labels
    ]
    if not re.fullmatch(_METRIC, metric):
        metric, parts = "", [quoted(metric), *parts]
    return f"{metric}{{{','.join(parts)}}}" if parts else metric


def _spell_time(time: int) -> str:
    """Prometheus multiplies a float by 1000 and truncates, which can lose a millisecond.

    >>> _spell_time(1002), _spell_time(1001)
    ('1.002', '1.0011')
    """
    text = f"{time / SECOND:.3f}"
    return text if int(float(text) * SECOND) == time else f"{text}1"
