"""Sends requests to one engine, with a token limit that fits each, and caches the responses."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

from hero_data.engine.client import SERVER_FAILURE, Client
from hero_data.engine.protocol import FINISH_REASONS, Completion
from hero_data.engine.semaphore import PrioritySemaphore
from hero_data.engine.truncation import TruncationDetector
from hero_data.generation.article_runner import SizedRequest
from hero_data.generation.reasoning import MAX_ALLOWANCE, ReasoningAllowance
from hero_data.generation.response_cache import FORMAT_VERSION, Response
from hero_data.generation.response_writer import ResponseWriter
from hero_data.generation.spending import Charge, TokenLimit
from hero_data.manifest.generator import Generator

# The parts of a prompt are tokenized separately, and the full prompt may have slightly more tokens.
PROMPT_MARGIN_TOKENS = 8
SERVER_CONTEXT_REMEDY = "increase the server's context length, and set `context` to that value"


class ContextTooSmallError(Exception):
    """A managed engine was sized for a model without reasoning, and must restart with a larger context."""


@dataclass
class Fetcher:
    generator: Generator
    client: Client
    writers: list[ResponseWriter]  # by job index
    samplings: list[dict[str, float]] | None  # by job index; None unless each request sets its sampling
    reasoning: ReasoningAllowance
    truncation: TruncationDetector
    is_context_extensible: bool
    token_limit: TokenLimit | None
    start_time: float = field(default_factory=time.time)
    # Failures that the server may have caused. They are cached only if the run completes.
    pending_failures: list[tuple[int, Response]] = field(default_factory=list)

    async def fetch_response(self, job_index: int, request: SizedRequest) -> Response:
        sampling = {} if self.samplings is None else self.samplings[job_index] | request.sampling
        completion, max_tokens, allowance = await self._fetch_with_allowance(
            request._replace(sampling=sampling)
        )
        server = self.client.server_info
        response = Response(
            key=request.key,
            source_id=request.source_id,
            task=request.task,
            attempt=request.attempt,
            text=completion.text,
            finish=completion.finish,
            input_tokens=completion.input_tokens,
            output_tokens=completion.output_tokens,
            budget=request.budget,
            max_tokens=max_tokens,
            context=self.generator.context,
            timeout=self.generator.timeout,
            engine=server.engine,
            commit=server.commit,
            sampling=server.sampling and server.sampling | sampling,
            run_started=self.start_time,
            arrived=time.time(),
            model=completion.model,
            reasoning_allowance=allowance,
            reasoning_tokens=completion.reasoning_tokens,
            format_version=FORMAT_VERSION,
        )
        if response.finish == SERVER_FAILURE:
            self.pending_failures.append((job_index, response))
        else:
            self.writers[job_index].append_response(response)
        return response

    def cache_pending_failures(self) -> None:
        for job_index, response in self.pending_failures:
            self.writers[job_index].append_response(response)

    async def _fetch_with_allowance(self, request: SizedRequest) -> tuple[Completion, int, int]:
        """Repeat `request` with a larger allowance while reasoning leaves too few tokens for its text.

        Return the completion, its token limit and its allowance.
        """
        budget = request.budget
        while True:
            allowance = self.reasoning.token_count
            max_tokens = budget + allowance
            if context := self.client.server_info.context_tokens:
                max_tokens = min(max_tokens, context - request.prompt_tokens - PROMPT_MARGIN_TOKENS)
            async with self._reserve_tokens(request, max_tokens) as charge:
                completion = await self._fetch_completion(request, max_tokens)
                # A server that reports no usage is charged the worst case.
                if completion.output_tokens or completion.finish not in FINISH_REASONS:
                    charge.token_count = completion.input_tokens + completion.output_tokens
                if completion.finish != "length":
                    break
                reasoning_tokens = await self.reasoning.count_reasoning_tokens(
                    completion, request.prompt, max_tokens
                )
            if reasoning_tokens <= max(0, max_tokens - budget + self.generator.reasoning_tokens):
                break
            self.reasoning.increase_allowance(max(reasoning_tokens, allowance))
            is_context_full = max_tokens < budget + allowance
            if is_context_full and self.is_context_extensible:
                raise ContextTooSmallError
            if is_context_full or allowance == MAX_ALLOWANCE:
                if reasoning_tokens >= max_tokens:
                    detail = f"reasoning consumed all {max_tokens:,} tokens"
                    completion = replace(completion, text=detail, finish="cut_off")
                break
        return completion, max_tokens, allowance

    @asynccontextmanager
    async def _reserve_tokens(self, request: SizedRequest, max_tokens: int) -> AsyncIterator[Charge]:
        if self.token_limit is None:
            yield Charge(0)
            return
        token_count = request.prompt_tokens + PROMPT_MARGIN_TOKENS + max_tokens
        # A request that the client would only queue must not hold a reservation.
        async with (
            self._semaphore.acquire_permit(request.priority),
            self.token_limit.reserve_tokens(token_count) as charge,
        ):
            yield charge

    @cached_property
    def _semaphore(self) -> PrioritySemaphore:
        return PrioritySemaphore(self.client.server_info.concurrency)

    async def _fetch_completion(self, request: SizedRequest, max_tokens: int) -> Completion:
        client = self.client
        if max_tokens < max(1, request.expected_output_tokens):
            context = client.server_info.context_tokens
            remedy = "increase `context` to retry"
            if self.generator.base_url and context != self.generator.context:
                remedy = SERVER_CONTEXT_REMEDY
            detail = f"it does not fit a context of {context:,} tokens; {remedy}"
            return Completion(detail, "too_long")
        completion = await client.get_completion(
            request.prompt, max_tokens, request.priority, request.system, request.sampling
        )
        if client.server_info.may_truncate and await self.truncation.is_truncated(
            request.prompt, request.system, request.prompt_tokens, completion
        ):
            detail = (
                f"the server truncated the prompt, and reports {completion.input_tokens:,} prompt tokens; "
                f"{SERVER_CONTEXT_REMEDY}"
            )
            return replace(completion, text=detail, finish="too_long")
        return completion
