"""Sentence alignment in both directions between a response and its English reference.

Each sentence selects the most similar run of consecutive sentences in the other text, so sentences may be
merged, split or reordered. A sentence is aligned if the other text selects it, or if its own selection is a
close match. Word overlap decides alone if it aligns every sentence; otherwise embeddings are added.

All vectors hold integers, so their dot products are exact and do not depend on the CPU or the BLAS library.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import batched, chain
from math import ceil
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from hero_data.text.sentences import split_sentences
from hero_data.text.similarity import WORD, stem_content_word

type Matrix = NDArray[np.float64]
type Mask = NDArray[np.bool_]
# Returns a row of integers for each sentence. The sum of several rows must represent their concatenation.
type Embedder = Callable[[Sequence[str]], Matrix]

_MAX_TRIMMED_FRACTION, _MAX_TRIMMED_CHARACTERS = 0.4, 250
_CLEAR_OVERLAP, _MIN_CONTAINMENT, _MIN_SIMILARITY = 0.4, 0.5, 0.2
# The similarity that aligns a sentence that the other text does not select. For the reference it is higher,
# since a missing sentence shares its topic with the others.
_CLOSE_SIMILARITY, _CLOSE_REFERENCE_SIMILARITY = 0.45, 0.6
# A wrapper's maximum similarity, inside a paragraph and on lines of its own
_MAX_INLINE_SIMILARITY, _MAX_SEPARATE_SIMILARITY = 0.2, 0.4
_MATCHED_WORD_WEIGHT, _MIN_WORD_COUNT = 2, 16
_EMBEDDING_WEIGHT, _CONTENT_WORD_WEIGHT = 0.6, 3
_MAX_RUN_LENGTH, _RUN_PENALTY = 3, 0.02
# These bound the size of the similarity matrices, so that the work is linear in the length of the texts.
_END_SEGMENTS, _MAX_MIDDLE_SEGMENTS = 32, 192


@dataclass(frozen=True, slots=True)
class Alignment:
    text: str  # without a short unaligned preamble and postamble
    invented_fraction: float  # the characters of `text` in unaligned sentences
    missing_fraction: float  # an estimate of the part of the reference that `text` omits


def align_texts(text: str, reference: str, embed: Embedder, *, is_prefix: bool = False) -> Alignment:
    """Align and trim `text`. If `is_prefix`, it was truncated, so the end of `reference` is not missing."""
    segments, reference_segments = _split_segments(text), _split_segments(reference)
    if not segments or not reference_segments:
        return Alignment(text, float(bool(segments)), float(bool(reference_segments)))
    words = [WORD.findall(segment.lower()) for segment in segments + reference_segments]
    count = len(segments)
    similarities, mask, reference_mask = _align_segments(segments + reference_segments, words, count, embed)
    start, end = _find_body(segments, similarities, mask, reference_mask, is_prefix)
    if end - start < count:
        text = "".join(segments[start:end]).strip()
    if is_prefix:
        offsets = np.cumsum([len(segment) for segment in reference_segments])
        last_index = min(np.searchsorted(offsets, len(text)), np.flatnonzero(reference_mask).max(initial=0))
        reference_segments = reference_segments[: last_index + 1]
    reference_count = len(reference_segments)
    # No estimate suffices alone: a rewrite may be terse, use other words, or omit half of a sentence.
    estimates = (
        _compute_unaligned_fraction(reference_segments, reference_mask[:reference_count]),
        max(0, 1 - len(text) / sum(map(len, reference_segments))),
        _compute_gap_fraction(words[start:end], words[count : count + reference_count]),
    )
    return Alignment(
        text, _compute_unaligned_fraction(segments[start:end], mask[start:end]), fmean(estimates)
    )


def _split_segments(text: str) -> list[str]:
    """Return the sentences of `text`, with those in the middle of a long text joined into groups."""
    sentences = split_sentences(text)
    middle = sentences[_END_SEGMENTS:-_END_SEGMENTS]
    if len(middle) > _MAX_MIDDLE_SEGMENTS:
        groups = batched(middle, ceil(len(middle) / _MAX_MIDDLE_SEGMENTS), strict=False)
        sentences[_END_SEGMENTS:-_END_SEGMENTS] = map("".join, groups)
    return sentences


def _align_segments(
    segments: list[str], words: list[list[str]], count: int, embed: Embedder
) -> tuple[Matrix, Mask, Mask]:
    """Align the first `count` of `segments` with the others.

    Return the best similarity of each of the first, and the mask of the aligned segments of both parts.
    """
    vectors = _vectorize_words(words)
    overlaps = _compare_runs(vectors, count)
    (scores, reference_mask), (reference_scores, mask) = (
        _select_runs(side, _CLEAR_OVERLAP) for side in overlaps
    )
    mask |= scores >= _CLEAR_OVERLAP
    reference_mask |= reference_scores >= _CLOSE_REFERENCE_SIMILARITY
    if mask.all() and reference_mask.all():
        return scores, mask, reference_mask
    (scores, reference_mask), (reference_scores, mask) = (
        _select_runs((1 - _EMBEDDING_WEIGHT) * overlap + _EMBEDDING_WEIGHT * cosine, _MIN_SIMILARITY)
        for overlap, cosine in zip(overlaps, _compare_runs(embed(segments), count), strict=True)
    )
    # One of the many sentences that replace a run-on sentence is contained in it, but not similar to it.
    shared_weights = (vectors[:count] @ vectors[count:].T).max(axis=1)
    mask |= shared_weights > _MIN_CONTAINMENT * np.square(vectors[:count]).sum(axis=1)
    mask |= scores >= _CLOSE_SIMILARITY
    reference_mask |= reference_scores >= _CLOSE_REFERENCE_SIMILARITY
    return scores, mask, reference_mask


def _vectorize_words(words_by_segment: list[list[str]]) -> Matrix:
    """Return a bag of stems for each segment. Stop words count too, since some sentences have no others."""
    all_words = list(chain.from_iterable(words_by_segment))
    terms = {word: stem_content_word(word) or f" {word}" for word in dict.fromkeys(all_words)}
    column_by_term = {term: column for column, term in enumerate(dict.fromkeys(terms.values()))}
    rows = np.arange(len(words_by_segment)).repeat([len(words) for words in words_by_segment])
    vectors = np.zeros((len(words_by_segment), len(column_by_term)))
    vectors[rows, [column_by_term[terms[word]] for word in all_words]] = 1
    return vectors * [1 if term[0] == " " else _CONTENT_WORD_WEIGHT for term in column_by_term]


def _compare_runs(vectors: Matrix, count: int) -> tuple[Matrix, Matrix]:
    """Compare the first `count` rows of `vectors` with runs of the other rows, and the reverse."""
    products = vectors @ vectors.T
    first, second = slice(count), slice(count, None)
    return _compute_cosines(products, first, second), _compute_cosines(products, second, first)


def _compute_cosines(products: Matrix, source: slice, target: slice) -> Matrix:
    """Return cosines indexed by source segment, run length - 1 and the run's start. Invalid runs get -1."""
    cross, inner = products[source, target], products[target, target]
    source_norms = np.maximum(products.diagonal()[source], 1)[:, None]
    cosines = np.full((len(cross), _MAX_RUN_LENGTH, len(inner)), -1.0)
    dots, norms, overlaps = cross, inner.diagonal(), np.zeros(len(inner))
    for extra in range(min(_MAX_RUN_LENGTH, len(inner))):
        if extra:
            # The products of each run's new last segment with its earlier segments
            overlaps = overlaps[1:] + inner.diagonal(extra)
            dots = dots[:, :-1] + cross[:, extra:]
            norms = norms[:-1] + inner.diagonal()[extra:] + 2 * overlaps
        cosines[:, extra, : len(norms)] = dots / np.sqrt(source_norms * np.maximum(norms, 1))
    return cosines


def _select_runs(similarities: Matrix, min_similarity: float) -> tuple[Matrix, Mask]:
    """Return the score of each source segment's best run, and the mask of the targets in those runs."""
    source_count, _, target_count = similarities.shape
    scores = (similarities - _RUN_PENALTY * np.arange(_MAX_RUN_LENGTH)[:, None]).reshape(source_count, -1)
    best_scores = scores.max(axis=1)
    extras, starts = np.divmod(scores.argmax(axis=1)[best_scores >= min_similarity], target_count)
    mask = np.zeros(target_count, bool)
    for offset in range(_MAX_RUN_LENGTH):
        mask[starts[extras >= offset] + offset] = True
    return best_scores, mask


def _find_body(
    segments: list[str], similarities: Matrix, mask: Mask, reference_mask: Mask, is_prefix: bool
) -> tuple[int, int]:
    """Return the range of `segments` without its wrappers, or the full range if much of it is unaligned."""
    count = len(segments)
    if mask.all() or not mask.any():
        return 0, count
    line_breaks = [_ends_line(segment) for segment in segments[:-1]]
    start = _count_wrapper_segments(similarities, mask, line_breaks, int(reference_mask.argmax()))
    unaligned_end_count = 0 if is_prefix else int(reference_mask[::-1].argmax())
    end = count - _count_wrapper_segments(
        similarities[::-1], mask[::-1], line_breaks[::-1], unaligned_end_count
    )
    trimmed_length = sum(map(len, segments[:start] + segments[end:]))
    # Trimming only the ends of an invented part would hide the remainder from the gate.
    is_short = trimmed_length <= _MAX_TRIMMED_CHARACTERS and mask[start:end].all()
    is_minor = _compute_unaligned_fraction(segments, mask) <= _MAX_TRIMMED_FRACTION
    return (start, end) if is_short or is_minor else (0, count)


def _count_wrapper_segments(
    similarities: Matrix, mask: Mask, line_breaks: list[bool], reference_count: int
) -> int:
    """Return the number of leading segments to trim.

    `line_breaks[i]` is whether one follows segment i. The reference starts with `reference_count` unaligned
    segments, so as many in the body's paragraph are kept as their free rewordings.
    """
    separate_count = int((mask | (similarities >= _MAX_SEPARATE_SIMILARITY)).argmax())
    count = max((index + 1 for index in range(separate_count) if line_breaks[index]), default=0)
    inline_count = int((mask | (similarities >= _MAX_INLINE_SIMILARITY))[count:].argmax())
    return max(count, min(count + inline_count, int(mask.argmax()) - reference_count))


def _ends_line(segment: str) -> bool:
    return "\n" in segment[len(segment.rstrip()) :]


def _compute_unaligned_fraction(segments: list[str], mask: Mask) -> float:
    lengths = np.array([len(segment) for segment in segments])
    return float(lengths[~mask].sum() / lengths.sum())


def _compute_gap_fraction(
    words_by_segment: list[list[str]], reference_words_by_segment: list[list[str]]
) -> float:
    """Return the relative length of the reference's longest range of mostly unmatched content words."""
    stems, reference_stems = (
        list(filter(None, map(stem_content_word, chain.from_iterable(words))))
        for words in (words_by_segment, reference_words_by_segment)
    )
    counts, reference_counts = Counter(stems), Counter(reference_stems)
    # A stem that the text has less often than the reference may match another of its occurrences.
    scores = {
        stem: -_MATCHED_WORD_WEIGHT * min(1, counts[stem] / count) ** 2 if stem in counts else 1
        for stem, count in reference_counts.items()
    }
    totals = np.cumsum([0, *map(scores.__getitem__, reference_stems)])
    return float((totals - np.minimum.accumulate(totals)).max()) / max(len(reference_stems), _MIN_WORD_COUNT)
