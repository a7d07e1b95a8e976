"""RAID's `perplexity_misspelling` attack, with spelling rules in place of its dictionary of misspellings."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from random import Random

from hero_data.text.edits import Edit, Replacements, expand_edits
from hero_data.text.lexicon import PLAIN_WORD, is_english_word
from hero_data.text.spelling import copy_letter_case

# Returns the log-probability of each of the words, given the text before it.
type WordScorer = Callable[[str, Sequence[re.Match[str]]], list[float]]

MAX_WORD_FRACTION = 0.2
_RULES = [
    (r"ie(?=.)", "ei"),  # beleive
    (r"ei(?!ng)", "ie"),  # recieve
    (r"([b-df-hj-np-tv-z])\1", r"\1"),  # comittee
    (r"(?<=[a-z][aeiou])([lmnprst])(?=[aeiou]..)", r"\1\1"),  # proffessor, dissappear
    (r"(?<=.{3})(ful|til)$", r"\1l"),  # usefull
    (r"(?<=.{3})e(?=n(ce|cy|t|tly|ts)$)", "a"),  # existance
    (r"(?<=.{3})a(?=n(ce|cy|t|tly|ts)$|ry$)", "e"),  # importent
    (r"(?<=.{3})a(?=ble$)", "i"),  # availible
    (r"(?<=.{3})i(?=ble$|te(ly)?$)", "a"),  # definately
    (r"(?<=.{3})e(?=ly$|ment|r[aeio])", ""),  # completly, intrest
    (r"(?<=.{3})or(?=s?$)", "er"),  # auther
    (r"(?<=.)[aeo]([aiu])(?=..)", r"\1"),  # becuse
    (r"(?<=^w)h|(?<=[rx])[hc](?=[eiy])", ""),  # wich, exept
]


def misspell_predictable_words(score_words: WordScorer, text: str, rng: Random) -> Replacements:
    words = [word for word in PLAIN_WORD.finditer(text) if list_misspellings(word[0].lower())]
    ranking = sorted(zip(score_words(text, words), words, strict=True), key=lambda item: -item[0])
    selected = [word for _, word in ranking[: int(MAX_WORD_FRACTION * len(text.split()))]]
    edits = [
        Edit(*word.span(), copy_letter_case(word[0], rng.choice(list_misspellings(word[0].lower()))))
        for word in sorted(selected, key=re.Match.start)
    ]
    return expand_edits(text, edits)


@lru_cache(maxsize=2**16)
def list_misspellings(word: str) -> tuple[str, ...]:
    """Return non-words for the lowercase English `word`: by a rule, or else by swapping two letters."""
    if not is_english_word(word):
        return ()
    by_rule = [re.sub(pattern, replacement, word, count=1) for pattern, replacement in _RULES]
    swapped = [word[:i] + word[i + 1] + word[i] + word[i + 2 :] for i in range(1, len(word) - 1)]
    return _select_non_words(by_rule) or _select_non_words(swapped)


def _select_non_words(spellings: list[str]) -> tuple[str, ...]:
    return tuple(spelling for spelling in dict.fromkeys(spellings) if not is_english_word(spelling))
