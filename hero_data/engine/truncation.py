"""Detecting, from `usage.prompt_tokens`, that a server has truncated a prompt without an error."""

import asyncio
import math

from hero_data.engine.client import PROBE_PROMPT, PROBE_TOKENS, Client
from hero_data.engine.protocol import Completion

MIN_PLAUSIBLE_TOKENS = 17  # A smaller count is a placeholder: no server has so short a context.
MIN_TOKEN_RATIO = 0.95
# A truncated prompt is as long as the context, or half as long. Context lengths are multiples of this.
CONTEXT_MULTIPLE, CONTEXT_TOLERANCE = 256, 4
MAX_PREFIX_TOKENS = 32


class TruncationDetector:
    """Our token count is only an estimate, so a probe confirms each suspicion."""

    def __init__(self, client: Client) -> None:
        self._client, self._lock = client, asyncio.Lock()
        self._max_intact_estimate = self._max_intact_count = 0

    async def is_truncated(
        self, prompt: str, system: str | None, estimated_tokens: int, completion: Completion
    ) -> bool:
        server, token_count = self._client.server_info, completion.input_tokens
        if token_count < MIN_PLAUSIBLE_TOKENS:
            return False
        # When the response fills the context, Ollama discards the start of the prompt and continues.
        if server.context_tokens and token_count + completion.output_tokens > server.context_tokens:
            return True
        is_round = (token_count + CONTEXT_TOLERANCE) % CONTEXT_MULTIPLE <= 2 * CONTEXT_TOLERANCE
        if token_count >= MIN_TOKEN_RATIO * estimated_tokens and not is_round:
            return False
        async with self._lock:
            if estimated_tokens <= self._max_intact_estimate and token_count <= self._max_intact_count:
                return False
            # A prefix adds its few tokens to the count of an intact prompt, and none to a truncated one.
            probe = await self._client.get_completion(
                f"{PROBE_PROMPT}\n\n{prompt}", PROBE_TOKENS, math.inf, system
            )
            if probe.input_tokens and not 0 < probe.input_tokens - token_count <= MAX_PREFIX_TOKENS:
                return True
            self._max_intact_estimate = max(self._max_intact_estimate, estimated_tokens)
            self._max_intact_count = max(self._max_intact_count, token_count)
        return False
