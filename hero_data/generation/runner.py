"""Starts the engine and the workers of a group of jobs, and runs them until their responses are cached."""

import logging
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from hero_data.engine import vllm
from hero_data.engine.connect import open_client
from hero_data.engine.launch import Workload
from hero_data.engine.truncation import TruncationDetector
from hero_data.generation.article_runner import ArticleRunner
from hero_data.generation.estimate import estimate_workload
from hero_data.generation.fetcher import ContextTooSmallError, Fetcher
from hero_data.generation.job import Job
from hero_data.generation.job_group import JobGroup
from hero_data.generation.reasoning import MAX_ALLOWANCE, MIN_ALLOWANCE, ReasoningAllowance
from hero_data.generation.scheduler import Scheduler
from hero_data.generation.spending import TokenLimit
from hero_data.manifest.sampling import Sampling
from hero_data.runtime.event_loop import run_in_daemon_thread
from hero_data.runtime.progress import Progress
from hero_data.runtime.storage import create_timestamped_name, is_local, write_atomically
from hero_data.runtime.workers import WorkerPool

log = logging.getLogger(__name__)


async def run_group(group: JobGroup, on_bucket_finished: Callable[[str], object]) -> int:
    """Return `group.used_tokens` plus the tokens of this run, if the group has `max_tokens`."""
    token_limit = TokenLimit(group.max_tokens, group.used_tokens) if group.max_tokens else None
    phases = _list_phases(group.jobs)
    for jobs, sampling in phases:
        if len(phases) > 1 and not await run_in_daemon_thread(
            jobs[0].has_missing_requests, group.iter_buckets(), sampling
        ):
            continue
        # A bucket is finished only when the last job has finished it.
        callback = on_bucket_finished if jobs[-1] is group.jobs[-1] else lambda _: None
        run = _Run(replace(group, jobs=jobs), sampling, token_limit, callback)
        workload, allowance, prompt = await run_in_daemon_thread(_inspect_jobs, jobs, group.buckets)
        try:
            await run.run_engine(workload, allowance, prompt)
        except ContextTooSmallError:
            log.info("Restarting the engine of %s with a larger context, for reasoning", run.group.name)
            await run.run_engine(workload, MIN_ALLOWANCE, prompt)
    return token_limit.used_tokens if token_limit else 0


def _list_phases(jobs: list[Job]) -> list[tuple[list[Job], Sampling | None]]:
    """Return the jobs of each engine run, and the only sampling overrides that it serves, or None for all."""
    if not jobs[0].generator.base_url and vllm.find_executable(jobs[0].generator):
        return [(jobs, None)]
    # `transformers serve` reads its sampling at startup, and an external server is inspected for each one.
    return [([job], sampling) for job in jobs for sampling in job.graph.list_sampling_phases()]


def _inspect_jobs(jobs: list[Job], buckets: list[str]) -> tuple[Workload, int, str | None]:
    """Return the workload, and the reasoning allowance and a successful prompt of earlier runs."""
    workloads = [estimate_workload(job, buckets) for job in jobs]
    largest = max(workloads, key=lambda workload: workload.context_tokens)
    workload = replace(largest, output_tokens=sum(workload.output_tokens for workload in workloads))
    history = [(job, response) for job in jobs for response in job.response_cache.sample_runs()]
    allowance = max((response.reasoning_allowance for _, response in history), default=0)
    return workload, allowance, history[0][0].find_successful_prompt() if history else None


@dataclass(frozen=True)
class _Run:
    group: JobGroup
    sampling: Sampling | None  # if set, the engine has these overrides, and serves only their requests
    token_limit: TokenLimit | None
    on_bucket_finished: Callable[[str], object]

    async def run_engine(self, workload: Workload, allowance: int, successful_prompt: str | None) -> None:
        group, jobs = self.group, self.group.jobs
        generator = await run_in_daemon_thread(jobs[0].pin_generator)
        if self.sampling is None:
            generator = generator.model_copy(update={"sampling": Sampling()})
        else:
            generator = generator.override_sampling(self.sampling)
        if allowance:
            workload = replace(workload, context_tokens=workload.context_tokens + MAX_ALLOWANCE)
        async with AsyncExitStack() as stack:
            log_file = stack.enter_context(_open_log_path(jobs[0]))
            client = await stack.enter_async_context(open_client(generator, workload, log_file))
            for job in jobs:
                await run_in_daemon_thread(job.validate_commit, client.server_info.commit)
            client.successful_prompt = successful_prompt
            fetcher = Fetcher(
                generator,
                client,
                [await stack.enter_async_context(job.open_response_writer()) for job in jobs],
                [job.generator.sampling.model_dump(exclude_none=True) for job in jobs]
                if self.sampling is None
                else None,
                ReasoningAllowance(client, allowance),
                TruncationDetector(client),
                is_context_extensible=not (allowance or generator.base_url or generator.context),
                token_limit=self.token_limit,
            )
            worker_count = group.choose_worker_count()
            pools = [
                stack.enter_context(WorkerPool(ArticleRunner(jobs, self.sampling), min(1, worker_count)))
                for _ in range(max(1, worker_count))
            ]
            article_count = -(-group.count_articles(group.buckets) // group.task_count)
            progress = stack.enter_context(Progress(group.name, article_count, "articles"))
            scheduler = Scheduler(
                fetcher, progress, article_count, group.count_articles, self.on_bucket_finished
            )
            await scheduler.run_buckets(group.iter_buckets(), pools)


@contextmanager
def _open_log_path(job: Job) -> Iterator[Path]:
    """Yield a local path for the engine's log, and upload the file if the corpus is on object storage."""
    destination = job.directory / "logs" / f"{job.generator.name}-{create_timestamped_name()}.log"
    if is_local(destination):
        yield Path(destination.path)
        return
    local_path = Path(tempfile.gettempdir(), f"hero-data-{destination.name}")
    try:
        yield local_path
    finally:
        if local_path.exists():
            with write_atomically(destination) as file:
                file.write(local_path.read_bytes())
