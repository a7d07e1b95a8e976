"""Jobs that differ only in their sampling, and so can share one start of an engine."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from hero_data.generation.job import Job
from hero_data.runtime.storage import compute_digest

# The settings that do not affect how an engine is started or addressed.
_PER_JOB_KEYS = {"name", "sampling", "decodings", "splits", "prices"}


@dataclass(frozen=True)
class JobGroup:
    jobs: list[Job]
    buckets: list[str]  # those in which a job may have missing responses
    max_tokens: int | None = None  # the limit of input and output tokens
    used_tokens: int = 0  # the part of `max_tokens` that earlier groups have used
    # On a cluster, several tasks run the group, and each iterates over the buckets that it can claim.
    claimed_buckets: Iterable[str] | None = None
    task_count: int = 1
    tasks_per_node: int = 1

    @property
    def name(self) -> str:
        names = dict.fromkeys(job.generator.name for job in self.jobs)
        return self.jobs[0].name if len(self.jobs) == 1 else ", ".join(names)

    def iter_buckets(self) -> Iterator[str]:
        return iter(self.buckets if self.claimed_buckets is None else self.claimed_buckets)

    def count_articles(self, buckets: list[str]) -> int:
        splits = {split for job in self.jobs for split in job.generator.splits}
        return self.jobs[0].article_store.count_articles(splits, buckets)

    def choose_worker_count(self) -> int:
        return self.jobs[0].choose_worker_count(self.buckets, len(self.jobs), self.tasks_per_node)


def group_jobs(pending: Iterable[tuple[Job, list[str]]]) -> list[JobGroup]:
    """`pending` has each job with the buckets in which it may have missing responses."""
    groups: dict[str, JobGroup] = {}
    for job, buckets in pending:
        settings = job.generator.model_dump(exclude=_PER_JOB_KEYS)
        key = job.name if job.generator.base_url else compute_digest(settings, job.read_cached_commit())
        group = groups.get(key, JobGroup([], []))
        groups[key] = replace(group, jobs=[*group.jobs, job], buckets=sorted({*group.buckets, *buckets}))
    return list(groups.values())
