"""Hashes that are alike in every process, so that sketches merge wherever they were made."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Floats, Ints

Words: TypeAlias = NDArray[np.uint64]
Key: TypeAlias = tuple[tuple[str, str], ...]
"""The labels of a series or a group, in order of name."""

_STEP = 0x9E3779B97F4A7C15


def identities(values: Floats) -> Words:
    """A word for each value. All NaNs are one value, and so are 0 and -0.

    >>> len(set(identities(np.array([0.0, -0.0, np.nan, -np.nan, 1.0]))))
    3
    """
    return np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)


def mixed(words: Words, seed: int | Words = 0) -> Words:
    """SplitMix64's output function. For each seed it is one to one.

    >>> hex(mixed(np.zeros(1, dtype=np.uint64))[0])  # The published generator's first output.
    '0xe220a8397b1dcdaf'
    """
    words = words + (np.atleast_1d(seed).astype(np.uint64) + np.uint64(1)) * np.uint64(_STEP)
    words = (words ^ words >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ words >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return words ^ words >> np.uint64(31)


def digests(keys: Sequence[Key], count: int) -> Ints:
    """A row of independent numbers for each key: separate bits of one strong digest."""
    found = (blake2b(ascii(key).encode(), digest_size=8 * count).digest() for key in keys)
    return np.frombuffer(b"".join(found), "<i8").reshape(-1, count)
