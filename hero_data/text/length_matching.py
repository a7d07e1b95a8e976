"""Truncation of an article's texts, so that every class has the same distribution of lengths.

One article cannot show whether a class is short by chance or in every article, so there is no tolerance.
"""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate
from statistics import median_low

from hero_data.labels import HUMAN
from hero_data.text.sentences import split_sentences
from hero_data.text.tokens import count_tokens

OUTLIER_RATIO = 0.3
# A generator that writes a fixed length is short only in long articles. Rejecting it there would make long
# texts a shortcut, so a text that fills half of a detector's input is never an outlier.
OUTLIER_TOKENS = 256


def find_short_outliers(texts: Sequence[str], labels: Sequence[str]) -> dict[int, str]:
    """Return, by index, a description of each machine text that is too short to set a common length."""
    counts = [count_tokens(text) for text in texts]
    if not counts:
        return {}
    human_counts = [count for count, label in zip(counts, labels, strict=True) if label == HUMAN]
    reference = min([median_low(counts), *human_counts])
    return {
        index: f"{count} tokens, under {OUTLIER_RATIO:.0%} of the article's typical length of {reference}"
        for index, count in enumerate(counts)
        if count < min(OUTLIER_RATIO * reference, OUTLIER_TOKENS)
    }


def match_lengths(texts: Sequence[str], labels: Sequence[str] | None = None, draw: float = 0.5) -> list[str]:
    """Truncate each of `texts` to the shortest length that any class has at the same quantile.

    By default each text is its own class, so all get the length of the shortest. `draw` is a uniform random
    number in [0, 1), which selects the quantiles. If any text needs truncation, each text with several
    sentences first loses its last one; otherwise only the shortest would keep its conclusion.
    """
    classes = defaultdict[object, list[int]](list)
    for index, text in enumerate(texts):
        if text.strip():
            classes[labels[index] if labels else index].append(index)
    documents = [split_sentences(text, refined=True) for text in texts]
    offsets = [list(accumulate(map(count_tokens, sentences))) for sentences in documents]
    cuts = _compute_cut_indices(offsets, list(classes.values()), draw)
    if all(cut == len(documents[index]) for index, cut in cuts.items()):
        return list(texts)
    cuts = _compute_cut_indices([ends[:-1] or ends for ends in offsets], list(classes.values()), draw)
    return ["".join(sentences[: cuts.get(index)]).rstrip() for index, sentences in enumerate(documents)]


def truncate_to_nearest(text: str, token_count: int) -> str:
    """Truncate `text` at the sentence end that is nearest to `token_count` tokens."""
    sentences = split_sentences(text, refined=True)
    offsets = list(accumulate(map(count_tokens, sentences)))
    return "".join(sentences[: _find_nearest_index(offsets, token_count) + 1]).rstrip()


def _compute_cut_indices(offsets: list[list[int]], classes: list[list[int]], draw: float) -> dict[int, int]:
    """Return, by text, the first sentence to drop. `offsets` holds the token offsets of sentence ends."""
    ranked_classes = [sorted(indices, key=lambda index: offsets[index][-1]) for indices in classes]
    cuts = {}
    for indices in ranked_classes:
        for rank, index in enumerate(indices):
            quantile = (rank + Fraction(draw)) / len(indices)  # a float could round up to the next rank
            peers = [other[int(quantile * len(other))] for other in ranked_classes]
            cuts[index] = _find_nearest_index(offsets[index], min(offsets[peer][-1] for peer in peers)) + 1
    return cuts


def _find_nearest_index(values: list[int], target: int) -> int:
    """Always rounding down would make the class with the longest sentences the shortest."""
    return min(range(len(values)), key=lambda index: abs(values[index] - target))
