"""All that is kept between requests, within a budget of bytes."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from planner.backends.serve.errors import DeclinedError, Reason
from planner.ir.time import MINUTE

ENTRY_BYTES = 1500
"""A key, and the Python objects around a value's arrays."""
_IN_USE = 2 * MINUTE
"""What was read this recently is not given up for something new. Otherwise a workload that does not
fit would fetch everything again and again, which costs more than to forward a part of it."""


class _Entry(NamedTuple):
    value: Any
    size: int
    used: int


class Cache:
    """It knows nothing of how old data is. Whoever keeps some notes when it was fetched."""

    def __init__(self, budget: int, clock: Callable[[], int]) -> None:
        self.budget, self.size, self._clock = budget, 0, clock
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    def get(self, key: Hashable) -> Any:
        if (entry := self._entries.pop(key, None)) is None:
            return None
        self._entries[key] = _Entry(entry.value, entry.size, self._clock())
        return entry.value

    def put(self, key: Hashable, value: object, size: int = 0) -> None:
        """Declines the request if there is no room. The key then has no value."""
        self.drop(key)
        size += ENTRY_BYTES
        while self.size + size > self.budget:
            if not self._drop_oldest(_IN_USE):
                raise DeclinedError(Reason.MEMORY)
        self._entries[key] = _Entry(value, size, self._clock())
        self.size += size

    def drop(self, key: Hashable) -> None:
        if entry := self._entries.pop(key, None):
            self.size -= entry.size

    def drop_idle(self, idle: int) -> None:
        while self._drop_oldest(idle):
            pass

    def lock(self, key: Hashable) -> asyncio.Lock:
        """To hold while fetching what belongs under the key, so that it is fetched once."""
        return self._locks.setdefault(key, asyncio.Lock())

    def _drop_oldest(self, idle: int) -> bool:
        for key, entry in self._entries.items():
            if self._clock() - entry.used >= idle:
                self.drop(key)
                return True
            break
        return False
