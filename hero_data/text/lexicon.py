"""English words, from the word list of `pyspellchecker`."""

import re
from collections.abc import Container
from functools import cache

# Not an acronym, and not a part of a contraction, a compound or an address.
PLAIN_WORD = re.compile(r"(?<![\w@/-])(?<!\w['’.])[A-Za-z][a-z]+(?![\w@/-]|['’.]\w)")


def is_english_word(word: str) -> bool:
    return word.lower() in _load_words()


@cache
def _load_words() -> Container[str]:
    from spellchecker import SpellChecker

    return SpellChecker(language="en").word_frequency.dictionary
