"""Statistics of how often each value occurs."""

from enum import StrEnum


class Frequency(StrEnum):
    """A statistic of how often each value occurs."""

    DISTINCT = "distinct"
    L2 = "l2"  # the root of the sum of the squared counts
    ENTROPY = "entropy"  # in bits
