"""Decides whether a cached response is still valid for a request, under the current settings."""

from dataclasses import dataclass, replace

from hero_data.engine.client import REQUEST_REFUSED, SERVER_FAILURE
from hero_data.generation.request import Request
from hero_data.generation.response_cache import Response
from hero_data.generation.token_budget import TokenBudget
from hero_data.manifest.generator import Generator
from hero_data.manifest.tasks import Task


@dataclass(frozen=True)
class ResponseLookup:
    responses: dict[str, Response]  # of one bucket, by key
    generator: Generator
    token_budget: TokenBudget

    def count_attempts(self, task: Task) -> int:
        temperature = task.sampling.temperature
        if temperature is None:
            temperature = self.generator.sampling.temperature
        # Greedy decoding would return the same response again.
        return 1 if temperature == 0 else task.effective_gates.attempts

    def find_response(self, request: Request, task: Task) -> Response | None:
        response = self.responses.get(request.key)
        if response is None or response.is_final:
            return response
        if response.is_recoverable and self._is_cause_of_reject(request, response, task):
            return None
        if response.finish == "stop":
            return response
        is_truncated = response.finish in ("length", "cut_off")
        intended_tokens = response.budget + response.reasoning_allowance
        depends_on_context = not is_truncated or response.max_tokens < intended_tokens
        is_stale = (
            (is_truncated and self.token_budget.compute_max_tokens(request) > response.budget)
            or (depends_on_context and response.context != self.generator.context)
            or (response.finish == SERVER_FAILURE and response.timeout != self.generator.timeout)
        )
        return None if is_stale else response

    def _is_cause_of_reject(self, request: Request, response: Response, task: Task) -> bool:
        """False if a later attempt got a response, because repeating this one would then replace a row."""
        if not self.generator.base_url:
            return False
        if response.finish == REQUEST_REFUSED:
            return True
        last_response = self.responses.get(replace(request, attempt=self.count_attempts(task) - 1).key)
        return last_response is not None and last_response.is_recoverable
