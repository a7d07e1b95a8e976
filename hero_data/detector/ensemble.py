"""Scoring token sequences with a model's length experts."""

from collections.abc import Sequence

import numpy as np

from hero_data.detector.encoder import compute_probabilities
from hero_data.detector.scorer import Scorer, TextScores
from hero_data.detector.tokenization import split_into_windows, truncate_sequence


class Ensemble(Scorer):
    def score_prefixes(self, sequences: Sequence[np.ndarray]) -> np.ndarray:
        return np.stack([self._run_expert(sequences, length) for length in self.lengths], axis=1)

    def score_sequences(self, sequences: Sequence[np.ndarray]) -> list[TextScores]:
        """Average the probabilities over the experts, and over windows that cover each sequence."""
        window_lists = [split_into_windows(ids, self.lengths[-1]) for ids in sequences]
        scores = self.score_prefixes([window for windows in window_lists for window in windows]).mean(axis=1)
        window_counts = np.array([len(windows) for windows in window_lists], int)
        means = np.add.reduceat(scores, np.cumsum(window_counts) - window_counts) / window_counts[:, None]
        return list(map(TextScores, means))

    def _run_expert(self, sequences: Sequence[np.ndarray], length: int) -> np.ndarray:
        # Truncations of one text at several lengths are often identical, and are scored once.
        keys = [truncate_sequence(ids, length).tobytes() for ids in sequences]
        indices = {key: index for index, key in enumerate(dict.fromkeys(keys))}
        unique_sequences = [np.frombuffer(key, np.int32) for key in indices]
        scores = np.ones((len(unique_sequences), len(self.classes)))
        for network, classifier in self.classifiers:
            if network.length == length:
                membership = np.array([np.isin(self.classes, group) for group in network.outputs.values()])
                probabilities = compute_probabilities(classifier, unique_sequences) @ membership
                # For coarse-to-fine this multiplies p(group) by p(class | group).
                scores *= np.where(membership.any(axis=0), probabilities, 1)
        return scores[[indices[key] for key in keys]]
