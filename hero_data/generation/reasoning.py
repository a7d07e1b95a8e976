"""The tokens that a reasoning model needs in addition to the budget for its text."""

import asyncio
import math
import re
from contextlib import suppress

from hero_data.engine.client import PROBE_PROMPT, Client, UnattributedError
from hero_data.engine.protocol import Completion
from hero_data.text.unwrapping.chat_template import extract_assistant_turn

MIN_ALLOWANCE, MAX_ALLOWANCE = 1024, 16384
MAX_EMPTY_BLOCK_LENGTH = 24  # in characters, of `<think></think>` with its line breaks
_START_TAG, _END_TAG = re.compile(r"<(?:\w+:)?think>"), re.compile(r"</(?:\w+:)?think>")


class ReasoningAllowance:
    """Starts at 0, and grows whenever reasoning causes a response to reach its token limit."""

    def __init__(self, client: Client, token_count: int) -> None:
        self.token_count = token_count
        self._client, self._probe_lock = client, asyncio.Lock()
        self._starts_in_reasoning: bool | None = None

    async def count_reasoning_tokens(self, completion: Completion, prompt: str, max_tokens: int) -> int:
        """Return how many of the `max_tokens` of the truncated `completion` are reasoning."""
        text = completion.text
        if completion.reasoning_tokens or not text:
            return completion.reasoning_tokens
        if (length := _measure_inline_reasoning(text, prompt)) > MAX_EMPTY_BLOCK_LENGTH:
            return max_tokens * length // len(text)
        return max_tokens if not _END_TAG.search(text) and await self._has_start_tag_in_template() else 0

    def increase_allowance(self, reasoning_tokens: int) -> None:
        self.token_count = min(MAX_ALLOWANCE, max(self.token_count, MIN_ALLOWANCE, 2 * reasoning_tokens))

    async def _has_start_tag_in_template(self) -> bool:
        """If the chat template ends with `<think>`, truncated reasoning has no tag and resembles text."""
        async with self._probe_lock:
            if self._starts_in_reasoning is None:
                self._starts_in_reasoning = False
                max_tokens = min(MIN_ALLOWANCE, (self._client.server_info.context_tokens or 2**16) // 2)
                with suppress(UnattributedError):
                    text = (await self._client.get_completion(PROBE_PROMPT, max_tokens, math.inf)).text
                    self._starts_in_reasoning = bool(_END_TAG.search(text)) and not _START_TAG.search(text)
        return self._starts_in_reasoning


def _measure_inline_reasoning(text: str, prompt: str) -> int:
    """Return the number of characters in `text` before the assistant's turn."""
    if not (prefix := extract_assistant_turn(text, prompt).strip()[:64]):
        return len(text)
    return 0 if text.lstrip().startswith(prefix) else max(0, text.rfind(prefix))
