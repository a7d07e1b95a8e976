"""Recognizes a build that has nothing to generate or publish, before an orchestrator is started for it."""

from contextlib import suppress

from upath import UPath

from hero_data.corpus.directory import METADATA_FILE
from hero_data.corpus.reader import Corpus
from hero_data.generation.completion import list_stale_buckets
from hero_data.generation.job import Job
from hero_data.pipeline.assembly import Assembler
from hero_data.pipeline.build import BuildResult, Steps, build_corpus
from hero_data.pipeline.publication import find_published_corpus
from hero_data.runtime.storage import resolve_location


class _StaleCorpusError(Exception):
    pass


def find_current_build(manifest: str, out: str, limit: int | None, overwrite: bool) -> BuildResult | None:
    """Return the result of `build_corpus` if the corpus in `out` is up to date. Prepares changed sources."""
    if (resolve_location(out) / METADATA_FILE).exists():
        with suppress(_StaleCorpusError):
            steps = Steps(check=_require_finished_job, assemble=_require_published_corpus)
            return build_corpus(manifest, out, limit, steps, overwrite=overwrite)
    return None


def _require_finished_job(job: Job) -> list[str]:
    if list_stale_buckets(job):
        raise _StaleCorpusError
    return []


def _require_published_corpus(jobs: list[Job], directory: UPath) -> Corpus:
    if corpus := find_published_corpus(jobs[0], Assembler(jobs).compute_markers(), directory):
        return corpus
    raise _StaleCorpusError
