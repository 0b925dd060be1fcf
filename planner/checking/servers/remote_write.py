"""Samples as the body of a remote write: a Protocol Buffers message, framed as Snappy."""

from functools import cache
from itertools import pairwise

import numpy as np

from planner.runtime.samples import Samples

_STALE = 0x7FF0_0000_0000_0002
"""The one NaN that is a staleness marker."""
_LONG_LITERAL = b"\xfc"
"""Snappy's tag for bytes that are stored as they are, after four bytes of length."""


def write_request(samples: Samples) -> bytes:
    """Nothing is compressed, since it only crosses loopback."""
    bits = np.where(samples.stale, np.uint64(_STALE), samples.values.view(np.uint64))
    values, time_field = bits.astype("<u8").tobytes(), cache(_varint)
    points = [
        _field(2, b"\x09" + values[8 * n : 8 * n + 8] + b"\x10" + time_field(time % 2**64))
        for n, time in enumerate(samples.times.tolist())
    ]
    message = b"".join(
        _field(1, b"".join([*map(_label, labels), *points[lo:hi]]))
        for labels, (lo, hi) in zip(samples.labels, pairwise(samples.offsets.tolist()), strict=True)
    )
    literal = _LONG_LITERAL + (len(message) - 1).to_bytes(4, "little") if message else b""
    return _varint(len(message)) + literal + message


def _label(pair: tuple[str, str]) -> bytes:
    return _field(1, _field(1, pair[0].encode()) + _field(2, pair[1].encode()))


def _field(number: int, content: bytes) -> bytes:
    return bytes([number << 3 | 2]) + _varint(len(content)) + content


def _varint(number: int) -> bytes:
    r"""
    >>> _varint(1), _varint(300)
    (b'\x01', b'\xac\x02')
    """
    digits = bytearray()
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*digits, number])
