"""Thresholds of a span detector, which hold for its worst source and for documents of any length.

A document's odds are the mean of its passages' odds. So the scores of several texts give the score of their
concatenation, and short validation texts can stand for the long documents that a source lacks.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from hero_data import metrics
from hero_data.detector import calibration
from hero_data.detector.calibration import CALIBRATION_LENGTHS, COMPLETE, PREFIX
from hero_data.labels import HUMAN

CONCATENATION_COUNT = 2000


def fit_span_thresholds(
    table: pa.Table, classes: list[str], flagged_classes: Sequence[str], fpr: float
) -> dict[int, float]:
    """Return a threshold by lower bound for each length bin, or none if too few human texts were scored.

    At both bounds of a bin, at most `fpr` of the texts of each source exceed it. For the pooled human texts
    that holds with 95% confidence if there are enough; otherwise none of them exceeds it.
    """
    if len(calibration.list_human_lengths(table)) < metrics.compute_min_negative_count(fpr):
        return {}
    table = calibration.select_negative_rows(table, flagged_classes)
    probabilities = calibration.get_probabilities(table, classes)
    odds = probabilities / probabilities[:, :1].clip(min=1e-100)
    labels, inputs, lengths = (table[name].to_numpy() for name in ("label", "input", "length"))
    groups, rng = calibration.index_groups(table), np.random.default_rng(0)

    def count_texts(mask: np.ndarray, length: int) -> int:
        return round(length / lengths[mask].mean())

    def score_documents(mask: np.ndarray, length: int) -> np.ndarray:
        """Return the flag scores of the rows in `mask`, concatenated at random to about `length` tokens."""
        document_odds = odds[mask]
        if (text_count := count_texts(mask, length)) > 1:
            indices = rng.choice(np.flatnonzero(mask), (CONCATENATION_COUNT, text_count))
            document_odds = (odds[indices] * lengths[indices, None]).sum(axis=1)
        scores = document_odds / document_odds.sum(axis=1, keepdims=True)
        return calibration.compute_flag_scores(scores, classes, flagged_classes)

    def iter_thresholds(length: int) -> Iterator[float]:
        # Each text occurs once: as its prefix of `length` tokens, or complete if it is shorter.
        mask = ((inputs == PREFIX) & (lengths == length)) | ((inputs == COMPLETE) & (lengths < length))
        is_human = mask & (labels == HUMAN)
        # The confidence bound counts only the documents that these texts could fill without repetition.
        document_count = int(is_human.sum()) // count_texts(is_human, length)
        level = metrics.fit_conservative_threshold(np.linspace(0, 1, document_count), fpr) or 1
        yield np.quantile(score_documents(is_human, length), level)
        for group in np.unique(groups[mask]):
            yield np.quantile(
                score_documents(mask & (groups == group), length), 1 - fpr, method="inverted_cdf"
            )

    bounds = [*CALIBRATION_LENGTHS, 2 * CALIBRATION_LENGTHS[-1]]
    by_bound = {length: max(iter_thresholds(length)) for length in bounds}
    return {
        n: calibration.add_rounding_margin(max(by_bound[n], by_bound[2 * n])) for n in CALIBRATION_LENGTHS
    }
