"""The outcomes of a job's finished articles, which are stored so that each response is gated once.

A bucket's marker covers the settings, the articles and the listing of the response cache, so a finished
bucket is recognized without reading it. An article's fingerprint covers the content of its responses, so
in a changed bucket only the changed articles are gated again.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from pydantic import TypeAdapter
from upath import UPath

from hero_data.engine.embeddings import resolve_revision
from hero_data.generation.excerpts import Excerpts
from hero_data.generation.executor import Executor
from hero_data.generation.job import Job
from hero_data.generation.outcomes import Document, OutputSpec, Rejection
from hero_data.generation.response_cache import CacheListing, Response
from hero_data.manifest.generator import Generator
from hero_data.manifest.schema import Manifest, format_generator_name
from hero_data.manifest.task_graph import TaskGraph
from hero_data.runtime.checkpoints import (
    DIRECTORY_NAME,
    CheckpointStore,
    Entry,
    compute_code_fingerprint,
    describe_local_model,
)
from hero_data.runtime.storage import compute_digest
from hero_data.runtime.workers import WorkerPool
from hero_data.sources.article import Article


@dataclass(frozen=True)
class _FinishedArticle:
    outcomes: list[tuple[OutputSpec, Document | Rejection]]
    response_keys: list[str]


_ADAPTER = TypeAdapter(_FinishedArticle)
# Each has no effect on an outcome, or one that the articles, the task graph or the generator already has.
_UNRELATED_MANIFEST_KEYS = {
    "name",
    "note",
    "sources",
    "generators",
    "decodings",
    "prompts",
    "attacks",
    "bleu_bins",
}
_CONNECTION_KEYS = {
    "base_url",
    "api_key_env",
    "concurrency",
    "requests_per_minute",
    "engine",
    "prices",
    "decodings",
}


def compute_markers(job: Job) -> dict[str, str]:
    """Return, by bucket, the marker that its checkpoint has if it is finished and up to date."""
    listings = job.response_cache.list_buckets(job.article_store.buckets)
    return {bucket: _compute_marker(job, bucket, listing) for bucket, listing in listings.items()}


def list_stale_buckets(job: Job) -> list[str]:
    """Return the buckets of `job` that are unfinished, or whose inputs have changed."""
    markers, store, splits = compute_markers(job), job.article_store, job.generator.splits
    return job.checkpoints.list_stale_names(
        {bucket: marker for bucket, marker in markers.items() if store.count_articles(splits, [bucket])}
    )


def list_pending_buckets(job: Job) -> list[str]:
    """Return the stale buckets from the first that has a missing response, and finish those before it."""
    buckets = list_stale_buckets(job)
    # In a new or resumed build the first one ends the search, which must not wait for workers to start.
    if not buckets or not finish_bucket(job, buckets[0]):
        return buckets
    del buckets[0]
    with WorkerPool(job, job.choose_worker_count(buckets)) as pool:
        return buckets[len(list(takewhile(bool, pool.map_items(finish_bucket, buckets)))) :]


def finish_bucket(job: Job, bucket: str, new_entries: dict[str, Entry] | None = None) -> bool:
    """Compact the responses of `bucket` and store its outcomes. Return whether no response is missing."""
    job.response_cache.compact_bucket(bucket)
    return BucketState(job, bucket, new_entries).store_outcomes()


def create_checkpoint_store(
    manifest: Manifest, graph: TaskGraph, generator: Generator, name: str, directory: UPath
) -> CheckpointStore:
    """Return the store of the job `name`. A setting is in its fingerprint unless it is excluded here."""
    tasks = [(label, task.model_dump()) for label, task in [*graph.tasks.items(), *graph.attacks.items()]]
    models = {generator.model, generator.tokenizer or "", manifest.gates.embedding_model}
    models.update(graph.embedding_models)
    # The first job of each split attacks its human rows.
    splits = [(format_generator_name(*config), config[0].splits) for config in manifest.generator_configs]
    fingerprint = compute_digest(
        compute_code_fingerprint(),
        manifest.model_dump(exclude=_UNRELATED_MANIFEST_KEYS),
        [name, generator.identity, bool(generator.base_url), generator.model_dump(exclude=_CONNECTION_KEYS)],
        [tasks, graph.labels, splits if graph.attacks else None],
        list(map(describe_local_model, sorted(models))),
        list(map(resolve_revision, graph.embedding_models)),
    )
    return CheckpointStore(directory / DIRECTORY_NAME / f"outcomes-{compute_digest(name)[:16]}", fingerprint)


def _compute_marker(job: Job, bucket: str, listing: CacheListing) -> str:
    versions = list(listing.values())
    return job.checkpoints.compute_fingerprint(job.article_store.get_checksum(bucket), versions)


class BucketState:
    """The articles of one job and bucket, with their cached responses and stored outcomes."""

    def __init__(self, job: Job, bucket: str, new_entries: dict[str, Entry] | None = None) -> None:
        self._job, self._bucket = job, bucket
        # Listed before it is read, so that a concurrent change makes the marker stale.
        self._listing = job.response_cache.list_buckets([bucket])[bucket]
        self.marker = _compute_marker(job, bucket, self._listing)
        self._stored_marker, self._stored_entries = job.checkpoints.read_checkpoint(bucket)
        self.entries = self._stored_entries | (new_entries or {})  # by source_id; some may be stale

    @cached_property
    def articles(self) -> dict[str, Article]:
        articles, splits = self._job.article_store.read_articles(self._bucket), self._job.generator.splits
        return {article.source_id: article for article in articles if article.split in splits}

    @cached_property
    def responses(self) -> dict[str, dict[str, Response]]:
        """By source_id and key."""
        responses: dict[str, dict[str, Response]] = {source_id: {} for source_id in self.articles}
        for key, response in self._job.response_cache.load_files(self._listing).items():
            if response.source_id in responses:
                responses[response.source_id][key] = response
        return responses

    def list_stale_articles(self) -> list[str]:
        if self._stored_marker == self.marker:
            return []
        return [
            source_id
            for source_id in self.articles
            if source_id not in self.entries
            or self.entries[source_id].fingerprint != self._compute_fingerprint(source_id)
        ]

    def create_executor(self, excerpts: Excerpts) -> Executor:
        return self._job.create_executor(excerpts, self.responses[excerpts.article.source_id])

    def record_outcomes(self, executor: Executor) -> None:
        """`executor` is from `create_executor`, and has no missing requests."""
        # The detail of a rejection must not depend on the order in which its responses arrived.
        executor.outcomes.clear()
        executor.find_missing_requests()
        keys = sorted(response.key for response in executor.used_responses)
        content = _ADAPTER.dump_json(_FinishedArticle(list(executor.outcomes.items()), keys))
        source_id = executor.excerpts.article.source_id
        self.entries[source_id] = Entry(self._compute_fingerprint(source_id), content)

    def restore_executor(self, excerpts: Excerpts) -> tuple[Executor, list[Response]]:
        """Return an executor with the stored outcomes of a finished article, and the responses it used."""
        executor = self.create_executor(excerpts)
        stored = _ADAPTER.validate_json(self.entries[excerpts.article.source_id].content)
        executor.outcomes = dict(stored.outcomes)
        return executor, [executor.lookup.responses[key] for key in stored.response_keys]

    def store_outcomes(self) -> bool:
        """Replay the stale articles until one has a missing response. Return whether none has."""
        if self._stored_marker == self.marker:
            return True
        marker: str | None = self.marker
        # The article with the fewest responses is the likeliest to end the replay.
        for source_id in sorted(self.list_stale_articles(), key=lambda key: len(self.responses[key])):
            executor = self.create_executor(Excerpts(self.articles[source_id], self._job.manifest))
            if executor.find_missing_requests():
                marker = None
                break
            self.record_outcomes(executor)
        entries = {key: self.entries[key] for key in self.articles if key in self.entries}
        if marker or entries != self._stored_entries:
            self._job.checkpoints.write_checkpoint(self._bucket, marker, entries)
        return marker is not None

    def _compute_fingerprint(self, source_id: str) -> str:
        return self._job.checkpoints.compute_fingerprint(self.articles[source_id], self.responses[source_id])
