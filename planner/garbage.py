"""Planning makes millions of small objects and few cycles, so there is little to collect."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_less_often() -> None:
    gc.set_threshold(500_000, 20, 20)


@contextmanager
def collecting_less_often() -> Iterator[None]:
    """For a process that is not ours, such as pytest's."""
    usual = gc.get_threshold()
    collect_less_often()
    try:
        yield
    finally:
        gc.set_threshold(*usual)
