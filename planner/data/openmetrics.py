"""Samples as text: OpenMetrics, Prometheus's older format, and what `promtool tsdb dump` prints."""

import gzip
import re
import zlib
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import TextIO

import numpy as np

from planner.arrays import count_in
from planner.errors import InputError
from planner.frontend.promql.literals import unquote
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

_LAST_SECOND = 10**10
"""The year 2286."""
_MILLISECONDS = 10**11, 10**13
"""From 1973 to 2286. As seconds, these would lie after the year 5000."""
_MAX_LINE = 1 << 20
_GZIP = b"\x1f\x8b"

NanIsStale = Callable[[Labels, bool], bool]
"""Whether a series' NaNs are staleness markers, given whether they are in a dump, which prints
both alike. It may raise `InputError`."""


def _nan_is_value(labels: Labels, dumped: bool) -> bool:
    return False


def read_openmetrics(path: Path, nan_is_stale: NanIsStale = _nan_is_value) -> Samples:
    """Read a file line by line. Series may come in any order, and may be interleaved."""
    try:
        with path.open("rb") as file:
            source = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file
            return _read(iter(partial(source.readline, _MAX_LINE), b""), str(path), nan_is_stale)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"its gzip data is damaged or cut short: {error}", str(path)) from None
    except IsADirectoryError:
        cause = "this is a folder. For a Prometheus's data, give what `promtool tsdb dump` prints"
        raise InputError(cause, str(path)) from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", str(path)) from None


def read_files(paths: Sequence[Path], nan_is_stale: NanIsStale = _nan_is_value) -> Samples:
    """Several files as one data set. They may come in any order, and may share series."""
    parts = [read_openmetrics(path, nan_is_stale) for path in paths]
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
    return replace(joined, times=times, values=joined.values[order], stale=joined.stale[order])


def _read(lines: Iterable[bytes], file: str, nan_is_stale: NanIsStale) -> Samples:
    reader, number, ended = _Reader(), 0, False
    for number, raw in enumerate(lines, 1):
        try:
            line = raw.decode().removeprefix("\ufeff").strip()
            if number == 1 and "\r" in line and not raw.endswith(b"\n"):
                raise InputError("lines end in a bare carriage return; save it with LF or CRLF")
            if len(raw) == _MAX_LINE:
                raise InputError(f"the line is over the limit of {_MAX_LINE:,} bytes")
            if line and ended:
                raise InputError("there is more after # EOF; keep only the last # EOF")
            if line.startswith("#"):
                ended = line.split() == ["#", "EOF"]
            elif line:
                reader.add(line, number)
        except UnicodeDecodeError:
            cause = "this is not UTF-8 text; save it as UTF-8, plain or with gzip"
            raise InputError(cause, file, number) from None
        except InputError as error:
            raise InputError(error.cause, file, number) from None
    dumped = not ended and reader.dump_lines_only and bool(reader.rows)
    try:
        samples = reader.samples(dumped or _in_milliseconds(reader, ended, number))
        return _with_markers(samples, lambda labels: nan_is_stale(labels, dumped))
    except InputError as error:
        raise InputError(error.cause, file, error.line) from None


def _in_milliseconds(reader: "_Reader", ended: bool, last_line: int) -> bool:
    """OpenMetrics has seconds and ends in # EOF. Prometheus's older format has milliseconds."""
    written = np.abs(np.asarray(reader.times)) // SECOND
    seconds, milliseconds = written < _LAST_SECOND, written >= _MILLISECONDS[0]
    if len(written) and milliseconds.all():
        return True
    if not seconds.all():
        neither = ~seconds & ~milliseconds
        odd = int(neither.argmax() if neither.any() else (seconds != seconds[0]).argmax())
        units = "milliseconds, not seconds" if seconds[0] else "seconds, not milliseconds"
        cause = f"is in {units} as on line {reader.lines[0]}; use one unit in a file"
        if neither.any():
            cause = "is too large for Unix seconds and too small for milliseconds"
        shown = format_time(reader.times[odd])
        raise InputError(f"the timestamp {shown} {cause}", line=reader.lines[odd])
    if not ended:
        raise InputError(
            "the last line is not # EOF, so the file may be cut short; if it is whole, and its "
            "timestamps are in seconds, add it",
            line=last_line or None,
        )
    return False


def _with_markers(samples: Samples, is_stale: Callable[[Labels], bool]) -> Samples:
    nan = np.isnan(samples.values)
    counts = count_in(nan, samples.offsets[:-1], samples.offsets[1:]).tolist()
    marked = [bool(n) and is_stale(own) for own, n in zip(samples.labels, counts, strict=True)]
    return replace(samples, stale=nan & np.repeat(np.array(marked, dtype=bool), samples.counts))


class _Reader:
    """It takes timestamps for seconds, since their unit is known only at the end of the file."""

    def __init__(self) -> None:
        self.rows: dict[Labels, int] = {}
        self.spellings: dict[str, int] = {}
        self.newest: dict[int, tuple[int, int]] = {}
        """The time and the line of each series' last sample."""
        self.series, self.times, self.values = array("q"), array("q"), array("d")
        self.lines = array("q")
        self.dump_lines_only = True

    def add(self, line: str, number: int) -> None:
        # Most lines are a series that has been seen before, a value and a time.
        spelling, *fields = line.rsplit(None, 2)
        row = self.spellings.get(spelling)
        if row is None or len(fields) != 2 or fields[0].startswith("{"):
            row, fields = self._split(line)
        value, time = _value(fields[0]), _thousandths(fields[1], _MILLISECONDS[1])
        if (newest := self.newest.get(row)) and time <= newest[0]:
            raise InputError(_out_of_order(list(self.rows)[row], time, *newest))
        self.newest[row] = time, number
        self.series.append(row)
        self.times.append(time)
        self.values.append(value)
        self.lines.append(number)

    def _split(self, line: str) -> tuple[int, list[str]]:
        found = _SERIES.match(line)
        assert found, "every part of the pattern is optional"
        spelling, rest = found[0], line[found.end() :]
        if _NATIVE.match(rest.lstrip()):
            raise InputError("native histograms are not supported; use classic _bucket series")
        if not spelling or rest[:1].strip() or rest.lstrip().startswith("{"):
            raise _malformed(line)
        if spelling not in self.spellings:
            dumped = not found[1] and f'{NAME_LABEL}="' in spelling
            self.dump_lines_only &= dumped
            labels = _labels(found[1], found[2] or "", unquote if dumped else _unquote)
            if not value_of(labels, NAME_LABEL):
                raise InputError("the sample has no metric name; put one before its labels")
            self.spellings[spelling] = self.rows.setdefault(labels, len(self.rows))
        sample, has_exemplar, exemplar = rest.partition("#")
        fields = sample.split()
        if len(fields) == 1:
            raise InputError("the sample has no timestamp; add Unix seconds after its value")
        if len(fields) != 2 or (has_exemplar and not exemplar.lstrip().startswith("{")):
            raise _malformed(line)
        return self.spellings[spelling], fields

    def samples(self, in_milliseconds: bool) -> Samples:
        times = np.asarray(self.times)
        if in_milliseconds and len(fractions := np.flatnonzero(times % SECOND)):
            shown = format_time(self.times[fractions[0]])
            cause = f"the timestamp {shown} is not in whole milliseconds; for seconds, end in # EOF"
            raise InputError(cause, line=self.lines[fractions[0]])
        times = times // SECOND if in_milliseconds else times
        return Samples.gather(
            tuple(self.rows), np.asarray(self.series), times, np.asarray(self.values)
        )


def _labels(metric: str | None, inside: str, unquoted: Callable[[str], str]) -> Labels:
    """A dump has Go's escapes, and the other formats have three of their own."""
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
        labels[name], position = unquoted(found[2]), found.end()
    return label_set(labels)


def read_labels(text: str) -> Labels:
    """A series as PromQL writes it, with or without a name.

    >>> read_labels('up{job="a"}'), read_labels("{}")
    ((('__name__', 'up'), ('job', 'a')), ())
    """
    if not (text.strip() and (found := _SERIES.fullmatch(text.strip()))):
        raise InputError(f'{_shown(text)} is not a series; write name{{label="value"}}')
    return _labels(found[1], found[2] or "", unquote)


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
    return _thousandths(text, _LAST_SECOND)


def _thousandths(text: str, limit: int) -> int:
    if not NUMBER.fullmatch(text):
        raise InputError(f"the timestamp {_shown(text)} is not a number; write Unix seconds")
    if not abs(seconds := float(text)) < limit:
        finer = "milliseconds" if limit == _LAST_SECOND else "micro- or nanoseconds"
        raise InputError(
            f"the timestamp {_shown(text)} is out of range; write seconds, not {finer}"
        )
    return int(Decimal(text) * SECOND) if seconds else 0


def _out_of_order(labels: Labels, time: int, newest: int, line: int) -> str:
    if time == newest:
        return _duplicate(labels, time, f"on line {line}")
    mixed = time < _LAST_SECOND * SECOND <= newest
    fix = "use seconds or milliseconds, not both" if mixed else "sort each series by time"
    return f"out-of-order sample: {_sample(labels, time)} is older than line {line}; {fix}"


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
