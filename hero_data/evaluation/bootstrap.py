"""Metrics of a subset of rows, with bootstrap intervals over articles."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hero_data import metrics
from hero_data.detector.calibration import compute_machine_scores
from hero_data.labels import HUMAN

METRIC_NAMES = ("map", "pd_at_5fpr", "f1", "tpr_at_5fpr", "tpr_at_1fpr", "auroc")
CLASS_METRIC_NAMES = ("ap", "pd_at_5fpr", "f1")
MIN_ARTICLES_FOR_INTERVALS = 10
MAX_WEIGHTS_PER_CHUNK = 2_000_000
type Results = dict[str, Any]  # an object in metrics.json


@dataclass(frozen=True)
class View:
    """Scores and targets of one classification task."""

    classes: list[str]
    targets: np.ndarray  # each row's class index, or -1 for a class without scores
    scores: np.ndarray
    machine_scores: np.ndarray


def create_view(classes: list[str], row_classes: Sequence[str | None], scores: np.ndarray) -> View:
    indices = {name: index for index, name in enumerate(classes)}
    targets = np.array([indices.get(name or "", -1) for name in row_classes])
    if np.allclose(scores.sum(axis=1), 1):
        return View(classes, targets, scores, compute_machine_scores(scores, classes))
    return View(classes, targets, scores, -scores[:, indices[HUMAN]])


@dataclass(frozen=True)
class Measurement:
    """The last axis of each metric array is the bootstrap sample. Sample 0 is the original data."""

    row_indices: np.ndarray
    class_metrics: np.ndarray  # by CLASS_METRIC_NAMES and class
    metrics: np.ndarray  # by METRIC_NAMES


class Bootstrap:
    """All subsets use the same samples of articles, so means over subsets have intervals too."""

    def __init__(self, source_ids: np.ndarray, labels: np.ndarray, sample_count: int) -> None:
        unique_ids, self._article_indices = np.unique(source_ids, return_inverse=True)
        self._label_indices = np.unique(labels, return_inverse=True)[1]
        self._is_machine = labels != HUMAN
        self._counts = metrics.resample_articles(len(unique_ids), sample_count)

    def measure_rows(self, view: View, indices: np.ndarray) -> Measurement:
        sample_count = self._counts.shape[1]
        chunk_count = min(sample_count, 1 + len(indices) * sample_count // MAX_WEIGHTS_PER_CHUNK)
        is_machine, machine_scores = self._is_machine[indices], view.machine_scores[indices]
        class_chunks, binary_chunks = [], []
        for chunk in np.array_split(self._counts, chunk_count, axis=1):
            counts = chunk[self._article_indices[indices]]
            class_chunks.append(_compute_class_metrics(view, indices, counts))
            weights = metrics.compute_balanced_weights(self._label_indices[indices], counts)
            ranking = metrics.Ranking(is_machine, machine_scores, weights)
            binary_chunks.append(
                [ranking.compute_tpr(0.05), ranking.compute_tpr(0.01), ranking.compute_auroc()]
            )
        class_metrics = np.concatenate(class_chunks, axis=-1)
        class_means = metrics.compute_mean(class_metrics.swapaxes(0, 1))
        return Measurement(indices, class_metrics, np.vstack([class_means, np.hstack(binary_chunks)]))

    def average_measurements(self, measurements: Sequence[Measurement]) -> Results:
        """Return the mean of each metric. `chance_map` is the mAP of uninformative scores."""
        indices = np.unique(np.concatenate([np.empty(0, int), *(m.row_indices for m in measurements)]))
        undefined = np.full((len(METRIC_NAMES), 1), np.nan)
        means = metrics.compute_mean([m.metrics for m in measurements]) if measurements else undefined
        class_counts = [np.count_nonzero(~np.isnan(m.class_metrics[0, :, 0])) for m in measurements]
        chance_maps = [1 / count for count in class_counts if count]
        chance_map = float(np.mean(chance_maps)) if chance_maps else None
        return self._summarize_samples(METRIC_NAMES, means, indices) | {"chance_map": chance_map}

    def describe_measurement(self, view: View, measurement: Measurement) -> Results:
        """Return the metrics of one subset, with per-class metrics and the confusion matrix."""
        indices = measurement.row_indices[view.targets[measurement.row_indices] >= 0]
        targets, class_metrics = view.targets[indices], measurement.class_metrics
        matrix = metrics.compute_confusion_matrix(targets, view.scores[indices], np.ones((len(indices), 1)))
        by_class = {
            name: self._summarize_samples(CLASS_METRIC_NAMES, class_metrics[:, c], indices[targets == c])
            for c, name in enumerate(view.classes)
        }
        details = {"by_class": by_class, "confusion": matrix[..., 0].astype(int).tolist()}
        return self.average_measurements([measurement]) | details

    def _summarize_samples(self, names: Sequence[str], samples: np.ndarray, indices: np.ndarray) -> Results:
        article_count = len(np.unique(self._article_indices[indices]))
        return summarize_samples(names, samples, len(indices), article_count)


def resample_totals(values: np.ndarray, source_ids: Sequence[str], sample_count: int) -> np.ndarray:
    """Return the sum of each column of `values` in each bootstrap sample. Sample 0 is the original data."""
    unique_ids, article_indices = np.unique(source_ids, return_inverse=True)
    totals = np.zeros((len(unique_ids), values.shape[1]))
    np.add.at(totals, article_indices, values)
    # Unlike `@`, einsum does not copy the uint8 multiplicities to float64.
    return np.einsum("ac,as->cs", totals, metrics.resample_articles(len(unique_ids), sample_count))


def summarize_samples(
    names: Sequence[str], samples: np.ndarray, row_count: int, article_count: int
) -> Results:
    """Return the estimate and the interval of each of `names`. `samples` has a row for each."""
    estimates, intervals = {}, dict.fromkeys(names)
    for name, values in zip(names, samples, strict=True):
        estimates[name] = metrics.convert_to_metric(values[0])
        if article_count >= MIN_ARTICLES_FOR_INTERVALS:
            intervals[name] = metrics.compute_interval(values[1:], values[0])
    return estimates | {"intervals": intervals, "rows": row_count, "articles": article_count}


def _compute_class_metrics(view: View, indices: np.ndarray, counts: np.ndarray) -> np.ndarray:
    has_class = view.targets[indices] >= 0
    targets, scores = view.targets[indices[has_class]], view.scores[indices[has_class]]
    weights = metrics.compute_balanced_weights(targets, counts[has_class])
    rankings = [metrics.compute_ranking_metrics(targets == c, s, weights) for c, s in enumerate(scores.T)]
    f1 = metrics.compute_class_f1(metrics.compute_confusion_matrix(targets, scores, weights))
    return np.concatenate([np.swapaxes(rankings, 0, 1), [f1]])
