"""Similarity metrics between a text and its original."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import zip_longest
from typing import Any

from rapidfuzz.distance import Levenshtein

from hero_data.text.tokens import split_tokens

WORD = re.compile(r"[^\W_]+")
_STEM_LENGTH = 5
_MIN_COPIED_NGRAMS = 4
STOP_WORDS = frozenset(
    "about above after again against all also and any are because been before being below between both but "
    "can could did didn does doesn doing don down during each even few for from further had has have having "
    "her here hers herself him himself his how however into isn its itself just may might more most much "
    "must myself nor not now off once one only other our ours out over own said same say says shall she "
    "should some such than that the their theirs them themselves then there these they this those through "
    "too under until upon very was wasn were what when where which while who whom whose why will with would "
    "you your yours".split()
)


def compute_bleu(text: str, original: str) -> float:
    """Return sacrebleu's sentence BLEU, from 0 to 100."""
    metric = _load_bleu(original)
    score = metric.corpus_score([text], None).score
    # Each of the two tokenizers would otherwise cache the last 65,536 texts.
    for tokenizer in metric.tokenizer, metric.tokenizer._post_tokenizer:
        tokenizer.__call__.cache_clear()
    return min(score, 100.0)


def compute_edit_ratio(text: str, original: str) -> float:
    """Return the Levenshtein distance between the word sequences, divided by the longer one's length."""
    return Levenshtein.normalized_distance(WORD.findall(text), WORD.findall(original))


def compute_fidelity(text: str, original: str) -> float:
    """Return the fraction of the content words of `original` that also occur in `text`."""
    expected = extract_content_words(original)
    return len(expected & extract_content_words(text)) / len(expected) if expected else 1.0


def compute_copied_fraction(text: str, source: str, *, excluded_text: str = "") -> float:
    """Return the fraction of 4-grams in `source` but not in `excluded_text`, ignoring names and numbers."""
    ngrams = set(_iter_ngrams(text, 4))
    shared = ngrams.intersection(_iter_ngrams(source, 4))
    names = {ngram for ngram in shared if all(token[0].isupper() or token[0].isdigit() for token in ngram)}
    if len(shared - names) < _MIN_COPIED_NGRAMS:
        return 0.0
    return len((shared - names).difference(_iter_ngrams(excluded_text, 4))) / len(ngrams - names)


def compute_repetition(text: str) -> float:
    """Return the fraction of the 8-grams of `text` that duplicate an earlier one."""
    ngrams = list(_iter_ngrams(text, 8))
    return 1 - len(set(ngrams)) / len(ngrams) if ngrams else 0.0


def has_same_words(text: str, other_text: str) -> bool:
    """Return whether the texts differ only in case, punctuation and spacing."""
    words, other_words = ((word[0].lower() for word in WORD.finditer(part)) for part in (text, other_text))
    return all(word == other_word for word, other_word in zip_longest(words, other_words))


def is_restatement(text: str, source: str) -> bool:
    """Return whether over 60% of the content words of `text` occur in `source`."""
    words = extract_content_words(text)
    return len(words & extract_content_words(source)) > 0.6 * len(words)


def extract_content_words(text: str) -> set[str]:
    """Return the stems of the numbers and words in `text`, excluding stop words."""
    return set(map(stem_content_word, set(WORD.findall(text.lower())))) - {""}


@lru_cache(maxsize=2**15)
def stem_content_word(word: str) -> str:
    """Return the stem of the lowercase `word`, or an empty string for a stop word."""
    is_content = word not in STOP_WORDS and (len(word) > 2 or word.isdigit())
    return word.removesuffix("s")[:_STEM_LENGTH] if is_content else ""


def _iter_ngrams(text: str, length: int) -> Iterator[tuple[str, ...]]:
    words = _split_words(text)
    return zip(*(words[start:] for start in range(length)), strict=False)


@lru_cache(maxsize=8)  # Several gates read the same text, its input and its original.
def _split_words(text: str) -> tuple[str, ...]:
    return tuple(filter(str.isalnum, split_tokens(text)))


@lru_cache(maxsize=1)  # An article's round trips have the same original.
def _load_bleu(original: str) -> Any:
    from sacrebleu.metrics import BLEU

    return BLEU(effective_order=True, references=[[original]])
