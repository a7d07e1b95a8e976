from random import Random

import pytest

from hero_data.text.lexicon import is_english_word
from hero_data.text.misspelling import list_misspellings, misspell_predictable_words


@pytest.mark.parametrize(
    ("word", "expected"),
    [("receive", "recieve"), ("definitely", "definately"), ("existence", "existance"), ("the", "teh")],
)
def test_misspellings_are_common_non_words(word, expected):
    assert expected in list_misspellings(word)
    assert not any(map(is_english_word, list_misspellings(word)))


def test_misspelling_selects_most_predictable_fifth_of_words():
    def score_words(text, words):
        return [{"The": -1, "and": -2, "mayor": -3}.get(word[0], -9) for word in words]

    text = "The mayor and NATO don't visit the.org in 1999, Xyzzy."
    attacked = "".join(misspell_predictable_words(score_words, text, Random(0)))
    assert attacked == text.replace("The", "Teh").replace("and", "adn")
