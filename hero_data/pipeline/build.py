"""A build: prepare the articles, generate the missing responses, and assemble the corpus."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from importlib import import_module
from os import PathLike
from pathlib import Path

from upath import UPath

from hero_data.corpus.directory import lock_corpus_directory
from hero_data.corpus.predecessor import find_predecessor
from hero_data.corpus.reader import Corpus
from hero_data.engine.attack_models import load_attack_functions
from hero_data.engine.embeddings import load_embedding_model
from hero_data.engine.model_files import start_weight_download
from hero_data.engine.tokenizer import resolve_tokenizer
from hero_data.errors import InputError
from hero_data.generation.completion import create_checkpoint_store, finish_bucket, list_pending_buckets
from hero_data.generation.job import Job
from hero_data.generation.job_group import JobGroup, group_jobs
from hero_data.generation.prompts import load_prompts
from hero_data.generation.runner import run_group
from hero_data.manifest.sampling import Sampling
from hero_data.manifest.schema import Manifest, format_generator_name, load_manifest
from hero_data.pipeline.assembly import assemble_in_background
from hero_data.pipeline.publication import assemble_corpus
from hero_data.runtime.checkpoints import DocumentCheckpoint
from hero_data.runtime.documents import (
    AUDIT_FILE,
    REPORT_FILE,
    list_generated_documents,
    select_document_name,
)
from hero_data.runtime.event_loop import run_coroutine
from hero_data.runtime.storage import Location, read_json
from hero_data.sources.prepare import prepare_articles

log = logging.getLogger(__name__)
SAMPLE_DIRECTORY = "sample"


@dataclass(frozen=True)
class BuildResult:
    corpus: Corpus
    warnings: list[str]
    is_sample: bool = False  # `corpus` is in `SAMPLE_DIRECTORY`, below a larger corpus


def prepare_jobs(
    manifest: Manifest, directory: UPath, limit: int | None, article_directory: UPath | None = None
) -> list[Job]:
    """If `article_directory` is set, new articles are prepared there, and `directory` retains its own."""
    if limit is not None and limit < 1:
        raise InputError(f"limit={limit} must be at least 1.")
    graph = manifest.create_task_graph(load_prompts(manifest.prompts))
    output_path = Path(directory.path).resolve()
    for source in manifest.sources:
        if "://" not in source.path and Path(source.path).resolve().is_relative_to(output_path):
            raise InputError(
                f"{source.path}: is inside the output directory, which a build rewrites. Move it."
            )
    article_store = prepare_articles(manifest, directory, limit, article_directory)
    jobs = []
    for generator, name in manifest.generator_configs:
        decoding = next((item for item in manifest.get_decodings(generator) if item.name == name), Sampling())
        job_graph = graph.remove_sampling_overrides(decoding)
        generator = resolve_tokenizer(generator)
        job_name, store_parent = format_generator_name(generator, name), article_store.directory.parent
        checkpoints = create_checkpoint_store(manifest, job_graph, generator, job_name, store_parent)
        jobs.append(Job(manifest, job_graph, generator, directory, article_store, checkpoints, name))
    return jobs


def check_job(job: Job) -> list[str]:
    """Return the buckets that may have missing responses. If there are any, validate the generator."""
    if buckets := list_pending_buckets(job):
        job.validate_generator()
        for model in job.graph.embedding_models:
            load_embedding_model(model)
        if not job.generator.base_url:
            start_weight_download(job.pin_generator())
    return buckets


def generate_responses(group: JobGroup, assembly_jobs: list[Job]) -> int:
    """Return how many of `group.max_tokens` are now used.

    `assembly_jobs` has all jobs if no other group is pending, so that a finished bucket can be assembled.
    """
    # On a cluster, other tasks may have claimed every bucket, or a retry may find its own finished.
    if all(finish_bucket(job, bucket) for bucket in group.iter_buckets() for job in group.jobs):
        return group.used_tokens
    # On a cluster, any bucket that is left would be assembled by the driver alone.
    worker_count = max(group.choose_worker_count(), int(group.claimed_buckets is not None))
    with (
        assemble_in_background(assembly_jobs, worker_count) as start_assembly,
        ThreadPoolExecutor(1) as thread,
    ):

        def handle_finished_bucket(bucket: str) -> None:
            start_assembly(bucket)
            # Half of the report's time is imports. Any earlier, they could race with those of generation.
            if assembly_jobs and worker_count and group.claimed_buckets is None:
                thread.submit(_import_report_libraries)

        return run_coroutine(run_group(group, handle_finished_bucket))


def _import_report_libraries() -> None:
    for name in ("sklearn.feature_extraction", "sklearn.linear_model", "matplotlib.figure"):
        import_module(name)


def write_report(corpus: Corpus) -> BuildResult:
    directory = corpus.directory
    checkpoint = DocumentCheckpoint(directory, "report", corpus.metadata)
    names = list_generated_documents(directory, AUDIT_FILE, REPORT_FILE)
    if checkpoint.is_current(names):
        audit_warnings = read_json(directory / select_document_name(directory, AUDIT_FILE))["warnings"]
    else:
        from hero_data.report.corpus import report_corpus

        audit_warnings = report_corpus(directory).warnings
        checkpoint.write_marker(list_generated_documents(directory, AUDIT_FILE, REPORT_FILE))
    empty_labels = [label for label, row_count, _ in corpus.count_labels() if not row_count]
    warnings = [f"Every {label} text was rejected; the report lists the reasons." for label in empty_labels]
    return BuildResult(corpus, warnings + audit_warnings)


@dataclass(frozen=True)
class Steps:
    """The stages of a build, which an orchestrator can wrap. The fields are Prefect task names."""

    prepare: Callable[[Manifest, UPath, int | None, UPath | None], list[Job]] = prepare_jobs
    check: Callable[[Job], list[str]] = check_job
    generate: Callable[[JobGroup, list[Job]], int] = generate_responses
    assemble: Callable[[list[Job], UPath], Corpus] = assemble_corpus
    report: Callable[[Corpus], BuildResult] = write_report


def build_corpus(
    manifest: Manifest | str | PathLike[str],
    out: Location,
    limit: int | None = None,
    steps: Steps | None = None,
    *,
    overwrite: bool = False,
    max_tokens: int | None = None,
) -> BuildResult:
    """Build the corpus of `manifest` in `out`, requesting only the responses that are not cached.

    Unless `overwrite` is true, only a corpus of a manifest with the same name is replaced, and one with more
    than `limit` articles is retained: the result is then published in its subdirectory `sample`.

    Raise `Incomplete` before the input and output tokens of this call could exceed `max_tokens`.
    """
    if max_tokens is not None and max_tokens < 1:
        raise InputError(f"max_tokens={max_tokens} must be at least 1.")
    manifest, steps = load_manifest(manifest), steps or Steps()
    with lock_corpus_directory(out) as directory:
        predecessor = None if overwrite else find_predecessor(directory, "manifest", manifest.name)
        article_count = predecessor.metadata.get("ledger", {}).get("articles", 0) if predecessor else 0
        if limit is None or not 0 < limit < article_count:
            return _run_steps(steps, steps.prepare(manifest, directory, limit, None), directory, max_tokens)
        with lock_corpus_directory(directory / SAMPLE_DIRECTORY) as sample_directory:
            _validate_sample_directory(sample_directory, manifest.name)
            jobs = steps.prepare(manifest, directory, limit, sample_directory)
            result = _run_steps(steps, jobs, sample_directory, max_tokens)
    notice = (
        f"The corpus has {article_count:,} articles, more than --limit {limit}, so it was not modified, "
        f"and this sample is in its subdirectory `{SAMPLE_DIRECTORY}`. A build without --limit reuses the "
        "sample's responses; --overwrite replaces the corpus with the sample."
    )
    return BuildResult(result.corpus, [*result.warnings, notice], is_sample=True)


def _validate_sample_directory(directory: UPath, manifest_name: str) -> None:
    try:
        find_predecessor(directory, "manifest", manifest_name)
    except InputError as error:
        # That error suggests --overwrite, which would replace the full corpus with the sample.
        raise InputError(
            f"{directory}: contains a corpus that is not a valid sample of the manifest `{manifest_name}`, "
            "so it was not modified. Move or remove that directory."
        ) from error


def _run_steps(steps: Steps, jobs: list[Job], directory: UPath, max_tokens: int | None) -> BuildResult:
    load_attack_functions(jobs[0].manifest.attacks, jobs[0].manifest.gates.embedding_model)
    groups = group_jobs([(job, buckets) for job in jobs if (buckets := steps.check(job))])
    if not groups:
        log.info("All responses are cached")
    used_tokens = 0
    for group in groups:
        limited_group = replace(group, max_tokens=max_tokens, used_tokens=used_tokens)
        used_tokens = steps.generate(limited_group, jobs if group is groups[-1] else [])
    return steps.report(steps.assemble(jobs, directory))
