"""A preview: the messages, responses, gate results and rows of a few articles. It publishes nothing."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from os import PathLike
from tempfile import TemporaryDirectory

from hero_data.corpus.directory import lock_corpus_directory, validate_corpus_directory
from hero_data.corpus.schema import CorpusRecord
from hero_data.engine.attack_models import load_attack_functions
from hero_data.engine.protocol import FINISH_REASONS
from hero_data.generation.excerpts import Excerpts
from hero_data.generation.executor import StepState
from hero_data.generation.gates import run_gates
from hero_data.generation.job import Job
from hero_data.generation.job_group import group_jobs
from hero_data.generation.outcomes import Rejection
from hero_data.manifest.schema import Manifest, load_manifest
from hero_data.pipeline.build import check_job, generate_responses, prepare_jobs
from hero_data.pipeline.records import iter_job_records, postprocess_article
from hero_data.runtime.config_loader import validate_config
from hero_data.runtime.storage import Location, resolve_location
from hero_data.sources.article import Article

DEFAULT_ARTICLE_COUNT = 2
# The sample is stored apart from the corpus's articles, so that the next preview reads no source.
ARTICLE_DIRECTORY = ".preview"


@dataclass(frozen=True)
class Exchange:
    generator: str
    task: str
    passage: int  # these three count from 1
    step: int
    attempt: int
    system: str | None
    prompt: str
    response: str | None  # None if it is not cached, in a dry run
    gates: dict[str, str | None]  # for each enabled gate, the detail of its failure, or None


@dataclass(frozen=True)
class ArticlePreview:
    article: Article
    exchanges: list[Exchange]
    records: list[CorpusRecord]  # empty if a response is missing


def get_default_directory(manifest: Manifest) -> str:
    return f"corpus/{manifest.name}"


def preview_build(
    manifest: Manifest | str | PathLike[str],
    out: Location | None = None,
    limit: int = DEFAULT_ARTICLE_COUNT,
    dry_run: bool = False,
    classes: Sequence[str] | None = None,
) -> list[ArticlePreview]:
    """Run `limit` articles, and cache their responses in `out`, where a build reuses them.

    `out` defaults to `corpus/<name>`, and `classes` replaces the manifest's. A `dry_run` sends no request
    and writes nothing.
    """
    manifest = load_manifest(manifest)
    if classes:
        # A class that is requested by name applies to every article of its sources.
        tasks = {name: task.model_copy(update={"fraction": 1}) for name, task in manifest.tasks.items()}
        manifest = validate_config(Manifest, dict(manifest) | {"classes": classes, "tasks": tasks})
    out = out or get_default_directory(manifest)
    with ExitStack() as stack:
        if dry_run:
            validate_corpus_directory(directory := resolve_location(out))
            temporary_directory = resolve_location(
                stack.enter_context(TemporaryDirectory(prefix="hero-data-"))
            )
        else:
            directory, temporary_directory = stack.enter_context(lock_corpus_directory(out)), None
        jobs = prepare_jobs(manifest, directory / ARTICLE_DIRECTORY, limit, temporary_directory)
        jobs = [replace(job, directory=directory) for job in jobs]
        if not dry_run:
            load_attack_functions(manifest.attacks, manifest.gates.embedding_model)
            for group in group_jobs([(job, buckets) for job in jobs if (buckets := check_job(job))]):
                generate_responses(group, [])
        return [
            preview for bucket in jobs[0].article_store.buckets for preview in _preview_bucket(jobs, bucket)
        ]


def _preview_bucket(jobs: list[Job], bucket: str) -> Iterator[ArticlePreview]:
    responses_by_job = [job.response_cache.load_bucket(bucket) for job in jobs]
    for article in jobs[0].article_store.read_articles(bucket):
        excerpts = Excerpts(article, jobs[0].manifest)
        pairs = [
            (job, job.create_executor(excerpts, responses))
            for job, responses in zip(jobs, responses_by_job, strict=True)
            if article.split in job.generator.splits
        ]
        missing_requests = [executor.find_missing_requests() for _, executor in pairs]
        exchanges = [_describe_step(job, step) for job, executor in pairs for step in executor.steps.values()]
        records = (record for pair in pairs for record in iter_job_records(*pair))
        final_records = [] if any(missing_requests) else list(postprocess_article(jobs[0], excerpts, records))
        yield ArticlePreview(article, exchanges, final_records)


def _describe_step(job: Job, step: StepState) -> Exchange:
    chain, request, response = step.chain, step.request, step.response
    gates: dict[str, str | None] = {}
    if response and response.finish in FINISH_REASONS:
        candidate = chain.create_candidate(step.index, request, response, job.generator)
        gates |= run_gates(candidate, chain.get_gates(step.index))
    if isinstance(step.result, Rejection):
        gates[step.result.reason] = gates.get(step.result.reason) or step.result.detail
    position = request.passage_index + 1, step.index + 1, request.attempt + 1
    response_text = response.text if response else None
    return Exchange(job.name, request.task, *position, request.system, request.prompt, response_text, gates)
