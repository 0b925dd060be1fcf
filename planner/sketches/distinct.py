"""The error bound that the families which only count distinct values share."""

from math import inf, log, sqrt


def reciprocal_error(
    terms: int, deviation: float, collision: float, failure_probability: float
) -> float:
    """The error of a count that is estimated as a constant over a mean of non-negative terms.

    Each term has the relative `deviation`, and no heavier tails than an exponential variable's. By
    Chernoff's bound the mean is then a share s = deviation × √(2 ln(2/δ) / terms) too low with
    probability at most δ/2, which makes the count s / (1 - s) too high. The other side is milder.
    Rounding the count adds half a unit, in at least as many as there are terms.

    A small count is exact unless two values hash alike, as any two do with probability `collision`.
    One such pair costs more than ε only among fewer than 1/ε values, which have 1/(2ε²) pairs.

    >>> round(reciprocal_error(10_000, 1, 0, 0.01), 4)  # s = √(2 × 5.298 / 10,000) = 0.03255
    0.0337
    >>> round(reciprocal_error(10_000, 1, 2e-4, 0.01), 4)  # √(2e-4 / 0.02)
    0.1
    """
    share = deviation * sqrt(2 * log(2 / failure_probability) / terms)
    sampling = share / (1 - share) + 0.5 / terms if share < 1 else inf
    return max(sampling, sqrt(collision / (2 * failure_probability)))
