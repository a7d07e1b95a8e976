"""The limit of `build --max-tokens`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from hero_data.errors import Incomplete


@dataclass
class Charge:
    token_count: int


class TokenLimit:
    """A request reserves its worst case before it is sent, so that no paid response is cancelled."""

    def __init__(self, max_tokens: int, used_tokens: int) -> None:
        self.used_tokens, self._max_tokens, self._reserved_tokens = used_tokens, max_tokens, 0
        self._release_event = asyncio.Event()
        self._error: Incomplete | None = None

    @asynccontextmanager
    async def reserve_tokens(self, token_count: int) -> AsyncIterator[Charge]:
        """Yield a charge of `token_count`, to be set to the actual usage. Raise `Incomplete` at the limit."""
        while self._error or self.used_tokens + self._reserved_tokens + token_count > self._max_tokens:
            if not self._reserved_tokens:
                self._error = self._error or Incomplete(
                    f"it used {self.used_tokens:,} tokens, and the next request may need {token_count:,}, "
                    f"which would exceed --max-tokens {self._max_tokens:,}."
                )
                raise self._error
            self._release_event.clear()
            await self._release_event.wait()
        self._reserved_tokens += token_count
        charge = Charge(token_count)
        try:
            yield charge
        finally:
            self._reserved_tokens -= token_count
            self.used_tokens += charge.token_count
            self._release_event.set()
