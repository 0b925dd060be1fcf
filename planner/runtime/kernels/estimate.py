"""Statistics, read from sketches."""

import numpy as np

from planner import operators as op
from planner.analysis.statistics import frequency_of, quantile_of
from planner.functions.definition import Quantile
from planner.runtime.kernels.finalize import named_for, unreadable
from planner.runtime.kernels.frequencies import read_frequency
from planner.runtime.kernels.quantiles import read_quantile
from planner.runtime.values import States, Vector
from planner.sketches import FAMILIES
from planner.sketches.frequencies import Frequencies, GroupedSketch
from planner.sketches.quantiles import Quantiles


def estimate(statistic: op.Statistic, states: States) -> Vector:
    state, phi, frequency = states.state, quantile_of(statistic), frequency_of(statistic)
    if isinstance(state, Quantiles) and phi is not None:
        assert not isinstance(statistic, op.Latest)
        rank = statistic.definition.statistic
        assert isinstance(rank, Quantile)
        values = read_quantile(
            rank, np.full(len(state.count), phi), state.count, state.order_statistics
        )
        vector = Vector.scatter(states.times, states.labels, states.present, values)
    elif isinstance(state, Frequencies) and FAMILIES[state.size.family].answers(statistic):
        assert frequency is not None
        grouped = issubclass(FAMILIES[state.size.family].sketch, GroupedSketch)
        vector = read_frequency(frequency, states, state, grouped=grouped)
    else:
        raise unreadable(statistic, state)
    return named_for(statistic, vector.where(vector.present))
