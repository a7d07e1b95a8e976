"""A semaphore that wakes the waiter with the highest priority first."""

import asyncio
import heapq
import itertools
import math
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager


class PrioritySemaphore:
    def __init__(self, permit_count: int) -> None:
        self._permit_count = self._available_count = permit_count
        self._waiters: list[tuple[float, int, asyncio.Future[None]]] = []
        self._sequence_numbers = itertools.count()
        self._exclusive_lock = asyncio.Lock()

    @asynccontextmanager
    async def acquire_permit(self, priority: float) -> AsyncIterator[None]:
        waiter = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiters, (-priority, next(self._sequence_numbers), waiter))
        self._assign_permits()
        try:
            await waiter
            yield
        finally:
            if waiter.done() and not waiter.cancelled():
                self._available_count += 1
                # Deferred, so that a request that depends on this response can be queued first.
                asyncio.get_running_loop().call_soon(self._assign_permits)

    @asynccontextmanager
    async def acquire_all_permits(self) -> AsyncIterator[None]:
        async with self._exclusive_lock, AsyncExitStack() as stack:
            for _ in range(self._permit_count):
                await stack.enter_async_context(self.acquire_permit(math.inf))
            yield

    def _assign_permits(self) -> None:
        while self._available_count and self._waiters:
            *_, waiter = heapq.heappop(self._waiters)
            if not waiter.cancelled():
                self._available_count -= 1
                waiter.set_result(None)
