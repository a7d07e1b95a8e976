"""RAID's metric, with a threshold per domain, and the rates at one fixed threshold for comparison."""

from collections import Counter
from dataclasses import asdict, dataclass

import numpy as np
import pyarrow as pa

from hero_data import metrics
from hero_data.evaluation.bootstrap import MIN_ARTICLES_FOR_INTERVALS, Results
from hero_data.labels import HUMAN

TARGET_FPR, TOLERANCE, MAX_ITERATIONS = 0.05, 0.0005, 50
MIN_HUMAN_ROWS = round(1 / TARGET_FPR)
NO_ATTACK = "none"


@dataclass(frozen=True)
class FixedThreshold:
    threshold: float
    origin: str  # "given", "validation" or "default"


def fit_threshold(human_scores: np.ndarray) -> tuple[float, float]:
    """Return a threshold and its false-positive rate, using the search of RAID's evaluation.

    Thresholds between the same two human scores have equal FPRs but different TPRs, so only the same search
    reproduces the leaderboard: start at the mean, and halve and reverse the step after each overshoot.
    """
    threshold, step, previous_gap, attempts = float(human_scores.mean()), 0.5, 0.0, []
    for _ in range(MAX_ITERATIONS):
        fpr = 1 - float(np.mean(human_scores < threshold))
        gap = TARGET_FPR - fpr
        if abs(gap) <= TOLERANCE:
            return threshold, fpr
        attempts.append((threshold, fpr))
        if previous_gap and (gap < 0) != (previous_gap < 0):
            step /= -2
        elif previous_gap and abs(gap) - abs(previous_gap) > 0.01:
            step = -step
        threshold, previous_gap = threshold + step, gap
    # Use the nearest nonzero rate below the target, or else the nearest above it.
    if below_target := [attempt for attempt in attempts if 0 < attempt[1] <= TARGET_FPR]:
        return min(below_target, key=lambda attempt: (-attempt[1], attempt[0]))
    return min(attempts, key=lambda attempt: (not attempt[1], attempt[1], -attempt[0]))


def find_unavailable_reason(rows: pa.Table) -> str | None:
    """Return why RAID's metric cannot be computed on `rows`, or None if it can."""
    sources, labels, attacks = (rows[name].to_numpy() for name in ("source", "label", "attack"))
    human_counts = Counter(sources[(labels == HUMAN) & ~attacks.astype(bool)])
    smallest_domain = min(sorted(set(sources)), key=human_counts.__getitem__)
    if human_counts[smallest_domain] >= MIN_HUMAN_ROWS:
        return None
    return (
        f"too few human rows to fit a threshold: RAID's metric needs {MIN_HUMAN_ROWS} unattacked ones "
        f"in each domain, and `{smallest_domain}` has {human_counts[smallest_domain]}"
    )


class RaidMetric:
    """Rates are pooled over rows. A row is positive if its score is at least the threshold."""

    def __init__(self, rows: pa.Table, scores: np.ndarray, fixed: FixedThreshold, sample_count: int) -> None:
        self._scores, self._fixed_threshold, self._sample_count = scores, fixed, sample_count
        self._domains = _group_rows(rows["source"])
        self._attacks = _group_rows(rows["attack"].fill_null(NO_ATTACK))
        self._generators, self._decodings = _group_rows(rows["generator"]), _group_rows(rows["decoding"])
        self._article_indices = rows["source_id"].combine_chunks().dictionary_encode().indices.to_numpy()
        self._is_full_extent = ~(rows["extent"].to_numpy() < 1)
        self._is_human = rows["label"].to_numpy() == HUMAN
        self._is_unattacked = rows["attack"].is_null().to_numpy()
        self._is_fixed_positive = scores >= fixed.threshold
        self._is_positive, self._is_tied = np.zeros((2, len(rows)), bool)
        self._thresholds: Results = {}
        self.tied_domains = []
        for name, mask in self._domains.items():
            threshold, fpr = fit_threshold(scores[mask & self._is_human & self._is_unattacked])
            self._thresholds[name] = {"threshold": threshold, "fpr": fpr}
            self._is_positive |= mask & (scores >= threshold)
            # RAID reports no TPR if tied scores keep a domain's FPR above the target.
            if fpr - TARGET_FPR > TOLERANCE:
                self.tied_domains.append(name)
                self._is_tied |= mask

    def compute_results(self) -> Results:
        mask, has_attacks = self._is_full_extent, bool(self._attacks.keys() - {NO_ATTACK})
        attacks = dict(sorted(self._attacks.items(), key=lambda item: item[0] != NO_ATTACK))
        return {
            "target_fpr": TARGET_FPR,
            "thresholds": self._thresholds,
            "fixed_threshold": asdict(self._fixed_threshold),
            "without_attacks": self._compute_breakdowns(mask & self._is_unattacked),
            "with_attacks": self._compute_breakdowns(mask) if has_attacks else None,
            "by_attack": self._compute_group_rates(attacks, mask),
        }

    def _compute_breakdowns(self, mask: np.ndarray) -> Results:
        is_machine, generators = mask & ~self._is_human, self._generators.items()
        return self._compute_rates(mask) | {
            "tpr_interval": self._compute_tpr_interval(mask),
            "by_domain": self._compute_group_rates(self._domains, mask),
            "by_generator": self._compute_group_rates(self._generators, is_machine),
            "by_decoding": self._compute_group_rates(self._decodings, is_machine),
            "by_domain_and_generator": {
                domain: {
                    name: self._compute_rates(is_machine & in_domain & m)["tpr"] for name, m in generators
                }
                for domain, in_domain in self._domains.items()
            },
        }

    def _compute_group_rates(self, groups: dict[str, np.ndarray], mask: np.ndarray) -> Results:
        return {name: self._compute_rates(mask & group_mask) for name, group_mask in groups.items()}

    def _compute_rates(self, mask: np.ndarray) -> Results:
        is_machine, is_human = mask & ~self._is_human, mask & self._is_human
        return {
            "tpr": None if self._is_tied[is_machine].any() else _compute_rate(self._is_positive[is_machine]),
            "fpr": _compute_rate(self._is_positive[is_human]),
            "fixed_tpr": _compute_rate(self._is_fixed_positive[is_machine]),
            "fixed_fpr": _compute_rate(self._is_fixed_positive[is_human]),
            "machine_rows": int(is_machine.sum()),
            "human_rows": int(is_human.sum()),
        }

    def _compute_tpr_interval(self, mask: np.ndarray) -> list[float] | None:
        """Refit the thresholds in each bootstrap sample, since they cause most of the variance."""
        article_count, estimate = self._article_indices.max() + 1, self._compute_rates(mask)["tpr"]
        if estimate is None or not self._sample_count or article_count < MIN_ARTICLES_FOR_INTERVALS:
            return None
        samples = metrics.resample_articles(article_count, self._sample_count)[:, 1:]
        true_positives, totals = np.zeros((2, self._sample_count))
        for domain in self._domains.values():
            is_human = domain & self._is_human & self._is_unattacked
            is_machine = domain & mask & ~self._is_human
            human_scores, human_articles = self._scores[is_human], self._article_indices[is_human]
            machine_scores, machine_articles = self._scores[is_machine], self._article_indices[is_machine]
            for index, counts in enumerate(samples.T):
                if len(negatives := human_scores.repeat(counts[human_articles])):
                    weights, threshold = counts[machine_articles], np.quantile(negatives, 1 - TARGET_FPR)
                    true_positives[index] += weights[machine_scores > threshold].sum()
                    totals[index] += weights.sum()
        return metrics.compute_interval(metrics.compute_ratio(true_positives, totals), estimate)


def _group_rows(column: pa.ChunkedArray) -> dict[str, np.ndarray]:
    """Return a row mask for each non-empty value of `column`, sorted by value."""
    encoded = column.fill_null("").combine_chunks().dictionary_encode()
    names, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    return {name: codes == names.index(name) for name in sorted(names) if name}


def _compute_rate(is_positive: np.ndarray) -> metrics.MetricValue:
    return float(is_positive.mean()) if len(is_positive) else None
