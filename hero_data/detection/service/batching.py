"""Dynamic batching: the requests that arrive during one `predict` call share the next one."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

MAX_BATCH_CHARACTERS = 200_000  # no request is added to a batch of this size


@dataclass(frozen=True)
class Job[Result]:
    texts: Sequence[str]
    future: asyncio.Future[list[Result]]


class Batcher[Result]:
    """Runs one `predict` call at a time, in a thread. A request never waits for a batch to fill."""

    def __init__(self, predict: Callable[[list[str]], Sequence[Result]]) -> None:
        self._predict = predict
        self._queue = asyncio.Queue[Job[Result]]()

    @property
    def queued_request_count(self) -> int:
        return self._queue.qsize()

    async def submit_texts(self, texts: Sequence[str]) -> list[Result]:
        """Return a result for each of `texts`, or raise the exception that `predict` raises for them."""
        job = Job[Result](texts, asyncio.get_running_loop().create_future())
        self._queue.put_nowait(job)
        return await job.future

    async def process_queue(self) -> None:
        """Run until cancelled."""
        while True:
            await self._run_batch(await self._collect_batch())

    async def _collect_batch(self) -> list[Job[Result]]:
        jobs: list[Job[Result]] = []
        character_count = 0
        while not jobs or (character_count < MAX_BATCH_CHARACTERS and not self._queue.empty()):
            jobs.append(await self._queue.get())
            character_count += sum(map(len, jobs[-1].texts))
        return jobs

    async def _run_batch(self, jobs: list[Job[Result]]) -> None:
        texts = [text for job in jobs for text in job.texts]
        try:
            results = iter(await asyncio.to_thread(self._predict, texts))
        except Exception as error:
            if len(jobs) > 1:
                # One request's text must not fail the others.
                for job in jobs:
                    await self._run_batch([job])
            elif not jobs[0].future.cancelled():
                jobs[0].future.set_exception(error)
            return
        for job in jobs:
            job_results = list(islice(results, len(job.texts)))
            if not job.future.cancelled():
                job.future.set_result(job_results)
