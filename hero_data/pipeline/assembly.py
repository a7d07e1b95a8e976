"""Turns the stored outcomes of a bucket into its final records, which are stored for each article."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from pydantic import TypeAdapter

from hero_data.corpus.schema import Reject, Row
from hero_data.engine.attack_models import describe_attack_models
from hero_data.errors import Incomplete
from hero_data.generation import completion
from hero_data.generation.completion import BucketState
from hero_data.generation.excerpts import Excerpts
from hero_data.generation.job import Job
from hero_data.generation.usage import Usage
from hero_data.pipeline.records import iter_job_records, postprocess_article
from hero_data.runtime.checkpoints import CheckpointStore, Entry
from hero_data.runtime.storage import compute_digest
from hero_data.runtime.workers import WorkerPool
from hero_data.sources.article import Article
from hero_data.text.attacks import LOCAL_MODEL_ATTACKS

# An article takes several times as long to gate as to assemble.
GATE_WORKERS_PER_ASSEMBLER = 3


@dataclass(frozen=True)
class AssembledArticle:
    rows: list[Row]
    rejects: list[Reject]
    usages: list[Usage]  # by job


_ADAPTER = TypeAdapter(AssembledArticle)


class Assembler:
    def __init__(self, jobs: list[Job]) -> None:
        self.jobs, self._article_store = jobs, jobs[0].article_store
        manifest = jobs[0].manifest
        settings = (
            [job.checkpoints.settings_fingerprint for job in jobs],
            manifest.attacks,
            manifest.bleu_bins.model_dump(),
        )
        fingerprint = compute_digest(settings, describe_attack_models(manifest.attacks))
        self.checkpoints = CheckpointStore(jobs[0].checkpoints.directory.parent / "records", fingerprint)

    @cached_property
    def has_model_attacks(self) -> bool:
        """Their models use every core, or the GPU."""
        return any(name in LOCAL_MODEL_ATTACKS for name in self.jobs[0].manifest.attacks)

    def choose_worker_count(self, buckets: list[str]) -> int:
        weight = len(self.jobs) / GATE_WORKERS_PER_ASSEMBLER
        return 0 if self.has_model_attacks else self.jobs[0].choose_worker_count(buckets, weight)

    def compute_markers(self) -> dict[str, str]:
        """Return, by bucket, the marker that its checkpoint has if it is up to date."""
        job_markers = list(map(completion.compute_markers, self.jobs))
        return {
            bucket: self.checkpoints.compute_fingerprint([markers[bucket] for markers in job_markers])
            for bucket in self._article_store.buckets
        }

    def read_articles(self, bucket: str, expected_marker: str) -> Iterator[AssembledArticle]:
        marker, entries = self.checkpoints.read_checkpoint(bucket)
        if marker != expected_marker:
            self.assemble_bucket(bucket)
            entries = self.checkpoints.read_checkpoint(bucket)[1]
        return (_ADAPTER.validate_json(entry.content) for entry in entries.values())

    def assemble_bucket(self, bucket: str) -> str:
        """Store the records of `bucket`, reusing those of its unchanged articles. Return its marker."""
        states = [BucketState(job, bucket) for job in self.jobs]
        for job, state in zip(self.jobs, states, strict=True):
            if not state.store_outcomes():
                raise Incomplete(f"some responses of {job.name} are missing from the cache.")
        stored_entries, entries = self.checkpoints.read_checkpoint(bucket)[1], {}
        for article in self._article_store.read_articles(bucket):
            source_id = article.source_id
            inputs = [state.entries[source_id].fingerprint for state in states if source_id in state.articles]
            fingerprint, entry = (
                self.checkpoints.compute_fingerprint(article, inputs),
                stored_entries.get(source_id),
            )
            if not entry or entry.fingerprint != fingerprint:
                entry = Entry(fingerprint, _ADAPTER.dump_json(self._assemble_article(article, states)))
            entries[source_id] = entry
        marker = self.checkpoints.compute_fingerprint([state.marker for state in states])
        self.checkpoints.write_checkpoint(bucket, marker, entries)
        return marker

    def _assemble_article(self, article: Article, states: list[BucketState]) -> AssembledArticle:
        excerpts, usages = Excerpts(article, self.jobs[0].manifest), [Usage() for _ in self.jobs]
        finished_jobs = [
            (usage, job, *state.restore_executor(excerpts))
            for usage, job, state in zip(usages, self.jobs, states, strict=True)
            if article.source_id in state.articles
        ]
        records = [
            record for _, job, executor, _ in finished_jobs for record in iter_job_records(job, executor)
        ]
        records = list(postprocess_article(self.jobs[0], excerpts, records))
        for usage, job, executor, responses in finished_jobs:
            usage.add_article(job, executor, responses, records)
        rows = [record for record in records if isinstance(record, Row)]
        return AssembledArticle(rows, [record for record in records if isinstance(record, Reject)], usages)


@contextmanager
def assemble_in_background(jobs: list[Job], gate_worker_count: int) -> Iterator[Callable[[str], object]]:
    """Yield a function that starts to assemble a finished bucket, and wait for those buckets at the end.

    Without `jobs` or workers, or with a model attack, the function does nothing.
    """
    if not (jobs and gate_worker_count) or (assembler := Assembler(jobs)).has_model_attacks:
        yield lambda _: None
        return
    futures: list[Future[str]] = []
    with WorkerPool(assembler, math.ceil(gate_worker_count / GATE_WORKERS_PER_ASSEMBLER)) as pool:
        yield lambda bucket: futures.append(pool.submit_call(Assembler.assemble_bucket, bucket))
        for future in futures:
            future.result()
