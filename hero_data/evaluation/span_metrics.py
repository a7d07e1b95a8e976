"""Character-level precision, recall and F1 of machine spans, pooled over texts."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from hero_data import metrics
from hero_data.evaluation.bootstrap import Results, resample_totals, summarize_samples
from hero_data.labels import HUMAN

SPAN_METRIC_NAMES = ("precision", "recall", "f1")
type Offsets = Sequence[tuple[int, int]]  # the start and end of each machine span of one text


def select_machine_offsets(spans: Iterable[Mapping[str, Any]]) -> Offsets:
    """Return the offsets of the `spans` whose `label` is not human."""
    return [(span["start"], span["end"]) for span in spans if span["label"] != HUMAN]


def build_mask(offsets: Offsets, length: int) -> np.ndarray:
    """Return whether each of `length` characters is within `offsets`."""
    mask = np.zeros(length, bool)
    for start, end in offsets:
        mask[start:end] = True
    return mask


def count_characters(actual: Offsets, predicted: Offsets) -> tuple[int, int, int]:
    """Return the number of characters in both `actual` and `predicted`, in `actual`, and in `predicted`."""
    length = max((end for _, end in (*actual, *predicted)), default=0)
    is_actual, is_predicted = build_mask(actual, length), build_mask(predicted, length)
    return int((is_actual & is_predicted).sum()), int(is_actual.sum()), int(is_predicted.sum())


def measure_spans(
    actual: Iterable[Offsets], predicted: Iterable[Offsets], source_ids: Sequence[str], sample_count: int
) -> Results:
    """Return `precision`, `recall` and `f1`, with `intervals` from resampling the articles in `source_ids`.

    The first three arguments have one entry per text.
    """
    counts = np.array(list(map(count_characters, actual, predicted, strict=True))).reshape(-1, 3)
    overlap, actual_total, predicted_total = resample_totals(counts, source_ids, sample_count)
    denominators = np.array([predicted_total, actual_total, (actual_total + predicted_total) / 2])
    samples = metrics.compute_ratio(overlap, denominators)
    return summarize_samples(SPAN_METRIC_NAMES, samples, len(counts), len(set(source_ids)))
