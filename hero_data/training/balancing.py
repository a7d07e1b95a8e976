"""Row weights that balance sources, generators and classes."""

import numpy as np

from hero_data import metrics

# A group's total weight is its size to this power. At 0, a few rows would outweigh a large source.
GROUP_SIZE_EXPONENT = 0.5


def compute_group_weights(groups: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return a weight per row, for a loss with `sizes` terms per row. The mean over those terms is 1."""
    weights = np.bincount(groups, sizes)[groups] ** (GROUP_SIZE_EXPONENT - 1)
    return weights / np.average(weights, weights=sizes)


def balance_classes(targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Scale `weights` so that every class has the same total."""
    return metrics.compute_balanced_weights(targets, weights[:, None])[:, 0]
