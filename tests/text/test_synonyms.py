from random import Random

import numpy as np
import pytest

from hero_data.text.synonyms import replace_with_synonyms


def attack_text(text, substitutes, unrelated_words=()):
    def predict_words(text, words):
        return [substitutes.get(word[0], {}) for word in words]

    def embed(words):
        return np.array([[0.0, 1.0] if word in unrelated_words else [1.0, 0.0] for word in words])

    return "".join(replace_with_synonyms(predict_words, embed, text, Random(0)))


def test_synonym_is_most_probable_similar_word():
    substitutes = {"big": {"small": 0.5, "big": 0.3, "large": 0.1, "huge": 0.05}}
    assert attack_text("It is a big ship.", substitutes, ["small"]) == "It is a large ship."


def test_synonym_replaces_most_probable_half_of_words():
    substitutes = {"big": {"large": 0.1}, "ships": {"vessels": 0.3}, "move": {"travel": 0.2}}
    assert attack_text("big ships move quickly", substitutes) == "big vessels travel quickly"


@pytest.mark.parametrize(
    ("word", "substitute"),
    [
        ("big", "enormous"),  # after `a`
        ("ship", "vessels"),
        ("think", "thought"),
        ("happy", "unhappy"),
        ("million", "billion"),
        ("someone", "person"),
        ("because", "reason"),
        ("Baker", "cook"),
        ("ship", "##let"),
    ],
)
def test_synonym_retains_grammar_names_and_facts(word, substitute):
    text = f"It is a {word} here."
    assert attack_text(text, {word: {substitute: 0.9}}) == text
