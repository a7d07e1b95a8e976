"""The commands that build and check a corpus."""

import json
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from hero_data.cli.output import format_report_location, print_corpus_summary, print_table
from hero_data.errors import InputError

if TYPE_CHECKING:
    from hero_data.generation.estimate import Work
    from hero_data.pipeline.plan import Totals

ManifestName = Annotated[
    str, Argument(metavar="MANIFEST", help="A path, or demo, news, paper, raid or robust.")
]
Directory = Annotated[str, Argument(metavar="DIR", help="A corpus directory or URL.")]
Limit = Annotated[int | None, Option(min=1, help="Use a seeded sample of this many articles.")]


def run_build_command(
    manifest: ManifestName,
    out: Annotated[str, Option(metavar="DIR", help="A new directory or URL, or that of an earlier build.")],
    limit: Limit = None,
    prefect: Annotated[bool, Option(help="Run as a Prefect flow.")] = True,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Generate on this Ray cluster; `local` starts one.")
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace a corpus of another origin, or one larger than --limit.")
    ] = False,
    max_tokens: Annotated[
        int | None, Option(min=1, help="Stop before this run's input and output tokens could exceed this.")
    ] = None,
) -> None:
    """Build a corpus, requesting only the responses that are not cached."""
    from hero_data.manifest.schema import load_manifest

    load_manifest(manifest)  # Report an invalid manifest before Prefect starts.
    if prefect:
        from hero_data.flows.local_server import build_with_prefect

        result = build_with_prefect(manifest, out, limit, ray, overwrite, max_tokens)
    elif ray:
        raise InputError("--ray requires Prefect, so it cannot be combined with --no-prefect.")
    else:
        from hero_data.pipeline.build import build_corpus

        result = build_corpus(manifest, out, limit, overwrite=overwrite, max_tokens=max_tokens)
    location = f"{out.rstrip('/')}/{result.corpus.directory.name}" if result.is_sample else out
    print_corpus_summary(result.corpus, location, result.warnings)


def run_plan_command(
    manifest: ManifestName,
    out: Annotated[str | None, Option(metavar="DIR", help="Exclude the responses cached here.")] = None,
    limit: Limit = None,
    tokens_per_second: Annotated[float, Option(min=1, help="Output tokens per second.")] = 3000,
    cost_per_hour: Annotated[float | None, Option(min=0, help="The hourly price of the engine.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Estimate the remaining work of a build, without loading a model."""
    from hero_data.pipeline.plan import plan_build

    estimate = plan_build(manifest, out, limit, tokens_per_second, cost_per_hour)
    if as_json:
        print(json.dumps(asdict(estimate), indent=2))
        return
    low, high = estimate.low, estimate.high
    header = ["generator", "articles", "requests", "input tokens", "output tokens"]
    rows = [_format_work(name, work, high.generators[name]) for name, work in low.generators.items()]
    rows.append(_format_work("all", low, high))
    cost_suffix = ""
    if estimate.cost is not None:
        header.append("cost")
        costs = [(low.costs.get(name), high.costs.get(name)) for name in estimate.generators]
        for row, (low_cost, high_cost) in zip(rows, [*costs, (low.cost, high.cost)], strict=True):
            row.append("" if low_cost is None else _format_range(low_cost, high_cost, 2))
        cost_suffix = f", at a cost of {rows[-1][-1]}"
    print_table(header, rows)
    hours = _format_range(low.hours, high.hours, 2)
    print(f"\n{hours} hours at {tokens_per_second:,.0f} output tokens per second{cost_suffix}.")
    if estimate.costs and (unpriced_names := estimate.generators.keys() - estimate.costs.keys()):
        print(f"The cost excludes {', '.join(sorted(unpriced_names))}: set `prices`, or --cost-per-hour.")
    if estimate.counts_retries:
        print("The range includes retries, and is calibrated on the finished articles.")
    elif estimate.requests:
        print("The range includes retries. To narrow it, build with --limit 50, then plan with --out.")


def _format_work(name: str, low: Work | Totals, high: Work | Totals) -> list[object]:
    keys = "requests", "input_tokens", "output_tokens"
    return [name, low.articles, *(_format_range(getattr(low, key), getattr(high, key)) for key in keys)]


def _format_range(low: float | None, high: float | None, digits: int = 0) -> str:
    return " to ".join(dict.fromkeys(f"{value:,.{digits}f}" for value in (low, high)))


def run_verify_command(directory: Directory) -> None:
    """Check a corpus's checksums, schema and record counts, and that no article is in two splits."""
    from hero_data.corpus.verify import verify_corpus

    corpus = verify_corpus(directory)
    row_count, reject_count = corpus.rows().count_rows(), corpus.rejects().count_rows()
    print(f"{corpus.directory}: verified, with {row_count:,} rows and {reject_count:,} rejects.")


def run_report_command(directory: Directory) -> None:
    """Write a corpus's report.html and audit.json."""
    from hero_data.report.corpus import report_corpus

    for warning in report_corpus(directory).warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    print(format_report_location(directory))


def run_serve_command(
    port: Annotated[int, Option(min=1, max=65535, help="The port of the UI.")] = 4200,
) -> None:
    """Start a Prefect server with its UI, and serve the deployments."""
    from hero_data.flows.local_server import serve_deployments

    serve_deployments(port)
