"""Conversion of token logits to a document's probabilities and to spans. Class 0 is human."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy.special import logsumexp, softmax

from hero_data.detector.segmentation import Sentence

PASSAGE_TOKENS = 64
SWITCH_PENALTY = 20.0  # the summed token log-odds that a boundary between human and machine text costs


@dataclass(frozen=True)
class ScoredSpan:
    """Machine text at `text[start:end]`. The field names are the JSON keys that `detect` prints."""

    start: int
    end: int
    label: str
    score: float


def pool_token_logits(logits: np.ndarray) -> np.ndarray:
    """Return class probabilities from each class's odds against human, averaged over all passages.

    The mean of the odds is the evidence for a machine passage at an unknown position. Unlike a mean of
    probabilities it responds to one passage, and unlike a maximum its expectation does not grow with length.
    """
    width = max(1, min(PASSAGE_TOKENS, len(logits)))
    sums = np.pad((logits - logits[:, :1]).cumsum(axis=0), ((1, int(not len(logits))), (0, 0)))
    return softmax(logsumexp((sums[width:] - sums[:-width]) / width, axis=0))


def decode_spans(
    sentences: Sequence[Sentence],
    token_counts: Sequence[int],
    logits: np.ndarray,
    classes: Sequence[str],
    flagged_classes: Sequence[str],
) -> list[ScoredSpan]:
    """Return the runs of `sentences` in `flagged_classes`. Together they have a token per row of `logits`."""
    is_flagged = np.isin(classes, flagged_classes)
    log_odds = logsumexp(logits[:, is_flagged], axis=1) - logsumexp(logits[:, ~is_flagged], axis=1)
    bounds = np.cumsum([0, *token_counts])
    evidence = np.diff(np.concatenate([[0], log_odds.cumsum()])[bounds])
    spans = []
    for is_machine, run in groupby(range(len(sentences)), find_best_path(evidence.tolist()).__getitem__):
        indices = list(run)
        first, last = indices[0], indices[-1]
        if is_machine and bounds[first] < bounds[last + 1]:
            scores = softmax(logits[bounds[first] : bounds[last + 1]].mean(axis=0)) * is_flagged
            label, score = classes[scores.argmax()], min(1.0, float(scores.sum()))
            spans.append(ScoredSpan(sentences[first].start, sentences[last].end, label, score))
    return spans


def compute_machine_fraction(sentences: Sequence[Sentence], spans: Sequence[ScoredSpan]) -> float:
    """Count normalized characters, so that invisible ones and repeated whitespace have no effect."""
    edges = [offset for span in spans for offset in (span.start, span.end)]
    is_machine = np.searchsorted(edges, [sentence.start for sentence in sentences], side="right") % 2
    return float(np.average(is_machine, weights=[len(sentence.text) for sentence in sentences]))


def find_best_path(evidence: Sequence[float]) -> list[bool]:
    """Return the selection with the highest sum of `evidence`, less `SWITCH_PENALTY` per switch (Viterbi)."""
    margins = [0.0]  # by how much the best path that ends in a selected item exceeds the best other one
    for value in evidence:
        margins.append(value + max(-SWITCH_PENALTY, min(SWITCH_PENALTY, margins[-1])))
    path = [margins[-1] > 0]
    for margin in reversed(margins[1:]):
        path.append(margin > 0 if abs(margin) > SWITCH_PENALTY else path[-1])
    return path[:0:-1]
