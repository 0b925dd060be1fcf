"""Every function, by name and by the types of its arguments."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planner import operators as op
from planner.analysis.chains import LE_BUCKETS
from planner.errors import InvariantError
from planner.ir.time import SECOND
from planner.runtime.frame import Frame
from planner.runtime.kernels import histograms, instant, label_functions
from planner.runtime.kernels.info import info
from planner.runtime.kernels.over_time import over_time
from planner.runtime.kernels.relabel import drop_name
from planner.runtime.kernels.vmrange import le_buckets
from planner.runtime.values import Matrix, Scalar, Text, Value, Vector

_NOTHING_FOR_FLOATS = frozenset(
    {
        "histogram_avg",
        "histogram_count",
        "histogram_stddev",
        "histogram_stdvar",
        "histogram_sum",
        "start_timestamp",
    }
)
"""These read native histograms or start timestamps, and a float sample has neither."""


def call(function: op.Function, arguments: Sequence[Value], frame: Frame) -> Scalar | Vector:
    name, times = function.name, frame.times
    numbers = [each.values for each in arguments if isinstance(each, Scalar)]
    texts = [each.value for each in arguments if isinstance(each, Text)]
    match name, [each for each in arguments if not isinstance(each, Scalar | Text)]:
        case _, [Matrix() as matrix]:
            return over_time(function, matrix, numbers, frame)
        case "vector", []:
            return instant.to_vector(Scalar(times, *numbers))
        case _, [] if name in instant.CALENDAR:
            return instant.to_vector(Scalar(times, instant.calendar(name, times / SECOND)))
        case _, [] if name in instant.ELEMENTWISE:
            return Scalar(times, instant.ELEMENTWISE[name](*numbers))
        case "time", []:
            return Scalar(times, times / SECOND)
        case _, [] if name in (constants := _constants(frame)):
            return Scalar(times, np.full(len(times), constants[name]))

        case _, [Vector() as vector] if name in instant.ELEMENTWISE:
            mapped = replace(vector, values=instant.ELEMENTWISE[name](vector.values, *numbers))
            if name == "clamp":
                mapped = mapped.where(~(numbers[1] < numbers[0]))
            return drop_name(mapped)
        case _, [Vector() as vector] if name in instant.CALENDAR:
            return drop_name(replace(vector, values=instant.calendar(name, vector.values)))
        case _, [Vector() as vector] if name in _NOTHING_FOR_FLOATS:
            return vector.where(~vector.present)
        case "timestamp", [Vector() as vector]:
            seconds = np.broadcast_to(times / SECOND, vector.values.shape)
            return drop_name(replace(vector, values=seconds))
        case "scalar", [Vector() as vector]:
            return instant.to_scalar(vector)
        case "absent", [Vector() as vector]:
            return instant.absent(times, vector.present, texts)

        case "label_replace", [Vector() as vector]:
            return label_functions.label_replace(vector, *texts)
        case "label_join", [Vector() as vector]:
            return label_functions.label_join(vector, *texts)
        case "info", [Vector() as vector, Vector() as infos]:
            return info(vector, infos, texts)
        case "sort" | "sort_desc", [Vector() as vector]:
            return label_functions.sort_by_value(vector, name.endswith("_desc"))
        case "sort_by_label" | "sort_by_label_desc", [Vector() as vector]:
            return label_functions.sort_by_label(vector, texts, name.endswith("_desc"))

        case _, [Vector() as vector] if name == LE_BUCKETS:
            return le_buckets(vector)
        case "histogram_quantile", [Vector() as vector]:
            return histograms.histogram_quantile(numbers[0], vector)
        case "histogram_quantiles", [Vector() as vector]:
            return histograms.histogram_quantiles(vector, texts[0], numbers)
        case "histogram_fraction", [Vector() as vector]:
            return histograms.histogram_fraction(numbers[0], numbers[1], vector)
        case _:
            raise InvariantError("runtime", f"{name} is not a function of these arguments")


def _constants(frame: Frame) -> dict[str, float]:
    return {
        "pi": math.pi,
        "start": frame.start / SECOND,
        "end": frame.end / SECOND,
        "step": frame.step / SECOND,
        "range": (frame.end - frame.start) / SECOND,
    }
