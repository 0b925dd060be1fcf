"""Numbered jobs, done in forked processes that end with their parent, however that ends."""

import gc
import os
import signal
from collections.abc import Callable, Generator
from contextlib import suppress
from math import inf
from multiprocessing import get_context, parent_process
from multiprocessing.connection import Connection, wait
from threading import Thread
from typing import Any, TypeVar

from planner.optimizer.budget import Budget

T = TypeVar("T")

_TICKET_BYTES = 8
_STOPS = (signal.SIGINT, signal.SIGTERM)


def in_processes(
    do: Callable[[int], T], count: int, processes: int, budget: Budget
) -> Generator[tuple[int, T], None, None]:
    """Each job's number and result, as they come, until the deadline. Jobs start in order.

    A job that raises, or whose process dies, gives nothing. Close the generator to end them all.
    """
    context, tickets = get_context("fork"), os.pipe()
    os.write(tickets[1], bytes(_TICKET_BYTES))
    workers, open_ends = [], list[Any]()
    gc.freeze()  # A collection would write to every page that the processes share.
    try:
        for _ in range(min(processes, count)):
            results, sender = context.Pipe(duplex=False)
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
            try:
                worker = context.Process(target=_work, args=(do, count, tickets, sender))
                worker.start()
                workers.append(worker)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            sender.close()
            open_ends.append(results)
        while open_ends and (seconds := budget.seconds):
            ready: list[Any] = wait(open_ends, None if seconds == inf else min(seconds, 3600))
            for results in ready:
                try:
                    yield results.recv()
                except (EOFError, OSError):
                    open_ends.remove(results)
    finally:
        for worker in workers:
            worker.kill()
        for worker in workers:
            worker.join()
        for end in tickets:
            os.close(end)
        gc.unfreeze()


def _work(
    do: Callable[[int], object], count: int, tickets: tuple[int, int], sender: Connection
) -> None:
    """Stopping signals stay blocked: the parent takes them, and then ends its workers."""
    Thread(target=_end_with_parent, daemon=True).start()
    with suppress(Exception):
        while True:
            # The pipe holds one ticket, the next job's number, so it is both counter and lock.
            number = int.from_bytes(os.read(tickets[0], _TICKET_BYTES))
            os.write(tickets[1], (number + 1).to_bytes(_TICKET_BYTES))
            if number >= count:
                break
            sender.send((number, do(number)))
    os._exit(0)


def _end_with_parent() -> None:
    parent = parent_process()
    assert parent
    parent.join()
    os._exit(0)
