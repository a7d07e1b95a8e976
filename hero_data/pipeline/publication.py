"""Publishes the assembled buckets as a corpus, unless the published one is already made of them."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import batched
from typing import Any

from upath import UPath

from hero_data.corpus import shards
from hero_data.corpus.directory import METADATA_FILE
from hero_data.corpus.reader import Corpus, open_corpus
from hero_data.corpus.schema import CorpusRecord, convert_skipped_record
from hero_data.corpus.shards import StagedPart
from hero_data.corpus.writer import commit_corpus, open_staging_directory
from hero_data.errors import InputError
from hero_data.generation.job import Job
from hero_data.generation.outcomes import iter_outputs
from hero_data.generation.usage import Usage
from hero_data.pipeline.assembly import Assembler
from hero_data.pipeline.provenance import describe_manifest, describe_tasks, redact_values
from hero_data.runtime import checkpoints
from hero_data.runtime.documents import CARD_FILE, list_generated_documents
from hero_data.runtime.progress import Progress
from hero_data.runtime.storage import compute_checksum
from hero_data.runtime.workers import WorkerPool


def assemble_corpus(jobs: list[Job], directory: UPath) -> Corpus:
    store, assembler = jobs[0].article_store, Assembler(jobs)
    markers = assembler.compute_markers()
    if buckets := assembler.checkpoints.list_stale_names(markers):
        with (
            WorkerPool(assembler, assembler.choose_worker_count(buckets)) as pool,
            Progress("Assembling", store.count_articles(buckets=buckets), "articles") as progress,
        ):
            for bucket, marker in zip(
                buckets, pool.map_items(Assembler.assemble_bucket, buckets), strict=True
            ):
                markers[bucket] = marker
                progress.advance(store.count_articles(buckets=[bucket]))
    if corpus := find_published_corpus(jobs[0], markers, directory):
        return corpus
    corpus = _publish_buckets(assembler, markers, directory, _describe_settings(jobs[0]))
    _create_checkpoint(jobs[0], markers, directory).write_marker(_list_documents(directory))
    stores = [assembler.checkpoints, *(job.checkpoints for job in jobs)]
    checkpoints.remove_unused_checkpoints(directory / checkpoints.DIRECTORY_NAME, stores, store.buckets)
    return corpus


def find_published_corpus(job: Job, markers: dict[str, str], directory: UPath) -> Corpus | None:
    """Return the corpus in `directory`, if it is made of the buckets with `markers`, and is intact."""
    if _create_checkpoint(job, markers, directory).is_current(_list_documents(directory)):
        with suppress(InputError, FileNotFoundError):
            corpus = open_corpus(directory)
            entries = corpus.metadata["shards"]
            if all(compute_checksum(directory / entry["path"]) == entry["sha256"] for entry in entries):
                return corpus
    return None


def _describe_settings(job: Job) -> dict[str, Any]:
    manifest = job.manifest
    return {
        "name": manifest.name,
        "note": manifest.note,
        "manifest": describe_manifest(manifest),
        "labels": job.graph.label_infos,
        **describe_tasks(manifest),
    }


def _create_checkpoint(job: Job, markers: dict[str, str], directory: UPath) -> checkpoints.DocumentCheckpoint:
    store = job.article_store
    inputs = markers, _describe_settings(job), store.index["sha256"], store.record_count, store.unused_count
    return checkpoints.DocumentCheckpoint(directory, "corpus", inputs)


def _list_documents(directory: UPath) -> list[str]:
    return [METADATA_FILE, *list_generated_documents(directory, CARD_FILE)]


def _publish_buckets(
    assembler: Assembler, markers: dict[str, str], directory: UPath, settings: dict[str, Any]
) -> Corpus:
    jobs = assembler.jobs
    manifest, store = jobs[0].manifest, jobs[0].article_store
    article_count = store.count_articles()
    expected_count = (article_count + sum(map(_count_outputs, jobs))) * (1 + len(manifest.attacks))
    skipped_count = store.record_count - article_count - store.unused_count
    record_counts = {"articles": article_count, "skipped": skipped_count, "unused": store.unused_count}
    part_markers = _divide_markers(markers, store.count_bytes(markers) * expected_count / article_count)
    worker_count = assembler.choose_worker_count(store.buckets) if len(part_markers) > 1 else 0
    parts, totals = [], {generator.name: Usage() for generator in manifest.generators}
    with open_staging_directory(directory) as staging_directory:
        tasks = [(staging_directory / str(index), item) for index, item in enumerate(part_markers)]
        with (
            WorkerPool(assembler, worker_count) as pool,
            Progress("Writing", expected_count + skipped_count, "rows and rejects") as progress,
        ):
            for part, usages in pool.map_items(_stage_part, tasks):
                parts.append(part)
                progress.advance(part.row_counts.total() + part.reject_counts.total())
                for job, usage in zip(jobs, usages, strict=True):
                    totals[job.generator.name].add_usage(usage)
        generators = {
            generator.name: redact_values(
                {"model": generator.model, **totals[generator.name].build_summary()}
            )
            for generator in manifest.generators
        }
        ledger = record_counts | {"records": expected_count + skipped_count}
        return commit_corpus(
            staging_directory, parts, settings | {"ledger": ledger, "generators": generators}
        )


def _divide_markers(markers: dict[str, str], byte_count: float) -> list[dict[str, str]]:
    """Divide the buckets into equal parts of about one shard. `byte_count` estimates the size of all rows."""
    # A row has its text twice, and `SHARD_SIZE` counts it once.
    part_count = math.ceil(byte_count / 2 / shards.SHARD_SIZE)
    return list(map(dict, batched(markers.items(), math.ceil(len(markers) / part_count), strict=False)))


def _stage_part(assembler: Assembler, task: tuple[UPath, dict[str, str]]) -> tuple[StagedPart, list[Usage]]:
    """`task` has a directory, and the markers of the buckets to write there. Return each job's usage too."""
    (directory, markers), store = task, assembler.jobs[0].article_store
    totals = [Usage() for _ in assembler.jobs]

    def iter_records() -> Iterator[CorpusRecord]:
        for bucket, marker in markers.items():
            for article in assembler.read_articles(bucket, marker):
                yield from article.rows
                yield from article.rejects
                for total, usage in zip(totals, article.usages, strict=True):
                    total.add_usage(usage)
        if store.buckets[-1] in markers:
            yield from map(convert_skipped_record, store.read_skipped())

    return shards.stage_records(directory, iter_records()), totals


def _count_outputs(job: Job) -> int:
    """Return the number of unattacked rows and rejects that `job` publishes."""
    store, graph, splits = job.article_store, job.graph, job.generator.splits
    articles = (
        item for bucket in store.buckets for item in store.read_articles(bucket) if item.split in splits
    )
    counts = (
        sum(output.label in graph.labels for output in iter_outputs(article, job.manifest, graph))
        for article in articles
    )
    is_uniform = all(task.sources is None and task.fraction == 1 for task in graph.tasks.values())
    return next(counts, 0) * store.count_articles(splits) if is_uniform else sum(counts)
