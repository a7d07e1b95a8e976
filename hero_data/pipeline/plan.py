"""The estimated cost of a build, computed without loading a model."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike

from hero_data.corpus.directory import validate_corpus_directory
from hero_data.generation.estimate import Work, estimate_work
from hero_data.generation.job import Job
from hero_data.manifest.schema import Manifest, load_manifest
from hero_data.pipeline.build import prepare_jobs
from hero_data.runtime.storage import Location, resolve_location


@dataclass(frozen=True)
class Totals:
    """The fields are keys of `plan --json`."""

    articles: int
    requests: int
    input_tokens: int
    output_tokens: int
    generators: dict[str, Work]
    hours: float | None
    cost: float | None  # of the generators that have `prices`, plus that of the others at `cost_per_hour`
    costs: dict[str, float]  # by generator, for those whose cost is known


@dataclass(frozen=True)
class Plan(Totals):
    """The remaining work, and its range, which always includes retries."""

    counts_retries: bool  # calibrated on finished articles; otherwise the totals assume that no gate fails
    low: Totals
    high: Totals


def plan_build(
    manifest: Manifest | str | PathLike[str],
    out: Location | None = None,
    limit: int | None = None,
    tokens_per_second: float | None = None,
    cost_per_hour: float | None = None,
) -> Plan:
    """Return the remaining work, excluding the responses that are cached in `out`. Does not modify `out`."""
    manifest = load_manifest(manifest)
    with tempfile.TemporaryDirectory(prefix="hero-data-") as temporary_directory:
        directory = resolve_location(out or temporary_directory)
        validate_corpus_directory(directory)
        jobs = prepare_jobs(manifest, directory, limit, resolve_location(temporary_directory))
        *work_lists, calibrations = zip(*map(estimate_work, jobs), strict=True)
    expected, low, high = (_sum_work(jobs, works, tokens_per_second, cost_per_hour) for works in work_lists)
    return Plan(**vars(expected), counts_retries=all(calibrations), low=low, high=high)


def _sum_work(
    jobs: list[Job], works: Sequence[Work], tokens_per_second: float | None, cost_per_hour: float | None
) -> Totals:
    output_tokens, costs = sum(work.output_tokens for work in works), {}
    for job, work in zip(jobs, works, strict=True):
        if prices := job.generator.prices:
            costs[job.name] = prices.compute_cost(work.input_tokens, work.output_tokens)
        elif tokens_per_second and cost_per_hour is not None:
            costs[job.name] = work.output_tokens / tokens_per_second / 3600 * cost_per_hour
    return Totals(
        articles=max(work.articles for work in works),
        requests=sum(work.requests for work in works),
        input_tokens=sum(work.input_tokens for work in works),
        output_tokens=output_tokens,
        generators={job.name: work for job, work in zip(jobs, works, strict=True)},
        hours=output_tokens / tokens_per_second / 3600 if tokens_per_second else None,
        cost=sum(costs.values()) if costs else None,
        costs=costs,
    )
