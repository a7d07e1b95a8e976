"""Saturates one engine: sends the requests that the workers list, and returns the responses to them.

All requests leave from one event loop, so that concurrency, rate and token limits, priorities and outage
detection do not depend on the number of workers.
"""

import asyncio
import math
from collections import Counter, deque
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Concatenate

from hero_data.engine.client import UnattributedError
from hero_data.errors import Incomplete
from hero_data.generation.article_runner import (
    Arrivals,
    ArticleRunner,
    ArticleUpdate,
    RequestId,
    SizedRequest,
)
from hero_data.generation.fetcher import Fetcher
from hero_data.runtime.event_loop import cancel_tasks, run_concurrently, run_in_daemon_thread
from hero_data.runtime.progress import Progress
from hero_data.runtime.workers import WorkerPool

# If the articles with a server failure exceed both limits, the cause is the server and not their requests.
MAX_FAILED_ARTICLES, MAX_FAILED_FRACTION = 2, 0.01
# The run stops if this multiple of the concurrent articles has been attempted, and no request has succeeded.
MAX_ARTICLES_WITHOUT_SUCCESS, MIN_CONCURRENT_ARTICLES = 4, 8
# Small batches keep a worker and the event loop busy at the same time.
MAX_BATCH_ARTICLES = 16


@dataclass(eq=False)
class _Article:
    source_id: str
    bucket: str
    worker: _Worker
    tasks: dict[RequestId, asyncio.Task[None]] = field(default_factory=dict)
    # Requests that failed before any had succeeded. They are repeated once one has.
    deferred_requests: dict[RequestId, SizedRequest] = field(default_factory=dict)
    output_count: int = 0  # how many were pending at first
    completed_fraction: float = 0


@dataclass(eq=False)
class _Worker:
    pool: WorkerPool[ArticleRunner]
    queue: deque[_Article] = field(default_factory=deque)  # not yet started
    active_articles: set[_Article] = field(default_factory=set)
    inbox: dict[_Article, Arrivals] = field(default_factory=dict)  # the articles to advance
    inbox_event: asyncio.Event = field(default_factory=asyncio.Event)
    is_exhausted: bool = False  # whether no article is left to start

    def notify(self, article: _Article, arrivals: Arrivals) -> None:
        self.inbox.setdefault(article, []).extend(arrivals)
        self.inbox_event.set()

    async def call_runner[**Parameters, Result](
        self,
        method: Callable[Concatenate[ArticleRunner, Parameters], Result],
        *arguments: Parameters.args,
        **options: Parameters.kwargs,
    ) -> Result:
        return await asyncio.wrap_future(self.pool.submit_call(method, *arguments, **options))


@dataclass
class Scheduler:
    fetcher: Fetcher
    progress: Progress
    article_count: int
    count_articles: Callable[[list[str]], int]  # of some buckets
    on_bucket_finished: Callable[[str], object]

    def __post_init__(self) -> None:
        self._client = self.fetcher.client
        # An unfinished article always has a pending request, so this many saturate the engine.
        self._max_active_count = min(self.article_count, self._client.server_info.concurrency)
        self._unfinished_counts: Counter[str] = Counter()  # of articles, by bucket
        self._deferred_articles: set[_Article] = set()
        self._last_error = ""
        self._tasks: set[asyncio.Task[None]] = set()
        self._failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._bucket_lock = asyncio.Lock()

    async def run_buckets(self, buckets: Iterable[str], pools: list[WorkerPool[ArticleRunner]]) -> None:
        """Return when the responses of all `buckets` are cached. Iterating over `buckets` may block."""
        self._buckets, self._workers = iter(buckets), [_Worker(pool) for pool in pools]
        main_task = self._start_task(self._run_workers())
        try:
            await asyncio.wait([main_task, self._failure], return_when=asyncio.FIRST_COMPLETED)
        finally:
            await cancel_tasks(list(self._tasks))
        (self._failure if self._failure.done() else main_task).result()

    def _start_task(self, coroutine: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """An exception in `coroutine` ends the run."""
        task = asyncio.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._collect_task)
        return task

    def _collect_task(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) and not self._failure.done():
            self._failure.set_exception(error)
            for other_task in self._tasks:
                other_task.cancel()

    async def _run_workers(self) -> None:
        await run_concurrently([self._run_worker(worker) for worker in self._workers])
        if (self._deferred_articles or self.fetcher.pending_failures) and not self._client.successful_prompt:
            raise self._create_outage_error()
        for article in [article for article in self._deferred_articles if article.deferred_requests]:
            article.worker.active_articles.add(article)
            article.worker.notify(article, [])
            requests, article.deferred_requests = article.deferred_requests, {}
            self._send_requests(article, requests)
        await run_concurrently([self._run_worker(worker) for worker in self._workers])
        self._detect_outage()
        self.fetcher.cache_pending_failures()
        if closing_tasks := self._tasks - {asyncio.current_task()}:
            await asyncio.wait(closing_tasks)

    async def _run_worker(self, worker: _Worker) -> None:
        finished: list[_Article] = []
        while True:
            await self._start_articles(worker)
            if not (worker.inbox or finished):
                if not worker.active_articles:
                    return
                worker.inbox_event.clear()
                await worker.inbox_event.wait()
            batch = {item: worker.inbox.pop(item) for item in list(islice(worker.inbox, MAX_BATCH_ARTICLES))}
            updates = await worker.call_runner(
                ArticleRunner.advance_articles,
                {article.source_id: arrivals for article, arrivals in batch.items()},
                [article.source_id for article in finished],
            )
            for article in finished:
                self._add_unfinished_count(worker, article.bucket, -1)
            for article, update in zip(batch, updates, strict=True):
                self._apply_update(article, update)
            idle = [article for article in batch if not article.tasks and article not in worker.inbox]
            worker.active_articles.difference_update(idle)
            finished = [article for article in idle if not article.deferred_requests]
            if idle:
                self._detect_outage()

    async def _start_articles(self, worker: _Worker) -> None:
        """The workers that have articles left divide the active ones equally."""
        supplier_count = max(1, sum(not other.is_exhausted for other in self._workers))
        quota = max(1, math.ceil(self._max_active_count / supplier_count))
        # A longer inbox would only delay the requests of the articles that have started.
        while not worker.is_exhausted and len(worker.active_articles) < quota:
            if len(worker.inbox) >= MAX_BATCH_ARTICLES:
                return
            if worker.queue:
                worker.active_articles.add(article := worker.queue.popleft())
                worker.notify(article, [])
            else:
                await self._open_next_bucket(worker)

    async def _open_next_bucket(self, worker: _Worker) -> None:
        async with self._bucket_lock:
            bucket = await run_in_daemon_thread(next, self._buckets, None)
        if bucket is None:
            worker.is_exhausted = True
            return
        source_ids = await worker.call_runner(ArticleRunner.open_bucket, bucket)
        worker.queue += (_Article(source_id, bucket, worker) for source_id in source_ids)
        self.progress.skip(self.count_articles([bucket]) - len(source_ids))
        self._add_unfinished_count(worker, bucket, len(source_ids))

    def _add_unfinished_count(self, worker: _Worker, bucket: str, difference: int) -> None:
        self._unfinished_counts[bucket] += difference
        if not self._unfinished_counts[bucket]:
            self._start_task(self._close_bucket(worker, bucket))

    async def _close_bucket(self, worker: _Worker, bucket: str) -> None:
        await run_concurrently([writer.wait_until_readable() for writer in self.fetcher.writers])
        if await worker.call_runner(ArticleRunner.close_bucket, bucket):
            self.on_bucket_finished(bucket)

    def _apply_update(self, article: _Article, update: ArticleUpdate) -> None:
        self._client.successful_prompt = self._client.successful_prompt or update.successful_prompt
        for request_id in update.obsolete_ids:
            article.deferred_requests.pop(request_id, None)
            if task := article.tasks.pop(request_id, None):
                task.cancel()
        self._send_requests(article, update.new_requests)
        article.output_count = article.output_count or update.pending_output_count
        if not article.output_count:
            self.progress.skip()
            return
        fraction = 1 - update.pending_output_count / article.output_count
        self.progress.advance(fraction - article.completed_fraction)
        article.completed_fraction = fraction

    def _send_requests(self, article: _Article, requests: dict[RequestId, SizedRequest]) -> None:
        for request_id, request in requests.items():
            article.tasks[request_id] = self._start_task(self._send_request(article, request_id, request))

    async def _send_request(self, article: _Article, request_id: RequestId, request: SizedRequest) -> None:
        job_index = request_id[0]
        try:
            response = await self.fetcher.fetch_response(job_index, request)
        except UnattributedError as error:
            article.deferred_requests[request_id], self._last_error = request, str(error)
            self._deferred_articles.add(article)
            article.worker.notify(article, [])
        else:
            self.progress.advance(0, tokens=response.output_tokens)
            article.worker.notify(article, [(job_index, response)])
        del article.tasks[request_id]

    def _detect_outage(self) -> None:
        failed_ids = {failure.source_id for _, failure in self.fetcher.pending_failures}
        concurrent_count = max(MIN_CONCURRENT_ARTICLES, self._max_active_count)
        if len(failed_ids) > max(MAX_FAILED_ARTICLES, MAX_FAILED_FRACTION * self.article_count) or (
            len(self._deferred_articles) > MAX_ARTICLES_WITHOUT_SUCCESS * concurrent_count
            and not self._client.successful_prompt
        ):
            raise self._create_outage_error()

    def _create_outage_error(self) -> Incomplete:
        name, failures = self.fetcher.generator.name, self.fetcher.pending_failures
        detail = failures[-1][1].text if failures else self._last_error
        return Incomplete(f"the server of {name} responds to probes, but other requests fail ({detail}).")
