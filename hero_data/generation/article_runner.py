"""The CPU-bound half of generation, which runs in a worker: gates, prompts and token counts."""

from dataclasses import dataclass, field
from typing import NamedTuple

from hero_data.generation.completion import BucketState, finish_bucket
from hero_data.generation.excerpts import Excerpts
from hero_data.generation.executor import Executor
from hero_data.generation.job import Job
from hero_data.generation.request import Request
from hero_data.generation.response_cache import Response
from hero_data.manifest.sampling import Sampling

type RequestId = tuple[int, str]  # the index of its job, and its key
type Arrivals = list[tuple[int, Response]]  # each with the index of its job


class SizedRequest(NamedTuple):
    """What the sender needs of a `Request`, with its sizes in the generator's tokens."""

    key: str
    source_id: str
    task: str
    attempt: int
    prompt: str
    system: str | None
    priority: float
    sampling: dict[str, float]  # overrides the generator's
    prompt_tokens: int
    expected_output_tokens: int
    budget: int


class ArticleUpdate(NamedTuple):
    new_requests: dict[RequestId, SizedRequest]
    obsolete_ids: set[RequestId]  # such as the other passages of a rejected text
    pending_output_count: int
    successful_prompt: str | None


@dataclass
class _ActiveArticle:
    states: dict[int, BucketState]  # by job index, for the jobs that have not finished it
    executors: dict[int, Executor] = field(default_factory=dict)
    pending_ids: set[RequestId] = field(default_factory=set)


class ArticleRunner:
    def __init__(self, jobs: list[Job], sampling: Sampling | None) -> None:
        """If `sampling` is set, only the requests with those overrides are listed."""
        self._jobs, self._sampling = jobs, sampling
        self._buckets: dict[str, dict[int, BucketState]] = {}
        self._articles: dict[str, _ActiveArticle] = {}

    def open_bucket(self, bucket: str) -> list[str]:
        """Return the `source_id` of each article that may have missing responses."""
        self._buckets[bucket] = states = {
            index: BucketState(job, bucket)
            for index, job in enumerate(self._jobs)
            if job.article_store.count_articles(job.generator.splits, [bucket])
        }
        articles: dict[str, _ActiveArticle] = {}
        for index, state in states.items():
            for source_id in state.list_stale_articles():
                articles.setdefault(source_id, _ActiveArticle({})).states[index] = state
        self._articles |= articles
        return list(articles)

    def close_bucket(self, bucket: str) -> bool:
        """Store the outcomes, and return whether the bucket is finished. Its responses must be flushed."""
        # The cache is read again, because a marker must describe the responses that are really stored.
        states = self._buckets.pop(bucket).items()
        results = [finish_bucket(self._jobs[index], bucket, state.entries) for index, state in states]
        return all(results)

    def advance_articles(self, arrivals: dict[str, Arrivals], finished_ids: list[str]) -> list[ArticleUpdate]:
        """Gate the `arrivals` of each article, and record and release the articles in `finished_ids`."""
        for source_id in finished_ids:
            article = self._articles.pop(source_id)
            for index, executor in article.executors.items():
                if not executor.find_missing_requests():
                    article.states[index].record_outcomes(executor)
        return [self._advance_article(source_id, responses) for source_id, responses in arrivals.items()]

    def _advance_article(self, source_id: str, arrivals: Arrivals) -> ArticleUpdate:
        article = self._articles[source_id]
        if is_new := not article.executors:
            excerpts = Excerpts(
                next(iter(article.states.values())).articles[source_id], self._jobs[0].manifest
            )
            article.executors = {
                index: state.create_executor(excerpts) for index, state in article.states.items()
            }
        for index, response in arrivals:
            article.executors[index].lookup.responses[response.key] = response
        outputs = [
            (index, requests)
            for index, executor in article.executors.items()
            for requests in executor.find_missing_requests()
            if self._sampling is None or requests[0].sampling == self._sampling
        ]
        pending = {(index, request.key): request for index, requests in outputs for request in requests}
        # A response that is still invalid on arrival leaves its request pending, to be sent again.
        sent_ids = article.pending_ids - {(index, response.key) for index, response in arrivals}
        article.pending_ids = set(pending)
        new_ids = [request_id for request_id in pending if request_id not in sent_ids]
        if len(article.executors) > 1:
            # Decoding settings have the same prompts, which hit the prefix cache if they are adjacent.
            new_ids.sort(key=lambda request_id: pending[request_id].prompt)
        prompts = (executor.find_successful_prompt() for executor in article.executors.values() if is_new)
        return ArticleUpdate(
            {(index, key): self._measure_request(index, pending[index, key]) for index, key in new_ids},
            sent_ids - article.pending_ids,
            len(outputs),
            next(filter(None, prompts), None),
        )

    def _measure_request(self, job_index: int, request: Request) -> SizedRequest:
        token_budget = self._jobs[job_index].token_budget
        return SizedRequest(
            key=request.key,
            source_id=request.source_id,
            task=request.task,
            attempt=request.attempt,
            prompt=request.prompt,
            system=request.system,
            priority=request.priority,
            sampling=request.sampling.model_dump(exclude_none=True),
            prompt_tokens=token_budget.count_prompt_tokens(request),
            expected_output_tokens=token_budget.estimate_output_tokens(request),
            budget=token_budget.compute_max_tokens(request),
        )
