import re
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hero_data.text.attacks import ATTACKS
from hero_data.text.homoglyphs import detector_input
from hero_data.text.normalization import normalize_text

TEXT = " ".join(f"The mayor of a town counted {n},000.5 gray boats today." for n in range(10, 30))
REVERSIBLE_ATTACKS = ["homoglyph", "zero_width_space", "whitespace", "insert_paragraphs"]


def apply_attack(name, text=TEXT, seed=0):
    return "".join(ATTACKS[name](text, Random(seed)))


def list_changed_words(name):
    return [(a, b) for a, b in zip(TEXT.split(), apply_attack(name).split(), strict=True) if a != b]


def test_homoglyph_replaces_22_letters():
    letters = "".join(map(chr, [*range(65, 91), *range(97, 123)]))
    replaced = [
        a for a, b in zip(letters, apply_attack("homoglyph", letters), strict=True) if not b.isascii()
    ]
    assert "".join(replaced) == "ABCEHIKMNOPTXZaceiopxy"


def test_homoglyph_output_is_stable_for_seed():
    expected = "\u0391\u0392\u0415\u0397\u0399\u039a\u039c\u039f\u03a1\u0422\u0425"
    assert apply_attack("homoglyph", "ABEHIKMOPTX") == expected


def test_attacks_match_raid_perturbation_rates():
    assert apply_attack("zero_width_space", "a b") == "a\u200b \u200bb\u200b"
    assert apply_attack("whitespace").count("  ") == 40
    assert apply_attack("insert_paragraphs").count(".\n\nThe") == 10
    assert len(re.findall(r"\b(?:The|a) ", apply_attack("article_deletion"))) == 20
    assert [b == a[0].swapcase() + a[1:] for a, b in list_changed_words("upper_lower")] == [True] * 9
    assert [bool(re.fullmatch(r"\d\d,\d{3}\.\d", b)) for _, b in list_changed_words("number")] == [True] * 10


def test_alternative_spelling_preserves_case_and_other_words():
    assert (
        apply_attack("alternative_spelling", "Color, LABOR, gray; Boston.") == "Colour, LABOUR, grey; Boston."
    )


@pytest.mark.parametrize("name", sorted(ATTACKS.keys() - {"zero_width_space", "alternative_spelling"}))
def test_attack_output_depends_only_on_seed(name):
    assert apply_attack(name) == apply_attack(name) != apply_attack(name, seed=1)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.text("aceopxTHNZdgn é.?\"'1,-", max_size=60).map(normalize_text),
    st.sampled_from(REVERSIBLE_ATTACKS),
    st.integers(),
)
def test_detector_input_reverses_character_attacks(text, name, seed):
    assert detector_input(apply_attack(name, text, seed)) == detector_input(text)


def test_alternative_spelling_keeps_words_that_are_also_british():
    text = "Check the story: buses, filters and a connection to the jail."
    assert apply_attack("alternative_spelling", text) == text
    assert apply_attack("alternative_spelling", "A checkered center") == "A chequered centre"
