"""The health of one server: probes, waiting during an outage, and restarts of a managed server."""

import asyncio
import logging
import time
from typing import Any

import tenacity
from aiohttp import ClientSession

from hero_data.engine import protocol
from hero_data.engine.protocol import ClientError, Completion, RequestError, RequestTimeoutError
from hero_data.engine.server import ManagedServer
from hero_data.errors import Incomplete, InputError

log = logging.getLogger(__name__)
OUTAGE_TIMEOUT, MANAGED_OUTAGE_TIMEOUT, MIN_PROBE_TIMEOUT = 75, 10, 40
MAX_RETRY_AFTER = 300
MAX_RESTARTS, RESPONSES_PER_EXTRA_RESTART = 6, 1000
RETRY_CONDITION = tenacity.retry_if_exception_type(RequestError)


class Endpoint:
    def __init__(self, session: ClientSession, server: ManagedServer | str, idle_timeout: float) -> None:
        """`idle_timeout` is the maximum time in seconds without a response to any request."""
        self.in_flight = self.restart_count = self.failed_probe_count = 0
        self.restart_budget: float = MAX_RESTARTS
        self.last_response_time = self._paused_until = 0.0
        self._requires_completion_tokens = False
        self.health_check: asyncio.Task[None] | None = None
        self._session, self._server, self._idle_timeout = session, server, idle_timeout

    @property
    def url(self) -> str:
        return self._server if isinstance(self._server, str) else self._server.url

    @property
    def is_healthy(self) -> bool:
        return self.health_check is None or (self.health_check.done() and not self.health_check.exception())

    async def send_request(self, body: dict[str, Any]) -> Completion:
        self.in_flight += 1
        try:
            while (delay := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(delay)
            completion = await self._fetch_with_token_field(body)
        except RequestError as error:
            if error.retry_after > MAX_RETRY_AFTER:
                raise Incomplete(
                    f"{self.url} returned Retry-After={error.retry_after:,.0f} s, "
                    f"above the maximum of {MAX_RETRY_AFTER} s: {error}"
                ) from None
            self._paused_until = max(self._paused_until, time.monotonic() + error.retry_after)
            raise
        finally:
            self.in_flight -= 1
        self.last_response_time = time.monotonic()
        self.restart_budget = min(MAX_RESTARTS, self.restart_budget + 1 / RESPONSES_PER_EXTRA_RESTART)
        return completion

    def check_health(self, probe: dict[str, Any], timeout: float | None = None) -> asyncio.Task[None]:
        """Disable this endpoint until it responds to `probe`. The returned task fails if it never does."""
        if self.health_check is None or self.is_healthy:
            self.health_check = asyncio.create_task(self._recover_server(probe, timeout))
        return self.health_check

    def create_settings_error(self, probe: dict[str, Any], error: RequestError) -> InputError:
        return InputError(
            f"{self.url} refused a probe request for model `{probe['model']}`: {error}\n"
            "Correct the generator's `api_key_env`, `model`, `base_url`, `sampling` or `context`."
        )

    async def _fetch_with_token_field(self, body: dict[str, Any]) -> Completion:
        """Rename `max_tokens` once the server has asked for `max_completion_tokens`."""
        if not self._requires_completion_tokens or "max_tokens" not in body:
            try:
                return await self._fetch_with_idle_timeout(body)
            except protocol.BadRequestError as error:
                if "max_tokens" not in body or "max_completion_tokens" not in str(error):
                    raise
            self._requires_completion_tokens = True
        body = body.copy()
        body["max_completion_tokens"] = body.pop("max_tokens")
        return await self._fetch_with_idle_timeout(body)

    async def _fetch_with_idle_timeout(self, body: dict[str, Any]) -> Completion:
        """Any response extends the deadline: small GPUs have long queues, and cancelling wastes tokens."""
        loop, start_time = asyncio.get_running_loop(), time.monotonic()
        timer: asyncio.TimerHandle

        def check_deadline() -> None:
            nonlocal timer
            deadline = max(start_time, self.last_response_time) + self._idle_timeout
            if (remaining_seconds := deadline - time.monotonic()) > 0:
                timer = loop.call_later(remaining_seconds, check_deadline)
            else:
                timeout.reschedule(loop.time())

        timer = loop.call_later(self._idle_timeout, check_deadline)
        try:
            async with asyncio.timeout(None) as timeout:
                return await protocol.fetch_completion(self._session, self.url, body)
        except TimeoutError:
            raise RequestTimeoutError(f"no response within `timeout`={self._idle_timeout:g} s") from None
        finally:
            timer.cancel()

    async def _recover_server(self, probe: dict[str, Any], timeout: float | None) -> None:
        server = self._server if isinstance(self._server, ManagedServer) else None
        timeout = timeout or (MANAGED_OUTAGE_TIMEOUT if server else OUTAGE_TIMEOUT)
        is_timed_out = tenacity.stop_after_delay(timeout)
        retrying = tenacity.AsyncRetrying(
            retry=RETRY_CONDITION & tenacity.retry_if_exception(self._is_outage),
            wait=tenacity.wait_exponential(multiplier=0.1, max=5),
            stop=lambda state: (server is not None and not server.is_running) or is_timed_out(state),
            reraise=True,
        )
        while True:
            try:
                return await retrying(self._send_probe, probe)
            except RequestError as error:
                if not self._is_outage(error):
                    raise self.create_settings_error(probe, error) from None
                if server is None:
                    raise Incomplete(f"{self.url} is not responding ({error}).") from None
                await self._restart_server(server, error)

    def _is_outage(self, error: BaseException) -> bool:
        """A 4xx status proves an invalid setting only if the server has not accepted the same settings."""
        return not isinstance(error, ClientError) or self.last_response_time > 0

    async def _send_probe(self, probe: dict[str, Any]) -> None:
        start_time, timeout = time.monotonic(), max(MIN_PROBE_TIMEOUT, self._idle_timeout / 10)
        pause = max(0, self._paused_until - start_time)
        try:
            await asyncio.wait_for(self.send_request(probe), pause + timeout)
        except RequestError:
            self.failed_probe_count += 1
            raise
        except TimeoutError:
            # A server that responded to other requests in the meantime is only overloaded.
            if self.last_response_time < start_time:
                raise RequestTimeoutError(f"a probe request timed out after {timeout:g} s") from None

    async def _restart_server(self, server: ManagedServer, cause: RequestError) -> None:
        state = "timed out" if isinstance(cause, RequestTimeoutError) else "failed"
        if self.restart_budget < 1:
            log_summary = server.summarize_log()
            raise Incomplete(f"the engine {state} again after {self.restart_count} restarts:\n{log_summary}")
        log.warning("Restarting the engine, which %s (%s)", state, cause)
        self.restart_count += 1
        self.restart_budget -= 1
        try:
            await server.start_process(self._session)
        except InputError as error:
            raise Incomplete(str(error)) from None
