"""Scoring every token of a text with one encoder, in overlapping windows."""

import math
from collections.abc import Sequence
from itertools import islice

import numpy as np

from hero_data.detector.decoding import pool_token_logits
from hero_data.detector.encoder import compute_batched_logits
from hero_data.detector.scorer import Scorer, TextScores

MIN_OVERLAP = 0.25  # of a window


class TokenClassifier(Scorer):
    def score_prefixes(self, sequences: Sequence[np.ndarray]) -> np.ndarray:
        return self.score_truncations(sequences, self.lengths * len(sequences))[:, None]

    def score_sequences(self, sequences: Sequence[np.ndarray]) -> list[TextScores]:
        window_lists = [plan_windows(len(ids) - 2, self.lengths[0] - 2) for ids in sequences]
        inputs = [
            self.tokenizer.build_sequence([ids[1:-1][window]])
            for ids, windows in zip(sequences, window_lists, strict=True)
            for window in windows
        ]
        ((_, classifier),) = self.classifiers
        outputs = iter(compute_batched_logits(classifier, inputs))
        merged = [merge_windows(windows, list(islice(outputs, len(windows)))) for windows in window_lists]
        return [TextScores(pool_token_logits(logits), logits) for logits in merged]


def plan_windows(token_count: int, width: int) -> list[slice]:
    """Return the fewest evenly spaced windows of `width` tokens that overlap by at least `MIN_OVERLAP`."""
    width = min(width, token_count)
    stride_count = math.ceil((token_count - width) / max(1, width * (1 - MIN_OVERLAP)))
    starts = np.linspace(0, token_count - width, stride_count + 1).round().astype(int).tolist()
    return [slice(start, start + width) for start in starts]


def merge_windows(windows: Sequence[slice], outputs: Sequence[np.ndarray]) -> np.ndarray:
    """Return each token's mean logits, weighted by its distance from the edge of each window."""
    width = windows[0].stop
    weights = np.minimum(np.arange(1, width + 1), np.arange(width, 0, -1))[:, None]
    sums, totals = np.zeros((windows[-1].stop, outputs[0].shape[1])), np.zeros((windows[-1].stop, 1))
    for window, logits in zip(windows, outputs, strict=True):
        sums[window] += weights * logits[1 : width + 1]
        totals[window] += weights
    return sums / totals
