"""One piece of work for all who ask for the same thing at once."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Flights(Generic[T]):
    """Work that has begun may have missed a sample that a later client has seen. So those who come
    meanwhile wait, and share the next, unless the answer cannot change."""

    def __init__(self) -> None:
        self._begun: dict[Hashable, asyncio.Task[T]] = {}
        self._next: dict[Hashable, asyncio.Task[T]] = {}

    @property
    def tasks(self) -> list[asyncio.Task[T]]:
        return [*self._begun.values(), *self._next.values()]

    async def share(
        self, key: Hashable, work: Callable[[], Awaitable[T]], *, unchanging: bool
    ) -> T:
        task = (self._begun.get(key) if unchanging else None) or self._next.get(key)
        if task is None:
            task = self._next[key] = asyncio.create_task(self._in_turn(key, work))
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(task)

    async def _in_turn(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        if earlier := self._begun.get(key):
            await asyncio.wait([earlier])
        self._begun[key] = self._next.pop(key)
        try:
            return await work()
        finally:
            del self._begun[key]
