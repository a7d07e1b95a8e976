"""The evidence for a finding: how often a feature occurs in one class and in the others."""

import heapq
import math
from collections import Counter
from dataclasses import dataclass

from hero_data.report.probes import Features

_MIN_LEAKING_ROWS = 7


@dataclass(frozen=True)
class FeatureRates:
    """The fraction of rows that have a feature, in one class and in the other classes."""

    name: str
    class_rate: float
    other_rate: float
    class_size: int
    other_size: int

    @property
    def is_leaking_feature(self) -> bool:
        """A preamble on 20% of a class barely changes its AUROC, but identifies every row that has it."""
        low_rate, high_rate = sorted((self.class_rate, self.other_rate))
        row_count = self.class_rate * self.class_size + self.other_rate * self.other_size
        if high_rate < max(0.1, 20 * low_rate) or row_count < _MIN_LEAKING_ROWS:
            return False
        pooled_rate = row_count / (self.class_size + self.other_size)
        variance = pooled_rate * (1 - pooled_rate) * (1 / self.class_size + 1 / self.other_size)
        return high_rate - low_rate > 4 * math.sqrt(variance)

    def __str__(self) -> str:
        return f"{self.name} in {self.class_rate:.0%} of its rows, against {self.other_rate:.0%}"


def rank_features(features: list[Features], labels: list[str], label: str) -> list[FeatureRates]:
    """Return the three features whose rates differ most between `label` and the rest, leaking ones first."""
    class_counts, other_counts = Counter[str](), Counter[str]()
    for row, row_label in zip(features, labels, strict=True):
        (class_counts if row_label == label else other_counts).update(name for name in row if row[name])
    class_size = labels.count(label)
    other_size = len(labels) - class_size
    rates = (
        FeatureRates(
            name, class_counts[name] / class_size, other_counts[name] / other_size, class_size, other_size
        )
        for name, count in (class_counts + other_counts).items()
        if count > 2
    )
    return heapq.nlargest(
        3,
        rates,
        key=lambda rate: (rate.is_leaking_feature, abs(rate.class_rate - rate.other_rate), len(rate.name)),
    )
