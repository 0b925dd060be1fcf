"""Samples read back as themselves from each text format, and answers from their JSON."""

import gzip
import io
import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np

from fuzz.relations.comparison import refuted
from fuzz.relations.relation import HOLDS, Outcome, Relation
from fuzz.relations.running import Rehearsal
from fuzz.relations.trial import Trial
from planner.checking.answers.alignment import flat
from planner.data.openmetrics import read_files, write_openmetrics
from planner.data.responses import spell_answers
from planner.errors import InputError
from planner.ir.time import SECOND
from planner.runtime.engine import run_baseline
from planner.runtime.labels import Labels, updated
from planner.runtime.samples import Samples
from planner.runtime.timeline import evaluation_frame
from planner.runtime.values import Scalar, Vector

_Point = tuple[Labels, int, str]
_AWKWARD: Sequence[dict[str, str]] = (
    {},
    {"path": 'C:\\new "x", {y} # z\n'},
    {"a.b": "é☃"},
    {"__name__": "disk.free"},
)
_quoted = partial(json.dumps, ensure_ascii=False)
_DAMAGE = (
    *("x 1", "x one 1", "x 1 one", "x{a=b} 1 1", 'x{a="1",a="2"} 1 1', '{a="1"} 1 1', "x 1 1e20"),
    *("x 1 2 3", "x {count:1,sum:2} 1", "x 1 2\nx 1 2", "x 1 2\nx 1 1", "# EOF\nx 1 1", "x{ 1 1"),
    *("x 1 1 # y", "x\udcff 1 1", "x 1 50000000000"),
)


def _check(trial: Trial) -> Outcome | None:
    chance = trial.chance()
    if not (queries := [query for query in trial.workload.queries if not query.sql]):
        return None
    workload = replace(trial.workload, queries=(query := chance.choice(queries),))
    data = Rehearsal(workload, trial.case.data, evaluations=1)
    with TemporaryDirectory() as folder:
        if len(data.samples.times) and (fault := _in_files(data.samples, Path(folder), chance)):
            return refuted(trial, "samples do not read back", fault)

    from planner.checking.servers.replies import result_of

    (answer, *_) = run_baseline(workload, data.samples, data.start, data.end)
    (line,) = spell_answers(workload, [answer])
    reply = json.loads(line)
    read = result_of(reply, query.expr.type, evaluation_frame(query.schedule, answer.time))
    same = type(read) is type(answer.result) and round(reply["time"] * SECOND) == answer.time
    if isinstance(read, Scalar | Vector | Samples) and isinstance(answer.result, type(read)):
        same = same and sorted(_points(flat(read))) == sorted(_points(flat(answer.result)))
    return HOLDS if same else refuted(trial, "an answer does not read back", line)


def _in_files(samples: Samples, folder: Path, chance: Random) -> str | None:
    filled = np.flatnonzero(samples.counts).tolist()
    chosen = chance.sample(filled, min(3, len(filled)))
    samples = samples.only(np.isin(range(len(samples.labels)), chosen))
    labels = (
        updated(own, {**chance.choice(_AWKWARD), "n": str(n)})
        for n, own in enumerate(samples.labels)
    )
    samples = replace(samples, labels=tuple(labels))
    points = [
        (own, time, "nan" if stale else value)
        for (own, time, value), stale in zip(_points(samples), samples.stale, strict=True)
    ]
    # The older format's times are milliseconds only from 1973 on.
    style = chance.choice(
        ("ours", "openmetrics", "dump", "older")[: 3 + (samples.times.min() > 1e11)]
    )
    if style == "ours":
        write_openmetrics(samples := samples.without_markers(), file := io.StringIO(newline=""))
        points, texts = _points(samples), [file.getvalue()]
    else:
        by_time, cut = sorted(points, key=lambda point: point[1]), chance.choice((1, 2))
        texts = [_written(by_time[n::cut], style, chance) for n in range(min(cut, len(points)))]

    def read(contents: Sequence[str]) -> Samples:
        paths = [folder / f"{n}.om" for n in range(len(contents))]
        for path, text in zip(paths, contents, strict=True):
            encoded = text.encode(errors="surrogateescape")
            path.write_bytes(gzip.compress(encoded, 1) if chance.random() < 0.3 else encoded)
        return read_files(paths, lambda _, dumped: dumped)

    found = read(texts)
    if sorted(_points(found)) != sorted(points):
        return f"In the format {style}, these differ: {set(_points(found)) ^ set(points)}"
    if (found.stale != (np.isnan(found.values) & (style == "dump"))).any():
        return f"In the format {style}, staleness markers are not the dump's NaNs."
    damage = chance.choice(_DAMAGE)
    damaged = chance.choice(([f"{damage}\n{texts[0]}"], [texts[0], texts[0]]))
    try:
        read(damaged)
    except InputError:
        return None
    return f"These files are taken: {[text[:200] for text in damaged]}" if points else None


def _written(points: Sequence[_Point], style: str, chance: Random) -> str:
    """By a writer that is not the planner's, with the series interleaved."""
    lines = [] if style == "dump" else ["# HELP x Some help.", "# TYPE x gauge"]
    for labels, time, value in points:
        pairs = dict(labels)
        bare = style != "dump" and pairs["__name__"].isidentifier()
        name = pairs.pop("__name__") if bare else ""
        inside = (", " if style == "dump" else ",").join(
            (key if key.isidentifier() else _quoted(key)) + "=" + _quoted(text)
            for key, text in pairs.items()
        )
        # Only a dump has the name as a label. The others quote one that cannot stand bare.
        inside = inside if style == "dump" else inside.replace("__name__=", "")
        if style == "openmetrics":
            exemplar = ' # {trace="a"} 1 2' * (chance.random() < 0.1)
            lines.append(f"{name}{{{inside}}} {value} {time / SECOND}{exemplar}")
        else:
            lines.append(f"{name}{{{inside}}} {value} {time}")
    lines += ["# EOF"] * (style == "openmetrics")
    return chance.choice(("", "\ufeff")) + chance.choice(("\n", "\r\n")).join([*lines, ""])


def _points(samples: Samples) -> list[_Point]:
    rows = np.repeat(np.arange(len(samples.labels)), samples.counts).tolist()
    columns = zip(rows, samples.times.tolist(), samples.values.tolist(), strict=True)
    return [(samples.labels[row], time, repr(value)) for row, time, value in columns]


DATA_READS_BACK = Relation(
    "data-reads-back",
    "Samples read back as themselves from each text format, and answers from their JSON.",
    _check,
    searches=False,
)
