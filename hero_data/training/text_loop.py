"""The examples, loss and validation metric of a whole-text classifier."""

from functools import cached_property
from itertools import batched

import numpy as np
import torch
from torch import Tensor

from hero_data import metrics
from hero_data.detector import encoder
from hero_data.runtime.progress import Progress
from hero_data.training.balancing import balance_classes
from hero_data.training.dataset import WIDTH_MULTIPLE, TokenizedDataset, sample_batches
from hero_data.training.loop import Batch, Epoch, TrainingLoop
from hero_data.training.loss import compute_total_loss

VALIDATION_CHUNK_SIZE = 4096


class TextTrainingLoop(TrainingLoop[TokenizedDataset]):
    @cached_property
    def _groups(self) -> list[Tensor]:
        names, recipe = list(self.network.outputs), self.recipe
        groups = [[names.index(c) for c in group if c in names] for group in (recipe.groups or {}).values()]
        return [torch.tensor(g, device=self.device) for g in groups if len(g) > 1 and recipe.guidance]

    def _count_tokens(self, dataset: TokenizedDataset) -> int:
        return int(dataset.lengths.clip(max=self.network.length).sum())

    def _sample_epoch(self, dataset: TokenizedDataset, rng: np.random.Generator) -> Epoch:
        token_budget = self.token_budget if self.state.batch_scale > 1 else None
        batches, lengths = sample_batches(
            dataset.lengths, self.network.length, self.recipe, rng, token_budget
        )
        weights = dataset.weights
        if self.recipe.balance_classes:
            weights = balance_classes(dataset.targets, weights)

        def load_batch(indices: np.ndarray) -> Batch:
            sequences = [dataset.get_sequence(index, lengths[index]) for index in indices]
            # The loss is a mean, which would give less weight to a row in a large batch of short rows.
            relative_size = len(indices) * len(batches) / len(dataset) if token_budget else 1
            return Batch(sequences, dataset.targets[indices], weights[indices] * relative_size)

        return Epoch(batches, load_batch)

    def _compute_loss(self, sequences: list[np.ndarray], targets: Tensor, weights: Tensor) -> Tensor:
        padding_multiple = WIDTH_MULTIPLE if self.state.batch_scale > 1 else encoder.PADDING_MULTIPLE
        logits = self._compute_logits(sequences, padding_multiple)
        return compute_total_loss(logits, targets, weights, self._groups, self.recipe.guidance)

    def _compute_map(self, dataset: TokenizedDataset) -> metrics.MetricValue:
        scores = [np.empty((0, len(self.network.outputs)))]
        with Progress("Validating", len(dataset), "texts") as progress:
            for indices in batched(range(len(dataset)), VALIDATION_CHUNK_SIZE, strict=False):
                sequences = [dataset.get_sequence(index, self.network.length) for index in indices]
                scores.append(encoder.compute_probabilities(self.model, sequences))
                progress.advance(len(indices))
        return metrics.compute_mean_average_precision(dataset.targets, np.concatenate(scores))
