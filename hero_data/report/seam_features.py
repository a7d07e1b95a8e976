"""The features of a boundary in a text that the seam probe sees. None of them identifies a word."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

from hero_data.report.probes import Features
from hero_data.text.sentences import split_sentences
from hero_data.text.similarity import WORD

_NGRAM_WORDS = 5
_MAX_OVERLAP_WORDS = 30
_MAX_COUNTED_BOUNDARIES = 10
_POSITION_BIN_COUNT = 5
_CONTEXT_LENGTH = 20
_ENDING = re.compile(r"(?P<punctuation>[^\w\s]{0,3})(?P<whitespace>\s*)\Z")


def extract_boundary_features(text: str, seams: list[int]) -> dict[int, Features]:
    """Return the features of each offset that is in `seams` or starts a sentence, other than the first."""
    sentence_starts = list(accumulate(map(len, split_sentences(text, refined=True))))[:-1]
    offsets = sorted({*sentence_starts, *seams})
    repetitions = _describe_repetitions(text, offsets)
    return {
        offset: dict.fromkeys(
            [
                *_describe_typography(text, offset),
                *next(repetitions),
                *_describe_position(index, len(offsets), offset / len(text), offset),
            ],
            1,
        )
        for index, offset in enumerate(offsets)
    }


def _describe_typography(text: str, offset: int) -> Iterator[str]:
    ending = _ENDING.search(text[max(0, offset - _CONTEXT_LENGTH) : offset])
    assert ending  # the pattern matches the empty string
    if ending["whitespace"] != " ":
        yield f"whitespace {ending['whitespace']!r}" if ending["whitespace"] else "no whitespace"
    if ending["punctuation"] != ".":
        yield f"follows {ending['punctuation']!r}" if ending["punctuation"] else "follows no punctuation"
    if not (character := text[offset]).isalnum():
        yield f"precedes {character!r}"
    elif not character.isupper():
        yield "precedes a digit" if character.isdigit() else "precedes a lowercase letter"


def _describe_repetitions(text: str, offsets: list[int]) -> Iterator[list[str]]:
    """Yield the features of each of `offsets` that compare the words on its two sides for equality."""
    matches = list(WORD.finditer(text))
    words = [match[0].lower() for match in matches]
    ngrams = list(zip(*(words[start:] for start in range(_NGRAM_WORDS)), strict=False))
    last_indices = {ngram: index for index, ngram in enumerate(ngrams)}
    first_indices = {ngram: index for index, ngram in reversed(list(enumerate(ngrams)))}
    indices = [bisect_left(matches, offset, key=re.Match.start) for offset in (0, *offsets, len(text))]
    for start, index, end in zip(indices, indices[1:], indices[2:], strict=False):
        lengths = range(1, min(index, _MAX_OVERLAP_WORDS) + 1)
        previous_ngrams = ngrams[start : max(start, index - _NGRAM_WORDS + 1)]
        features = {
            "the words before it recur right after it": any(
                words[index - length : index] == words[index : index + length] for length in lengths
            ),
            "the next sentence repeats earlier text": any(
                first_indices[ngram] + _NGRAM_WORDS <= index
                for ngram in ngrams[index : max(index, end - _NGRAM_WORDS + 1)]
            ),
            "the previous sentence recurs later": any(
                last_indices[ngram] >= index for ngram in previous_ngrams
            ),
        }
        yield [name for name, is_present in features.items() if is_present]


def _describe_position(index: int, count: int, fraction: float, offset: int) -> Iterator[str]:
    """Bins, because a linear model cannot otherwise single out the middle of a range."""
    percentage = 100 // _POSITION_BIN_COUNT
    start = int(fraction * _POSITION_BIN_COUNT) * percentage
    yield f"at {start}-{start + percentage}% of the text"
    yield f"at character {2 ** (offset.bit_length() - 1)}-{2 ** offset.bit_length() - 1}"
    if index < _MAX_COUNTED_BOUNDARIES:
        yield f"boundary {index + 1} from the start"
    if count - index <= _MAX_COUNTED_BOUNDARIES:
        yield f"boundary {count - index} from the end"
