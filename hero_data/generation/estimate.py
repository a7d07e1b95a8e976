"""Estimates of the requests and tokens that a job still needs.

The initial estimate assumes that no response fails a gate, and its range covers weak and strong models. Once
some articles are finished, both are derived from their actual usage, which includes retries.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from hero_data.engine.launch import Workload
from hero_data.generation.executor import Executor, StepState
from hero_data.generation.job import Job
from hero_data.generation.outcomes import GeneratedText, Rejection

MIN_CALIBRATION_ARTICLES, MAX_CALIBRATION_ARTICLES = 10, 200
MAX_WORKLOAD_ARTICLES = 200
# The margin of a calibrated estimate, in standard errors.
CALIBRATED_MARGIN = 3
# The upper bound without calibration: this fraction of the attempts fails, each text is longer by this
# factor, and each response has this many more tokens, which matter for short ones.
MAX_FAILURE_RATE, MAX_LENGTH_FACTOR, MAX_EXTRA_TOKENS = 0.7, 1.25, 32
# The lower bound, for (requests, input tokens, output tokens). Rejects and short texts save later requests.
MIN_FACTORS = (0.6, 0.6, 0.4)

type Counts = np.ndarray  # requests, input tokens and output tokens


@dataclass(frozen=True)
class Work:
    """The fields are keys of `plan --json`."""

    articles: int
    requests: int
    input_tokens: int
    output_tokens: int


class WorkEstimate(NamedTuple):
    expected: Work
    low: Work
    high: Work
    is_calibrated: bool


class _SimulatedRequest(NamedTuple):
    input_tokens: int
    output_tokens: int
    attempt_count: int  # the attempts that it has left


class _Simulator(Executor):
    """Continues an executor as if each missing response passed the gates, and records its request."""

    def __init__(self, executor: Executor) -> None:
        super().__init__(executor.excerpts, executor.graph, executor.lookup, executor.attacks_human)
        self.outcomes = dict(executor.outcomes)
        self.requests: list[_SimulatedRequest] = []
        self._output_tokens: dict[str, int] = {}  # by placeholder text

    def resolve_step(self, state: StepState) -> GeneratedText | Rejection:
        if result := super().resolve_step(state):
            return result
        request, budget = state.request, self.lookup.token_budget
        input_tokens, output_tokens = (
            budget.count_prompt_tokens(request),
            budget.estimate_output_tokens(request),
        )
        if request.input_text in self._output_tokens:
            input_tokens += self._output_tokens[request.input_text] - budget.count_tokens(request.input_text)
        attempt_count = self.lookup.count_attempts(state.chain.task) - request.attempt
        self.requests.append(_SimulatedRequest(input_tokens, output_tokens, attempt_count))
        # The suffix makes the text differ from every real one, so that the next step is not cached either.
        text = f"{request.original} 0"
        self._output_tokens[text] = output_tokens
        return GeneratedText(text, text)


def _simulate_requests(executor: Executor) -> list[_SimulatedRequest]:
    """Return the uncached requests of `executor`, and their successors."""
    if not executor.find_missing_requests():
        return []
    simulator = _Simulator(executor)
    simulator.find_missing_requests()
    return simulator.requests


def estimate_work(job: Job) -> WorkEstimate:
    """Return the remaining work of `job`."""
    article_count, remaining, maximum = 0, np.zeros(3), np.zeros(3)
    simulated_counts, actual_counts = list[Counts](), list[Counts]()
    for executor in job.iter_executors(job.article_store.buckets):
        if requests := _simulate_requests(executor):
            article_count += 1
            remaining += _sum_counts((item.input_tokens, item.output_tokens) for item in requests)
            maximum += _estimate_maximum(requests, job.generator.reasoning_tokens)
        elif len(actual_counts) < MAX_CALIBRATION_ARTICLES and (responses := executor.used_responses):
            requests = _simulate_requests(job.create_executor(executor.excerpts, {}))
            simulated_counts.append(_sum_counts((item.input_tokens, item.output_tokens) for item in requests))
            actual_counts.append(_sum_counts((item.input_tokens, item.output_tokens) for item in responses))
    # A server may report no usage.
    is_calibrated = len(actual_counts) >= MIN_CALIBRATION_ARTICLES and all(np.sum(actual_counts, axis=0))
    if is_calibrated:
        estimates = calibrate_counts(remaining, np.array(simulated_counts), np.array(actual_counts))
    else:
        estimates = remaining, remaining * MIN_FACTORS, maximum
    expected, low, high = (Work(article_count, *map(round, counts.tolist())) for counts in estimates)
    return WorkEstimate(expected, low, high, is_calibrated)


def calibrate_counts(remaining: Counts, simulated: Counts, actual: Counts) -> tuple[Counts, Counts, Counts]:
    """Scale `remaining` by the ratio of `actual` to `simulated`, which have a row for each finished article.

    Return the result and its prediction interval, which covers the ratio's error and the articles' variance.
    """
    sample_size, ratio = len(actual), actual.sum(axis=0) / simulated.sum(axis=0)
    variance = (actual - ratio * simulated).var(axis=0, ddof=1)
    article_count, expected = remaining / simulated.mean(axis=0), remaining * ratio
    standard_error = np.sqrt(variance * (article_count + article_count**2 / sample_size))
    # The second term is the rule of three, for failures that are too rare to have occurred in the sample.
    margin = CALIBRATED_MARGIN * (standard_error + expected / sample_size)
    return expected, np.maximum(0, expected - margin), expected + margin


def _estimate_maximum(requests: list[_SimulatedRequest], reasoning_tokens: int) -> Counts:
    input_tokens, output_tokens, attempt_counts = np.array(requests).T
    mean_attempts = (1 - MAX_FAILURE_RATE**attempt_counts) / (1 - MAX_FAILURE_RATE)
    extra_tokens = MAX_EXTRA_TOKENS + reasoning_tokens
    token_counts = MAX_LENGTH_FACTOR * input_tokens, MAX_LENGTH_FACTOR * output_tokens + extra_tokens
    return np.array([np.ones(len(requests)), *token_counts]) @ mean_attempts


def _sum_counts(token_counts: Iterable[tuple[int, int]]) -> Counts:
    return np.sum([(1, *pair) for pair in token_counts], axis=0)


def estimate_workload(job: Job, buckets: list[str]) -> Workload:
    """Return what an engine is sized for, from at most `MAX_WORKLOAD_ARTICLES` articles of `buckets`."""
    context_tokens = job.token_budget.compute_context_tokens(job.article_store.max_article_size)
    if job.generator.base_url:
        return Workload(context_tokens)
    sample_size, missing_tokens, requests = 0, 0, list[_SimulatedRequest]()
    for executor in islice(job.iter_executors(buckets), MAX_WORKLOAD_ARTICLES):
        sample_size += 1
        missing_requests = _simulate_requests(executor)
        missing_tokens += sum(request.output_tokens for request in missing_requests)
        if executor.used_responses:
            requests += _simulate_requests(job.create_executor(executor.excerpts, {}))
        else:
            requests += missing_requests
    if not requests:
        return Workload(context_tokens)
    input_tokens, output_tokens, _ = np.array(requests).T
    # Articles past the sample count in full, because a resumed build has finished its first ones.
    unsampled_count = job.article_store.count_articles(job.generator.splits, buckets) - sample_size
    return Workload(
        context_tokens,
        output_tokens=missing_tokens + unsampled_count * float(output_tokens.sum()) / sample_size,
        mean_request_tokens=math.floor((input_tokens + output_tokens).mean()),
        # A request occupies the KV cache for as many steps as it has output tokens.
        mean_context_tokens=float(np.average(input_tokens + output_tokens / 2, weights=output_tokens)),
        input_ratio=float(input_tokens.sum() / output_tokens.sum()),
    )
