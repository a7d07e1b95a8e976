"""Weighted detection metrics. An undefined value is NaN until `convert_to_metric` makes it None.

`weights` has a row per text and a column per bootstrap sample, so that scores are sorted once for all
samples. The tests compare each metric with scikit-learn's.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy.special import bdtr

type MetricValue = float | None


def convert_to_metric(value: float) -> MetricValue:
    return None if np.isnan(value) else float(value)


def compute_ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator > 0, denominator, np.nan)


def compute_mean(values: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """Return the mean along the first axis, ignoring NaN."""
    return compute_ratio(np.nansum(values, axis=0), np.sum(~np.isnan(np.asarray(values)), axis=0))


def compute_balanced_weights(targets: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """Return N / (C × nᵢ) per row, which weights all classes equally. `counts` is each row's multiplicity."""
    weights = np.ones((len(targets), 1)) if counts is None else counts.astype(float)
    classes, class_indices = np.unique(targets, return_inverse=True)
    sizes = _aggregate_weights(class_indices, len(classes), weights)
    class_weights = np.nan_to_num(compute_ratio(sizes.sum(axis=0), np.count_nonzero(sizes, axis=0) * sizes))
    return weights * class_weights[class_indices]


class Ranking:
    """Rows sorted by score. Each metric has one value per column of `weights`."""

    def __init__(self, is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> None:
        self._scores, self._weights = scores, weights
        self._positives, self._negatives = (
            np.flatnonzero(mask)[np.argsort(-scores[mask])] for mask in (is_positive, ~is_positive)
        )
        self._true_positives, positive_total = self._accumulate_weights(self._positives, "right")
        self._false_positives, self._negative_total = self._accumulate_weights(self._negatives, "right")
        self._positive_total = np.where(self._negative_total > 0, positive_total, 0)

    def compute_average_precision(self) -> np.ndarray:
        precisions = compute_ratio(self._true_positives, self._true_positives + self._false_positives)
        return np.minimum(self._average_over_positives(precisions), 1)

    def compute_tpr(self, fpr: float) -> np.ndarray:
        """Return the best true-positive rate at a false-positive rate of at most `fpr`."""
        is_allowed = self._false_positives <= (fpr + 1e-9) * self._negative_total
        detected = self._true_positives.max(axis=0, where=is_allowed, initial=0)
        return compute_ratio(detected, self._positive_total)

    def compute_auroc(self) -> np.ndarray:
        """Return the probability that a positive outscores a negative. A tie counts as half."""
        outscoring = (self._false_positives + self._accumulate_weights(self._negatives, "left")[0]) / 2
        return 1 - self._average_over_positives(compute_ratio(outscoring, self._negative_total)).clip(max=1)

    def _accumulate_weights(
        self, indices: np.ndarray, side: Literal["left", "right"]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the weight of `indices` above each positive ("right" includes ties), and their total."""
        sums = np.zeros((len(indices) + 1, self._weights.shape[1]))
        np.cumsum(self._weights[indices], axis=0, out=sums[1:])
        return sums[np.searchsorted(-self._scores[indices], -self._scores[self._positives], side)], sums[-1]

    def _average_over_positives(self, values: np.ndarray) -> np.ndarray:
        return compute_ratio(np.nansum(self._weights[self._positives] * values, axis=0), self._positive_total)


def compute_ranking_metrics(
    is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray, fpr: float = 0.05
) -> tuple[np.ndarray, np.ndarray]:
    """Return average precision, and the best true-positive rate at a false-positive rate of at most `fpr`."""
    ranking = Ranking(is_positive, scores, weights)
    return ranking.compute_average_precision(), ranking.compute_tpr(fpr)


def compute_mean_average_precision(targets: np.ndarray, scores: np.ndarray) -> MetricValue:
    """Return the one-vs-rest mean over the classes in `targets`. `scores` has a column per class."""
    weights = compute_balanced_weights(targets)
    values = [compute_ranking_metrics(targets == c, column, weights)[0] for c, column in enumerate(scores.T)]
    return convert_to_metric(compute_mean(values)[0])


def compute_confusion_matrix(targets: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return weights by true class, predicted class and sample. `scores` has a column per class."""
    size = scores.shape[1]
    cell_indices = targets * size + scores.argmax(axis=1)
    return _aggregate_weights(cell_indices, size**2, weights).reshape(size, size, -1)


def compute_class_f1(confusion_matrix: np.ndarray) -> np.ndarray:
    actual, predicted = confusion_matrix.sum(axis=1), confusion_matrix.sum(axis=0)
    is_defined = (actual > 0) & (np.count_nonzero(actual, axis=0) > 1)
    return compute_ratio(2 * np.diagonal(confusion_matrix).T, (actual + predicted) * is_defined)


def resample_articles(article_count: int, sample_count: int, seed: int = 0) -> np.ndarray:
    """Return each article's multiplicity in each bootstrap sample. Column 0 is the original data."""
    rng = np.random.default_rng(seed)
    counts = np.ones((article_count, sample_count + 1), np.uint8)
    for sample in counts.T[1:]:
        sample[:] = np.bincount(rng.integers(article_count, size=article_count), minlength=article_count)
    return counts


def compute_interval(samples: np.ndarray, estimate: float) -> list[float] | None:
    """Return the central 95% of `samples`, shifted so that their median equals `estimate`.

    Resampling few rows biases average precision upwards, so unshifted percentiles would be optimistic.
    """
    if np.isnan(samples).all():
        return None
    low, median, high = np.nanpercentile(samples, [2.5, 50, 97.5])
    return np.clip(estimate - median + np.array([low, high]), 0, 1).tolist()


def compute_min_negative_count(fpr: float, confidence: float = 0.95) -> int:
    """Return the minimum number of negatives for which `fit_conservative_threshold` is defined."""
    return int(np.ceil(np.log1p(-confidence) / np.log1p(-fpr)))


def fit_conservative_threshold(negatives: np.ndarray, fpr: float, confidence: float = 0.95) -> MetricValue:
    """Return the lowest score in `negatives` that at most `fpr` of new ones exceed, with `confidence`."""
    count = len(negatives)
    rank = np.count_nonzero(bdtr(np.arange(count), count, fpr) <= 1 - confidence)
    return float(np.sort(negatives)[-rank]) if rank else None


def _aggregate_weights(group_indices: np.ndarray, group_count: int, weights: np.ndarray) -> np.ndarray:
    totals = np.zeros((group_count, weights.shape[1]))
    for index in np.unique(group_indices):
        totals[index] = weights[group_indices == index].sum(axis=0)
    return totals
