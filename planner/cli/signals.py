"""Ctrl-C, SIGTERM and SIGHUP. Each unwinds the stack, so that temporary files are removed."""

import signal
import sys
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from types import FrameType
from typing import Any, TypeVar

T = TypeVar("T")
Handler = Callable[[int, FrameType | None], object] | signal.Handlers

_ENDS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
STOPS = [signal.SIGINT, *_ENDS]


def on_stop(handler: Handler, numbers: Iterable[int] = STOPS) -> None:
    """A signal that is being ignored, as under `nohup`, stays so."""
    for number in numbers:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, handler)


def interrupt(number: int, frame: FrameType | None) -> None:
    on_stop(signal.SIG_IGN)  # A second signal must not cut the cleaning up short.
    raise KeyboardInterrupt


@contextmanager
def unwinding_on_stop() -> Iterator[None]:
    """The exit status is then what a shell gives a command that the signal killed."""
    received: list[int] = []

    def stop(number: int, frame: FrameType | None) -> None:
        received.append(number)
        interrupt(number, frame)

    try:
        with handled(stop, STOPS):
            yield
    finally:
        # A library may have turned the interrupt into an error of its own.
        if received:
            on_stop(signal.SIG_IGN)
            sys.exit(128 + received[0])


def stopping_at_once() -> AbstractContextManager[None]:
    """For work with nothing to clean up. A handler would wait until the solver returns."""
    return handled(signal.SIG_DFL, _ENDS)


def run_requests(requests: Coroutine[Any, Any, T]) -> T:
    """For work with nothing to clean up. asyncio stops its tasks in order only under Python's own
    handler; ours would raise within whichever task was running."""
    import asyncio

    with stopping_at_once(), handled(signal.default_int_handler, [signal.SIGINT]):
        return asyncio.run(requests)


@contextmanager
def handled(handler: Handler, numbers: Sequence[int]) -> Iterator[None]:
    before = {number: signal.getsignal(number) for number in numbers}
    on_stop(handler, numbers)
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier or signal.SIG_DFL)
