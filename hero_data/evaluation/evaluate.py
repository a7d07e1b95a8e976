"""Evaluation of a model on a corpus, into metrics.json and a report."""

import logging
from typing import Any

from upath import UPath

from hero_data.corpus.reader import Corpus, open_corpus
from hero_data.detector.artifact import CALIBRATION_FILE, Model
from hero_data.detector.calibration import DEFAULT_FPR, fit_machine_threshold
from hero_data.detector.pretrained import open_detector
from hero_data.errors import InputError
from hero_data.evaluation.bootstrap import Results
from hero_data.evaluation.breakdowns import Breakdowns
from hero_data.evaluation.decisions import measure_false_positives, measure_span_breakdowns
from hero_data.evaluation.directory import (
    FORMAT_VERSION,
    SCORES_FILE,
    STAGING_DIRECTORY,
    publish_results,
    validate_evaluation_directory,
)
from hero_data.evaluation.external_scores import read_external_scores
from hero_data.evaluation.options import EvaluationOptions
from hero_data.evaluation.raid import TARGET_FPR, FixedThreshold, RaidMetric, find_unavailable_reason
from hero_data.evaluation.report import render_evaluation_report
from hero_data.evaluation.scores import Scores, read_cached_scores, write_scores
from hero_data.evaluation.scoring import compute_scores
from hero_data.evaluation.selection import Selection, select_rows
from hero_data.evaluation.warnings import check_metrics, check_model
from hero_data.evaluation.worst_errors import find_worst_errors, read_error_segments
from hero_data.runtime.config_loader import validate_config
from hero_data.runtime.output_directory import lock_output_directory
from hero_data.runtime.redaction import extract_file_name, redact_location
from hero_data.runtime.storage import Location, compute_digest, resolve_location

log = logging.getLogger(__name__)
DEFAULT_INPUT_LENGTHS = (32, 50, 128, 256, 500, 512)


def evaluate_detector(
    model: Location, corpus: Location, out: Location, *, report: bool = True, **options: Any
) -> Results:
    """Write scores.parquet, metrics.json and report.html into `out`, and return the metrics.

    `model` is a model directory, a pretrained classifier, or a file of another detector's scores.
    `options` are the fields of `EvaluationOptions`. Matching scores in `out` are reused.
    """
    config = validate_config(EvaluationOptions, options)
    data, directory, model_path = open_corpus(corpus), resolve_location(out), resolve_location(model)
    has_input_scores = model_path.resolve() == (directory / SCORES_FILE).resolve()
    validate_evaluation_directory(directory, has_input_scores)
    selection = select_rows(data, config.split, config.sources, config.attacks, config.limit)
    rows = selection.rows
    detector = (
        None if model_path.is_file() else open_detector(model, config.human_label).cover_labels(data.labels)
    )
    metric = config.metric or (detector.metadata.recipe.metric if detector else "hero")
    if (raid_unavailable_reason := find_unavailable_reason(rows)) and metric == "raid":
        raise InputError(
            f"{data.directory}: {raid_unavailable_reason}. Evaluate more articles, select the other domains "
            "with --source, or pass --metric hero."
        )
    if detector:
        warnings = check_model(detector, selection, config.allow_trained)
    else:
        warnings, scores = [], read_external_scores(model, selection)
    with lock_output_directory(directory):
        validate_evaluation_directory(directory, has_input_scores)
        if detector:
            has_default_lengths = metric == "hero" and detector.metadata.recipe.head == "text"
            lengths = sorted(config.lengths or (DEFAULT_INPUT_LENGTHS if has_default_lengths else ()))
            scores, has_staged_scores = _score_rows(detector, selection, lengths, config.device, directory)
        elif has_staged_scores := not has_input_scores:
            write_scores(directory / STAGING_DIRECTORY / SCORES_FILE, scores, "")
        results = {
            "format_version": FORMAT_VERSION,
            "model": _describe_model(detector) if detector else {"name": extract_file_name(str(model_path))},
            "corpus": {"name": data.metadata["name"], "fingerprint": data.fingerprint, "split": config.split},
            "classes": scores.classes,
            "metric": metric,
            **_compute_metrics(scores, data, detector, config, warnings, not raid_unavailable_reason),
        }
        for warning in results["warnings"]:
            log.warning(warning)
        page = None
        if report:
            page = render_evaluation_report(results, read_error_segments(selection, results["errors"]))
        publish_results(directory, results, page, has_staged_scores)
    return results


def _score_rows(
    model: Model, selection: Selection, lengths: list[int], device: str | None, directory: UPath
) -> tuple[Scores, bool]:
    """Return the scores, and whether they are in the staging directory instead of `directory`."""
    metadata, ids = model.metadata, selection.rows["id"].to_pylist()
    key = compute_digest(
        metadata.checksums, metadata.run_digest, selection.corpus.fingerprint, selection.split, lengths, ids
    )
    staged_path = directory / STAGING_DIRECTORY / SCORES_FILE
    for path in (directory / SCORES_FILE, staged_path):
        if scores := read_cached_scores(path, key, model, selection):
            log.info("Using the cached scores in %s", path)
            return scores, path is staged_path
    scores = compute_scores(model, selection, lengths, device)
    write_scores(staged_path, scores, key)
    return scores, True


def _compute_metrics(
    scores: Scores,
    corpus: Corpus,
    detector: Model | None,
    config: EvaluationOptions,
    warnings: list[str],
    has_raid: bool,
) -> Results:
    breakdowns = Breakdowns(
        scores, corpus.labels, detector.metadata.corpus if detector else None, config.samples
    )
    hero_results, raid = breakdowns.compute_results(), None
    if has_raid:
        fixed_threshold = _select_fixed_threshold(detector, config.threshold)
        raid = RaidMetric(scores.rows, breakdowns.view.machine_scores, fixed_threshold, config.samples)
    rates = measure_false_positives(scores)
    return {
        "bootstrap_samples": config.samples,
        "warnings": [*warnings, *check_metrics(scores, hero_results, raid)],
        **hero_results,
        "raid": raid and raid.compute_results(),
        "false_positives": rates and {"nominal_fpr": DEFAULT_FPR if detector else None} | rates,
        "spans": measure_span_breakdowns(scores, config.samples),
        "errors": find_worst_errors(scores, breakdowns.view.machine_scores, config.errors),
    }


def _select_fixed_threshold(model: Model | None, threshold: float | None) -> FixedThreshold:
    if threshold is not None:
        return FixedThreshold(threshold, "given")
    if model:
        calibration = model.read_table(CALIBRATION_FILE)
        threshold = fit_machine_threshold(calibration, model.metadata.classes, TARGET_FPR)
    return FixedThreshold(0.5, "default") if threshold is None else FixedThreshold(threshold, "validation")


def _describe_model(model: Model) -> Results:
    recipe, corpus = model.metadata.recipe, model.metadata.corpus
    return {
        "name": redact_location(recipe.name),
        "backbone": redact_location(recipe.backbone),
        "experts": recipe.lengths,
        "seed": model.metadata.seed,
        "trained_on": corpus and corpus.model_dump(),
    }
