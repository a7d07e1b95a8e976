"""A split's rows as labelled tokens, in a memory-mapped file."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from hero_data.detector.segmentation import segment_text
from hero_data.detector.tokenization import Tokenizer
from hero_data.labels import HUMAN
from hero_data.training.plan import RowIndex, TrainingPlan

TOKEN_DTYPE = np.dtype([("id", np.int32), ("target", np.int16), ("is_sentence_start", bool)])


@dataclass(frozen=True)
class SpanDataset:
    """Row `i` is `tokens[bounds[i] : bounds[i + 1]]`, without the start and separator tokens."""

    tokens: np.ndarray
    bounds: np.ndarray
    is_mixed: np.ndarray  # whether a row has both human and machine tokens
    rows: RowIndex

    def __len__(self) -> int:
        return len(self.is_mixed)

    def find_sentence_bounds(self, row_index: int) -> np.ndarray:
        """Return the index in `tokens` of each sentence of a row, and of the row's end."""
        start, end = self.bounds[row_index : row_index + 2]
        return np.append(start + np.flatnonzero(self.tokens["is_sentence_start"][start:end]), end)


def tokenize_span_dataset(plan: TrainingPlan, split: str, tokenizer: Tokenizer, path: Path) -> SpanDataset:
    lengths, is_mixed = [0], []
    with path.open("wb") as file:
        for batch, targets in plan.iter_rows(split, ["text", "spans"]):
            for tokens in _tokenize_rows(batch, targets, tokenizer):
                file.write(tokens.tobytes())
                lengths.append(len(tokens))
                is_mixed.append(len(np.unique(tokens["target"])) > 1)
    stored_tokens = np.asarray(np.memmap(path, TOKEN_DTYPE, "r"))
    return SpanDataset(stored_tokens, np.cumsum(lengths), np.array(is_mixed), plan.index_rows(split))


def _tokenize_rows(batch: dict[str, list[Any]], targets: list[int], tokenizer: Tokenizer) -> Iterator[Any]:
    """Each span is segmented separately, so its boundary is exact even within a sentence."""
    rows = [
        [
            (sentence.text, 0 if span["label"] == HUMAN else target)
            for span in spans
            for sentence in segment_text(text[span["start"] : span["end"]])
        ]
        for text, spans, target in zip(batch["text"], batch["spans"], targets, strict=True)
    ]
    encodings = iter(tokenizer.encode_sentences([text for row in rows for text, _ in row]))
    for row in rows:
        segments = list(islice(encodings, len(row)))
        tokens, start = np.zeros(sum(map(len, segments)), TOKEN_DTYPE), 0
        for ids, (_, target) in zip(segments, row, strict=True):
            sentence = tokens[start : start + len(ids)]
            sentence["id"], sentence["target"], sentence["is_sentence_start"][:1] = ids, target, True
            start += len(ids)
        yield tokens
