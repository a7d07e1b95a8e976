"""Retries and load balancing, and attributing a failure to the request or to the server."""

import asyncio
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

import tenacity

from hero_data.engine import protocol
from hero_data.engine.endpoint import MAX_RESTARTS, RETRY_CONDITION, Endpoint
from hero_data.engine.model_names import remove_directory, validate_served_model
from hero_data.engine.protocol import (
    BadRequestError,
    Completion,
    EmptyResponseError,
    RequestError,
    ServerInfo,
)
from hero_data.engine.redaction import mask_private_data
from hero_data.engine.semaphore import PrioritySemaphore
from hero_data.errors import Incomplete, InputError
from hero_data.manifest.generator import Generator

REQUEST_REFUSED, SERVER_FAILURE = "request_refused", "broke_server"
PROBE_PROMPT, PROBE_TOKENS = "Reply with the one word OK.", 16
# A request is abandoned after five ordinary failures, or two that involve a timeout or a restart.
MAX_FAILURE_SCORE, SEVERE_FAILURE_SCORE = 5, 3
MAX_ATTEMPTS = 30
# Equal jitter: 50% to 100% of a delay that doubles from 0.1 s to 20 s.
BACKOFF = tenacity.wait_exponential(0.05, max=10) + tenacity.wait_random_exponential(0.05, max=10)

type SamplingFields = Mapping[str, float]
NO_SAMPLING: SamplingFields = {}


class UnattributedError(Exception):
    """A request was refused or got an empty response, and no successful request exists to compare it with."""


@dataclass(frozen=True)
class _Failure:
    error: RequestError
    endpoint: Endpoint
    # The values when the request was sent.
    restart_count: int
    failed_probe_count: int
    has_successful_prompt: bool
    timestamp: float = field(default_factory=time.monotonic)


class Client:
    def __init__(self, generator: Generator, info: ServerInfo, endpoints: list[Endpoint]) -> None:
        self.server_info, self._base_body = info, info.body | generator.extra_body
        # Health probes repeat this prompt: during an outage, a gateway may still respond to a trivial one.
        self.successful_prompt: str | None = None
        self._generator, self._endpoints = generator, endpoints
        self._semaphore = PrioritySemaphore(info.concurrency)
        self._next_request_time = 0.0
        self._max_accepted_tokens = 0
        self._served_names: dict[str | None, str | None] = {None: info.model}

    async def get_completion(
        self,
        prompt: str,
        max_tokens: int,
        priority: float,
        system: str | None = None,
        sampling: SamplingFields = NO_SAMPLING,
    ) -> Completion:
        """Return the completion, or the reason why this request fails. `sampling` overrides request fields.

        Raise `Incomplete` on an outage, and `UnattributedError` if the cause of a failure is unknown.
        """
        try:
            async with self._semaphore.acquire_permit(priority):
                return await self._send_with_retries(prompt, max_tokens, system, sampling, is_isolated=False)
        except RequestError:
            pass  # A concurrent request may have crashed the server, so retry in isolation.
        async with self._semaphore.acquire_all_permits():
            try:
                return await self._send_with_retries(prompt, max_tokens, system, sampling, is_isolated=True)
            except RequestError as error:
                for endpoint in self._endpoints:
                    endpoint.restart_budget = MAX_RESTARTS
                return self._create_reject(error, SERVER_FAILURE)

    async def probe_endpoints(self, endpoints: list[Endpoint], timeout: float) -> None:
        """Disable those of `endpoints` that do not respond within `timeout`. Raise if none remains."""
        if endpoints:
            await asyncio.wait([endpoint.check_health(self._build_body(), timeout) for endpoint in endpoints])
        await self._select_endpoint()

    def _build_body(
        self,
        prompt: str = PROBE_PROMPT,
        max_tokens: int = PROBE_TOKENS,
        system: str | None = None,
        sampling: SamplingFields = NO_SAMPLING,
    ) -> dict[str, Any]:
        messages = [{"role": "system", "content": system}] if system else []
        messages.append({"role": "user", "content": prompt})
        return {
            **self._base_body,
            **sampling,
            "messages": messages,
            self._generator.max_tokens_field: max_tokens,
        }

    async def _send_with_retries(
        self, prompt: str, max_tokens: int, system: str | None, sampling: SamplingFields, is_isolated: bool
    ) -> Completion:
        failure: _Failure | None = None
        failure_score = refusal_count = 0
        async for attempt in tenacity.AsyncRetrying(retry=RETRY_CONDITION, wait=BACKOFF):
            # Scored after the backoff, because another response during it makes a probe unnecessary.
            if failure and (score := await self._score_failure(failure, sampling, is_isolated)):
                refusal_count += isinstance(failure.error, BadRequestError | EmptyResponseError)
                if refusal_count == 2:
                    return await self._attribute_to_request(failure, max_tokens)
                if (failure_score := failure_score + score) >= MAX_FAILURE_SCORE:
                    raise failure.error
            if attempt.retry_state.attempt_number > MAX_ATTEMPTS:
                break
            await self._wait_for_rate_limit()
            endpoint = await self._select_endpoint()
            state = endpoint.restart_count, endpoint.failed_probe_count, self.successful_prompt is not None
            with attempt:
                try:
                    completion = await endpoint.send_request(
                        self._build_body(prompt, max_tokens, system, sampling)
                    )
                except RequestError as error:
                    failure = _Failure(error, endpoint, *state)
                    raise
                if not prompt.startswith(PROBE_PROMPT):
                    self.successful_prompt = prompt
                self._max_accepted_tokens = max(self._max_accepted_tokens, max_tokens)
                return self._resolve_served_model(completion)
        assert failure
        raise Incomplete(f"a request failed {MAX_ATTEMPTS} times ({failure.error}). Reduce `concurrency`.")

    async def _score_failure(self, failure: _Failure, sampling: SamplingFields, is_isolated: bool) -> int:
        """Return how much `failure` counts against the request: 0 if the server is down or overloaded."""
        error, endpoint = failure.error, failure.endpoint
        is_ambiguous = isinstance(error, protocol.ClientError | EmptyResponseError)
        if is_isolated or is_ambiguous or endpoint.last_response_time < failure.timestamp:
            probe = self._build_body(self.successful_prompt or PROBE_PROMPT, sampling=sampling)
            health_check = endpoint.check_health(probe)
            if is_isolated or is_ambiguous:
                await asyncio.wait([health_check])
        await self._select_endpoint()
        if not endpoint.is_healthy or (
            is_ambiguous and endpoint.failed_probe_count > failure.failed_probe_count
        ):
            return 0
        if endpoint.restart_count > failure.restart_count or isinstance(error, protocol.RequestTimeoutError):
            return SEVERE_FAILURE_SCORE
        return 0 if isinstance(error, protocol.RateLimitError) else 1

    async def _attribute_to_request(self, failure: _Failure, max_tokens: int) -> Completion:
        """Return the result of a request that was refused, or was empty, twice while probes succeeded."""
        error = failure.error
        if isinstance(error, EmptyResponseError):
            # A model that stops immediately has generated one token, the end-of-sequence token.
            if failure.has_successful_prompt or error.completion.output_tokens:
                return self._resolve_served_model(error.completion)
        else:
            await self._validate_max_tokens(failure.endpoint, max_tokens)
            if failure.has_successful_prompt:
                return self._create_reject(error, REQUEST_REFUSED)
        raise UnattributedError(str(error))

    async def _validate_max_tokens(self, endpoint: Endpoint, max_tokens: int) -> None:
        """Raise `InputError` if the server refuses `max_tokens` for any prompt."""
        if max_tokens > self._max_accepted_tokens:
            probe = self._build_body(max_tokens=max_tokens)
            with suppress(RequestError):
                try:
                    await endpoint.send_request(probe)
                except BadRequestError as error:
                    raise endpoint.create_settings_error(probe, error) from None

    def _resolve_served_model(self, completion: Completion) -> Completion:
        """Return `completion` with the model to record. Raise `InputError` if it is another model."""
        name = completion.model if self._generator.base_url else None
        if name and name not in self._served_names:
            if name != self._generator.model:
                validate_served_model(self._generator, name)
            self._served_names[name] = self.server_info.model or remove_directory(name)
        return replace(completion, model=self._served_names[name])

    def _create_reject(self, error: RequestError, reason: str) -> Completion:
        detail = mask_private_data(str(error))
        for endpoint in self._endpoints:
            detail = re.sub(rf"\b{re.escape(urlsplit(endpoint.url).hostname or '')}\b", "[address]", detail)
        return Completion(detail, reason)

    async def _select_endpoint(self) -> Endpoint:
        """Wait for a healthy endpoint, and return the one with the fewest requests in flight."""
        while True:
            checks = [endpoint.health_check for endpoint in self._endpoints if endpoint.health_check]
            errors = [error for check in checks if check.done() and (error := check.exception())]
            for error in errors:
                if isinstance(error, InputError) or len(errors) == len(self._endpoints):
                    raise error
            if healthy := [endpoint for endpoint in self._endpoints if endpoint.is_healthy]:
                return min(healthy, key=lambda endpoint: (endpoint.in_flight, endpoint.last_response_time))
            pending_checks = [check for check in checks if not check.done()]
            await asyncio.wait(pending_checks, return_when=asyncio.FIRST_COMPLETED)

    async def _wait_for_rate_limit(self) -> None:
        if rate := self._generator.requests_per_minute:
            start_time = max(time.monotonic(), self._next_request_time)
            self._next_request_time = start_time + 60 / rate
            await asyncio.sleep(start_time - time.monotonic())
