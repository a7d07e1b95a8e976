"""A split's rows, tokenized once into a memory-mapped file, and the batches of an epoch."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hero_data.detector.recipe import Recipe
from hero_data.detector.tokenization import Tokenizer, truncate_sequence

BATCHES_PER_SORT_POOL = 32
WIDTH_MULTIPLE = 8


@dataclass(frozen=True)
class TokenizedDataset:
    """Memory holds four numbers per row; `token_ids` stays on disk."""

    token_ids: np.ndarray
    offsets: np.ndarray
    lengths: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.targets)

    def get_sequence(self, index: int, max_length: int) -> np.ndarray:
        start = self.offsets[index]
        return truncate_sequence(self.token_ids[start : start + self.lengths[index]], max_length)

    def remap_targets(self, new_indices: Sequence[int]) -> TokenizedDataset:
        """Replace each target with `new_indices[target]`, and drop the rows for which that is -1."""
        targets = np.array(new_indices)[self.targets]
        mask = targets >= 0
        return TokenizedDataset(
            self.token_ids, self.offsets[mask], self.lengths[mask], targets[mask], self.weights[mask]
        )


def tokenize_dataset(
    batches: Iterable[tuple[list[str], list[int]]], tokenizer: Tokenizer, max_length: int, path: Path
) -> TokenizedDataset:
    """Write the token ids to `path`. Each of `batches` is a list of texts and their class indices."""
    batch_lengths, targets = [], []
    with path.open("wb") as file:
        for texts, batch_targets in batches:
            sequences = tokenizer.encode_texts(texts, max_length)
            file.write(np.concatenate(sequences).tobytes())
            batch_lengths.append([len(ids) for ids in sequences])
            targets.append(batch_targets)
    lengths = np.concatenate(batch_lengths)
    offsets = np.cumsum(lengths) - lengths
    token_ids = np.memmap(path, np.int32, "r")
    return TokenizedDataset(token_ids, offsets, lengths, np.concatenate(targets), np.ones(len(lengths)))


def sample_batches(
    lengths: np.ndarray,
    max_length: int,
    recipe: Recipe,
    rng: np.random.Generator,
    token_budget: int | None = None,
) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the row indices of each batch of one epoch, and each row's truncated length.

    With `token_budget`, rows are truncated to a multiple of `WIDTH_MULTIPLE`, so that a batch has no padding.
    """
    row_count, lengths = len(lengths), np.minimum(lengths, max_length)
    if crop_lengths := [length for length in recipe.crop_lengths if length < max_length]:
        is_cropped = rng.random(row_count) < recipe.crop_probability
        lengths = np.where(is_cropped, np.minimum(lengths, rng.choice(crop_lengths, row_count)), lengths)
    if token_budget:
        lengths = np.where(lengths < WIDTH_MULTIPLE, lengths, lengths // WIDTH_MULTIPLE * WIDTH_MULTIPLE)
        return group_by_width(lengths, token_budget, rng), lengths
    order = rng.permutation(row_count)
    if recipe.sort_batches:
        pool_indices = np.arange(row_count) // (recipe.batch_size * BATCHES_PER_SORT_POOL)
        order = order[np.lexsort((lengths[order], pool_indices))]
    starts = rng.permutation(np.arange(0, row_count, recipe.batch_size))
    return [order[start : start + recipe.batch_size] for start in starts], lengths


def group_by_width(widths: np.ndarray, token_budget: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Return shuffled batches of one width each, which need neither padding nor an attention mask."""
    batches = []
    for width in np.unique(widths[widths > 0]):
        indices = rng.permutation(np.flatnonzero(widths == width))
        batches += np.array_split(indices, -(-len(indices) // max(1, token_budget // width)))
    return [batches[index] for index in rng.permutation(len(batches))]
