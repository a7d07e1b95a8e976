"""The shortcut audit, which measures how well surface features predict the label.

Each probe fits a logistic regression on one kind of feature. Cross-validation groups rows by article, since
the classes of one article have the same subject and length.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median

from hero_data.labels import HUMAN
from hero_data.report.feature_rates import rank_features
from hero_data.report.probes import (
    CHANCE_AUROC,
    FOLD_COUNT,
    MIN_ARTICLES_PER_CLASS,
    PROBES,
    Features,
    RowValues,
)
from hero_data.report.seams import SeamFinding, run_seam_probe


@dataclass(frozen=True)
class Finding:
    probe: str
    column: str
    auroc: dict[str, float]  # one-vs-rest, so that of `human` is human against machine
    label: str  # the most predictable class
    features: list[str]  # the features that predict `label`
    limit: float
    high: bool  # an AUROC is above `limit` or a feature leaks a label, with statistical significance


@dataclass(frozen=True)
class Audit:
    articles: int
    rows: int
    findings: list[Finding]
    skipped: str | None = None
    chance: float = CHANCE_AUROC
    seams: list[SeamFinding] = field(default_factory=list)

    @property
    def warnings(self) -> list[str]:
        """One for each shortcut in `text`. Shortcuts in `raw_text` are expected, and no detector reads it."""
        return [
            f"Shortcut: the {finding.probe} probe predicts {finding.label} with AUROC "
            f"{finding.auroc[finding.label]:.2f} (chance {self.chance}): {'; '.join(finding.features[:2])}."
            for finding in self.findings
            if finding.high and finding.column == "text"
        ] + [
            f"Shortcut: the seam probe finds the seams of {seam.label} with AUROC {seam.auroc:.2f} "
            f"(chance {self.chance}): {'; '.join(seam.features[:2])}."
            for seam in self.seams
            if seam.high
        ]


def run_audit(rows: Sequence[RowValues], mixed_labels: Iterable[str] = ()) -> Audit:
    """Run every probe on `rows`, which need `source_id`, `label`, `text` and `raw_text`.

    The rows of `mixed_labels` also need `spans`, for the seam probe.
    """
    seams = [run_seam_probe(label, [row for row in rows if row["label"] == label]) for label in mixed_labels]
    article_counts = Counter(label for label, _ in {(row["label"], row["source_id"]) for row in rows})
    usable_rows = [row for row in rows if article_counts[row["label"]] >= MIN_ARTICLES_PER_CLASS]
    if len({row["label"] for row in usable_rows}) < 2:
        reason = f"There are too few articles to audit: two classes need {MIN_ARTICLES_PER_CLASS} each."
        return Audit(len({row["source_id"] for row in rows}), len(rows), [], reason, seams=seams)
    findings = [_run_probe(probe, column, usable_rows) for probe in PROBES for column in ("raw_text", "text")]
    return Audit(len({row["source_id"] for row in usable_rows}), len(usable_rows), findings, seams=seams)


def _run_probe(probe: str, column: str, rows: Sequence[RowValues]) -> Finding:
    extract_features, max_auroc = PROBES[probe]
    labels = [row["label"] for row in rows]
    features = [extract_features(row[column]) for row in rows]
    auroc = _cross_validate(features, labels, [row["source_id"] for row in rows])
    rates = {label: [] if probe == "length" else rank_features(features, labels, label) for label in auroc}
    leaked_labels = [
        label
        for label, class_size in Counter(labels).items()
        if auroc[label] > max(max_auroc, _compute_significance_threshold(class_size, len(rows) - class_size))
        or any(feature.is_leaking_feature for feature in rates[label])
    ]
    # Two classes have equal AUROCs, and the features of the machine class are the informative ones.
    top_label = max(leaked_labels or auroc, key=lambda label: (auroc[label], label != HUMAN))
    evidence = (
        [_format_median_lengths(features, labels, top_label)] if probe == "length" else rates[top_label]
    )
    return Finding(probe, column, auroc, top_label, list(map(str, evidence)), max_auroc, bool(leaked_labels))


def _cross_validate(features: list[Features], labels: list[str], source_ids: list[str]) -> dict[str, float]:
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict

    classes = sorted(set(labels))
    row_counts = Counter(name for row in features for name, value in row.items() if value)
    features = [{name: value for name, value in row.items() if row_counts[name] > 1} for row in features]
    if not any(features):
        return dict.fromkeys(classes, CHANCE_AUROC)
    matrix = DictVectorizer().fit_transform(features)
    model = LogisticRegression(class_weight="balanced", max_iter=1000, tol=1e-3)
    folds = StratifiedGroupKFold(FOLD_COUNT)
    scores = cross_val_predict(model, matrix, labels, groups=source_ids, cv=folds, method="predict_proba")
    return {
        class_name: round(float(roc_auc_score([label == class_name for label in labels], class_scores)), 3)
        for class_name, class_scores in zip(classes, scores.T, strict=True)
    }


def _compute_significance_threshold(class_size: int, other_size: int) -> float:
    """Return the AUROC that is three standard errors above chance."""
    return CHANCE_AUROC + 3 * math.sqrt((class_size + other_size + 1) / (12 * class_size * other_size))


def _format_median_lengths(features: list[Features], labels: list[str], label: str) -> str:
    pairs = list(zip((round(2 ** row["octaves"]) - 1 for row in features), labels, strict=True))
    class_median = median(token_count for token_count, row_label in pairs if row_label == label)
    other_median = median(token_count for token_count, row_label in pairs if row_label != label)
    return f"median {class_median:.0f} tokens, against {other_median:.0f}"
