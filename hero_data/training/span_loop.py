"""The examples, loss and validation metric of a token classifier."""

import numpy as np
import torch
from scipy.special import softmax

from hero_data import metrics
from hero_data.detector import encoder
from hero_data.training import balancing
from hero_data.training.dataset import WIDTH_MULTIPLE, group_by_width
from hero_data.training.loop import Batch, Epoch, TrainingLoop
from hero_data.training.loss import compute_total_loss
from hero_data.training.span_dataset import SpanDataset
from hero_data.training.splicing import sample_splices

VALIDATION_STRIDE = 16  # adjacent tokens have nearly equal scores


class SpanTrainingLoop(TrainingLoop[SpanDataset]):
    def _count_tokens(self, dataset: SpanDataset) -> int:
        return round(len(dataset.tokens) * (1 + self.recipe.splice_ratio))

    def _sample_epoch(self, dataset: SpanDataset, rng: np.random.Generator) -> Epoch:
        """An epoch has every row once, in windows, and `splice_ratio` splices for each window."""
        width, sizes = self.network.length - 2, np.diff(dataset.bounds).clip(min=1)
        weights = balancing.compute_group_weights(dataset.rows.groups, sizes)
        if self.recipe.balance_classes:
            weights = balancing.balance_classes(dataset.rows.targets, weights * sizes) / sizes
        windows, row_indices = split_rows(dataset.bounds, width)
        splice_count = round(self.recipe.splice_ratio * len(windows))
        splices = sample_splices(dataset, weights * sizes, splice_count, width, rng)
        examples = np.concatenate([windows, splices])
        example_weights = np.concatenate([weights[row_indices], np.ones(len(splices))])
        widths = (np.diff(examples).sum(axis=(1, 2)) + 2) // WIDTH_MULTIPLE * WIDTH_MULTIPLE

        def load_batch(indices: np.ndarray) -> Batch:
            rows = [
                np.concatenate([dataset.tokens[start:end] for start, end in examples[i]]) for i in indices
            ]
            tokens = np.stack([row[: widths[indices[0]] - 2] for row in rows])
            sequences = [self.tokenizer.build_sequence([ids]) for ids in tokens["id"]]
            return Batch(sequences, tokens["target"].astype(np.int64), example_weights[indices])

        return Epoch(group_by_width(widths, self.token_budget, rng), load_batch)

    def _compute_loss(
        self, sequences: list[np.ndarray], targets: torch.Tensor, weights: torch.Tensor
    ) -> torch.Tensor:
        logits = self._compute_logits(sequences, WIDTH_MULTIPLE)[:, 1:-1].flatten(0, 1)
        return compute_total_loss(
            logits, targets.flatten(), weights[:, None].expand_as(targets).flatten(), [], 0
        )

    def _compute_map(self, dataset: SpanDataset) -> metrics.MetricValue:
        """Return the mAP over tokens, on the same windows and splices after every epoch."""
        epoch = self._sample_epoch(dataset, np.random.default_rng(0))
        targets, scores = [np.empty(0, int)], [np.empty((0, len(self.network.outputs)))]
        for batch in map(epoch.load_batch, epoch.batches):
            outputs = encoder.compute_batched_logits(self.model, batch.sequences)
            for logits, row_targets in zip(outputs, batch.targets, strict=True):
                scores.append(softmax(logits[1 : len(row_targets) + 1 : VALIDATION_STRIDE], axis=1))
                targets.append(row_targets[::VALIDATION_STRIDE])
        return metrics.compute_mean_average_precision(np.concatenate(targets), np.concatenate(scores))


def split_rows(bounds: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Return windows of at most `width` tokens that cover each row, shaped as splices, and their rows."""
    lengths = np.diff(bounds)
    counts = -(-lengths // width)
    rows = np.repeat(np.arange(len(lengths)), counts)
    positions = np.arange(len(rows)) - (counts.cumsum() - counts)[rows]
    windows = np.zeros((len(rows), 3, 2), np.int64)
    windows[:, 0] = (
        bounds[rows, None] + (positions[:, None] + [0, 1]) * lengths[rows, None] // counts[rows, None]
    )
    return windows, rows
