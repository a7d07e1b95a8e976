"""The seam probe: whether the seams of a mixed class can be found without reading its wording.

A seam is ranked only against the other boundaries of its own row. Pooled over rows, even uniformly random
seams would be predictable, since a larger fraction of a short row's boundaries are seams.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hero_data.report.feature_rates import rank_features
from hero_data.report.probes import CHANCE_AUROC, FOLD_COUNT, MIN_ARTICLES_PER_CLASS, Features, RowValues
from hero_data.report.seam_features import extract_boundary_features

MAX_SEAM_AUROC = 0.6


@dataclass(frozen=True)
class SeamFinding:
    """The field names are keys of `seams` in audit.json."""

    label: str
    articles: int
    seams: int
    boundaries: int  # the sentence boundaries that are not seams
    auroc: float | None = None
    standard_error: float | None = None
    features: list[str] = field(default_factory=list)
    limit: float = MAX_SEAM_AUROC
    high: bool = False  # `auroc` is above `limit` or a feature leaks the seam, with statistical significance
    skipped: str | None = None


@dataclass(frozen=True)
class _RowBoundaries:
    source_id: str
    features: list[Features]
    is_seam: np.ndarray


def run_seam_probe(label: str, rows: Sequence[RowValues]) -> SeamFinding:
    """Probe `rows`, which have the class `label`. A row counts if it has a seam and another boundary."""
    samples = [sample for sample in map(_list_boundaries, rows) if len(set(sample.is_seam)) == 2]
    is_seam = [bool(value) for sample in samples for value in sample.is_seam]
    article_count = len({sample.source_id for sample in samples})
    finding = SeamFinding(label, article_count, is_seam.count(True), is_seam.count(False))
    if article_count < MIN_ARTICLES_PER_CLASS:
        return replace(finding, skipped=f"Too few articles: the probe needs {MIN_ARTICLES_PER_CLASS}.")
    aurocs = _cross_validate(samples)
    auroc = float(np.mean(aurocs))
    # Any two folds train each other's models, which doubles the variance when there is no leak.
    standard_error = float(np.sqrt(2 * np.var(aurocs, ddof=1) / len(aurocs)))
    features = [boundary for sample in samples for boundary in sample.features]
    rates = rank_features(features, ["seam" if value else "other" for value in is_seam], "seam")
    has_leak = any(rate.is_leaking_feature and rate.class_rate > rate.other_rate for rate in rates)
    return replace(
        finding,
        auroc=round(auroc, 3),
        standard_error=round(standard_error, 3),
        features=[
            f"{rate.name}: {rate.class_rate:.0%} of seams, against {rate.other_rate:.0%}" for rate in rates
        ],
        high=has_leak or auroc > max(MAX_SEAM_AUROC, CHANCE_AUROC + 3 * standard_error),
    )


def _list_boundaries(row: RowValues) -> _RowBoundaries:
    # An imported span may start before the whitespace between two sentences.
    text = row["text"]
    seams = [len(text) - len(text[span["start"] :].lstrip()) for span in row["spans"][1:]]
    features = extract_boundary_features(text, [offset for offset in seams if offset < len(text)])
    return _RowBoundaries(row["source_id"], list(features.values()), np.isin(list(features), seams))


def _cross_validate(samples: list[_RowBoundaries]) -> list[float]:
    """Return each article's AUROC, from a model that was fitted on other articles."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GroupKFold, cross_val_predict

    sizes = [len(sample.is_seam) for sample in samples]
    # A row's seams weigh as much as its other boundaries, as they do in its AUROC.
    weights = [np.where(is_seam := s.is_seam, 1 / is_seam.sum(), 1 / (~is_seam).sum()) for s in samples]
    scores = cross_val_predict(
        LogisticRegression(max_iter=1000),
        DictVectorizer().fit_transform(boundary for sample in samples for boundary in sample.features),
        np.concatenate([sample.is_seam for sample in samples]),
        groups=np.repeat([sample.source_id for sample in samples], sizes),
        cv=GroupKFold(FOLD_COUNT),
        method="decision_function",
        params={"sample_weight": np.concatenate(weights)},
    )
    aurocs = defaultdict(list)
    for sample, row_scores in zip(samples, np.split(scores, np.cumsum(sizes)[:-1]), strict=True):
        differences = row_scores[sample.is_seam, None] - row_scores[~sample.is_seam]
        aurocs[sample.source_id].append((1 + np.sign(differences).mean()) / 2)
    return [float(np.mean(values)) for values in aurocs.values()]
