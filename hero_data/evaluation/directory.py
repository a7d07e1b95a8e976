"""The output directories of an evaluation and of an experiment."""

from contextlib import suppress

from upath import UPath

from hero_data.errors import CorruptFileError, InputError
from hero_data.evaluation.bootstrap import Results
from hero_data.evaluation.scores import is_scores_file
from hero_data.runtime import documents, storage
from hero_data.runtime.documents import REPORT_FILE
from hero_data.runtime.output_directory import (
    commit_result,
    recover_result,
    validate_output_directory,
    validate_targets,
)

FORMAT_VERSION = 1
METRICS_FILE, SCORES_FILE = "metrics.json", "scores.parquet"
STAGING_DIRECTORY = ".unfinished-evaluation"


def validate_evaluation_directory(directory: UPath, has_input_scores: bool) -> None:
    """Raise `InputError` unless `directory` is empty or has an evaluation, or scores that are the input."""
    recover_result(directory)
    names = [METRICS_FILE] if _read_metrics(directory, "bootstrap_samples") else []
    if has_input_scores or is_scores_file(directory / SCORES_FILE):
        names.append(SCORES_FILE)
    is_unfinished = (directory / STAGING_DIRECTORY).exists()
    validate_output_directory(directory, "evaluation", bool(names) or is_unfinished)
    validate_targets(directory, [METRICS_FILE, SCORES_FILE], names)


def validate_experiment_directory(directory: UPath, name: str, overwrite: bool) -> None:
    """Raise `InputError` unless `directory` is empty or has the experiment `name`, or any if `overwrite`."""
    recover_result(directory)
    metrics = _read_metrics(directory, "recipes")
    has_runs = directory.is_dir() and any(directory.glob("runs/*/seed-*/model"))
    validate_output_directory(directory, "experiment", bool(metrics) or has_runs)
    validate_targets(directory, [METRICS_FILE], [METRICS_FILE] if metrics else [])
    if metrics and metrics.get("name") != name and not overwrite:
        raise InputError(
            f"{directory}: contains the results of another experiment, `{metrics.get('name')}`, so it was "
            "not modified. Choose another directory, or pass --overwrite to replace them."
        )


def publish_results(directory: UPath, results: Results, report: str | None, has_staged_scores: bool) -> None:
    """Replace the files of `directory`, which is validated and locked. An outdated report is removed."""
    staging_directory, new_names = directory / STAGING_DIRECTORY, [SCORES_FILE] if has_staged_scores else []
    storage.write_json(staging_directory / METRICS_FILE, results)
    old_names = [METRICS_FILE, *new_names]
    if report or _read_metrics(directory, "corpus") != storage.read_json(staging_directory / METRICS_FILE):
        old_names += documents.list_generated_documents(directory, REPORT_FILE)
    if report:
        new_names.append(documents.select_document_name(directory, REPORT_FILE))
        storage.write_text(staging_directory / new_names[-1], documents.sign_document(report))
    commit_result(staging_directory, [*new_names, METRICS_FILE], old_names)


def _read_metrics(directory: UPath, required_key: str) -> Results | None:
    """Return metrics.json if hero-data wrote it and it has `required_key`. Raise for a newer format."""
    if (path := directory / METRICS_FILE).is_file():
        with suppress(CorruptFileError):
            metrics = storage.read_versioned_json(path, FORMAT_VERSION)
            return metrics if {"corpus", required_key} <= metrics.keys() else None
    return None
